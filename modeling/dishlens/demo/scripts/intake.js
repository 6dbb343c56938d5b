// The ways in which a photo arrives. Each hands over the file as it is, for the server's loader to read.
// Gradio's own upload components cannot keep a file to send again, nor let a later photo overtake a slow one.
const $ = (selector) => element.querySelector(selector);

const camera = {
  opening: null, // Identifies the request for the camera, while the visitor still wants it.

  async open() {
    // A phone's own camera app takes the better photo.
    if (matchMedia("(pointer: coarse)").matches || !navigator.mediaDevices) return $("#snapshot").click();
    this.close();
    const mine = (this.opening = navigator.mediaDevices.getUserMedia({ video: { width: 1280, facingMode: "environment" } }));
    const stream = await mine;
    if (this.opening !== mine) return stream.getTracks().forEach((track) => track.stop());
    $("#viewfinder video").srcObject = stream;
    $("#viewfinder").hidden = false;
  },

  close() {
    const video = $("#viewfinder video");
    video.srcObject?.getTracks().forEach((track) => track.stop());
    this.opening = video.srcObject = null;
    $("#viewfinder").hidden = true;
  },

  shoot(take) {
    const video = $("#viewfinder video");
    if (!video.videoWidth) return;
    const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    canvas.toBlob(take, "image/jpeg", 0.92);
  },
};

function listenForPhotos(take) {
  const takeFirst = (files) => files?.length && take(files[0]);
  element.addEventListener("change", ({ target }) => {
    if (target.type !== "file") return;
    takeFirst(target.files);
    target.value = "";
  });
  element.addEventListener("click", ({ target }) => {
    if (target.id === "shutter") camera.shoot(take);
    if (target.id === "close-camera") camera.close();
  });

  // Anywhere in the window, but for other components of the app, which may take files themselves.
  const isOurs = ({ target }) => element.contains(target) || target.contains(element);
  document.addEventListener("paste", (event) => isOurs(event) && takeFirst(event.clipboardData.files));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!isOurs(event) || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      element.toggleAttribute("data-dragging", type === "dragover");
      if (type === "drop") takeFirst(event.dataTransfer.files);
    });
  }
}
