// Opening, scaling and keeping a recipe.
const open = new Set(); // Rows of the cookbook, the one used last at the end.
const unfolded = new Set(); // A row with the words of one of its folds, such as "7 The working".
let visit = null;

const all = (selector) => [...element.querySelectorAll(selector)];
const foldKey = (fold) => `${fold.closest(".recipe").dataset.row} ${fold.firstElementChild.textContent}`;

// Also called after each answer, whose HTML has every card closed.
function showOpenCards() {
  for (const card of all(".card")) {
    card.setAttribute("aria-expanded", open.has(card.dataset.row));
    card.nextElementSibling.hidden = !open.has(card.dataset.row);
  }
  for (const fold of all(".fold")) fold.open = unfolded.has(foldKey(fold));
  for (const input of all("[data-servings]")) {
    if (input !== document.activeElement) input.value = input.dataset.servings;
  }
}

// A recipe opens below its card's row, so no card moves. There is room for one recipe a row.
function toggle(card) {
  const wasOpen = open.has(card.dataset.row);
  for (const one of all(".card")) if (one.offsetTop === card.offsetTop) open.delete(one.dataset.row);
  if (!wasOpen) open.add(card.dataset.row);
  showOpenCards();
}

// The newer clipboard interface is refused over plain HTTP, and in a frame that was not allowed it.
function copy(button) {
  const field = Object.assign(document.createElement("textarea"), { value: button.dataset.copy, readOnly: true });
  field.style = "position: fixed; opacity: 0";
  button.after(field);
  field.select();
  button.textContent = document.execCommand("copy") ? "Copied" : "Could not copy";
  field.remove();
  button.focus({ preventScroll: true });
  setTimeout(() => "copy" in button.dataset && (button.textContent = "Copy"), 2000);
}

function save(json) {
  const href = `data:application/ld+json;charset=utf-8,${encodeURIComponent(json)}`;
  Object.assign(document.createElement("a"), { href, download: `${JSON.parse(json).name.slice(0, 80)}.json` }).click();
}

element.addEventListener("click", ({ target }) => {
  const control = target.closest("button, summary");
  if (!control) return;
  if (control.matches(".card")) return toggle(control);
  const { row } = control.closest(".recipe").dataset;
  open.delete(row);
  open.add(row);
  if (control.matches("summary")) unfolded[control.parentElement.open ? "delete" : "add"](foldKey(control.parentElement));
  if ("copy" in control.dataset) copy(control);
  if ("save" in control.dataset) save(control.dataset.save);
  if ("print" in control.dataset) print();
});

element.addEventListener("input", ({ target }) => {
  const row = Number(target.closest(".recipe").dataset.row);
  const detail = { kind: "scale", row, servings: target.value === "" ? null : Number(target.value) };
  element.dispatchEvent(new CustomEvent("dishlens-action", { bubbles: true, detail }));
});

// The browser's own Print also gives the open recipe alone.
addEventListener("beforeprint", () => {
  const recipe = [...open].map((row) => element.querySelector(`#recipe-${row}`)).findLast((one) => one?.offsetParent);
  if (recipe) layOutSheet(recipe);
});
addEventListener("afterprint", removeSheet);

watch("value", () => {
  const latest = element.firstElementChild?.dataset.visit ?? visit;
  if (latest !== visit) [open, unfolded].forEach((set) => set.clear());
  visit = latest;
  showOpenCards();
});
