// One recipe on one sheet of paper. It is copied beside the app, and print.css hides all else.
const SHEET_HEIGHT_PX = 900; // With the margins, it fits both A4 and US Letter.
const [LARGEST_PT, SMALLEST_PT] = [12, 6.5];

function layOutSheet(recipe) {
  removeSheet();
  const sheet = Object.assign(recipe.cloneNode(true), { id: "dishlens-sheet", hidden: false });
  document.body.append(sheet);
  for (let size = LARGEST_PT; size >= SMALLEST_PT; size -= 0.5) {
    sheet.style.fontSize = `${size}pt`;
    if (sheet.offsetHeight <= SHEET_HEIGHT_PX) break;
  }
}

function removeSheet() {
  document.querySelector("#dishlens-sheet")?.remove();
}
