// A tap on the photo that is not on a food's name.
element.addEventListener("click", ({ target, clientX, clientY }) => {
  if (!target.matches(".tappable")) return;
  const { left, top, width, height } = target.getBoundingClientRect();
  const spot = [(clientX - left) / width, (clientY - top) / height].map((at) => Math.min(Math.max(at, 0), 1));
  element.dispatchEvent(new CustomEvent("dishlens-action", { bubbles: true, detail: { kind: "tap", spot } }));
});

// A name that would cover an earlier one moves up or down, to the nearest free place.
function separateNames() {
  const taken = [];
  const isFree = ({ left, right, top, bottom }) =>
    taken.every((other) => left >= other.right || right <= other.left || top >= other.bottom || bottom <= other.top);
  for (const name of element.querySelectorAll(".food")) {
    for (const steps of [0, 1, -1, 2, -2, 3, -3, 4, -4, 6, -6]) {
      name.style.setProperty("--nudge", `${15 * steps}px`);
      if (isFree(name.getBoundingClientRect())) break;
    }
    taken.push(name.getBoundingClientRect());
  }
}

watch("value", separateNames);
new ResizeObserver(separateNames).observe(element.closest("#plate"));
