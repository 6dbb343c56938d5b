// One visitor's photo and choices, which live only here. HTML comes escaped from the server; all else is set as text.
const answers = new Lane(root.dataset.answerEvent);
const maps = new Lane(root.dataset.mapEvent);
const scalings = new WeakMap(); // A lane for each card's number of servings.
const UNCORRECTED = { dish: null, present: [], absent: [] };
let visit = null; // Replaced whole by each new photo.
let typing = null;

function complain(text, where = "#problem") {
  for (const one of root.querySelectorAll(".problem:not(#map-problem)")) one.hidden = true;
  Object.assign($(where), { textContent: text ?? "", hidden: !text });
  if (text) $(where).scrollIntoView({ block: "nearest" });
}

function showPhoto(address) {
  for (const image of [$("#photo"), $("#map-backdrop")]) {
    if (address) image.src = address;
    image.hidden = !address;
  }
}

function begin(credit = "") {
  answers.forget();
  maps.forget();
  clearTimeout(typing);
  if (visit?.local) URL.revokeObjectURL(visit.local);
  visit = { ...UNCORRECTED, accepted: UNCORRECTED, assumeFood: false, needsPreview: true };
  for (const part of root.querySelectorAll("#dish, #ingredients, #recipes, #target")) part.replaceChildren();
  $("#map").hidden = true;
  $("#map").removeAttribute("src");
  $("#credit").textContent = credit && `Photo: ${credit}`;
  $("#working").textContent = "Looking at the photo…";
  $("#add")?.reset();
  showPhoto(null);
  complain(null);
  root.dataset.state = "working";
  return visit;
}

// What the server knows a visit's photo by. It deletes uploads, so a long visit sends the file again.
async function photoOf(mine) {
  if (mine.file && !(Date.now() < mine.expires)) {
    const expires = Date.now() + (root.dataset.keepMinutes / 2) * 60_000;
    Object.assign(mine, { photo: await uploadPhoto(mine.file), expires });
  }
  return mine.photo;
}

async function takeFile(file) {
  const mine = Object.assign(begin(), { file, local: URL.createObjectURL(file) });
  // Most browsers cannot show HEIC or TIFF. The server then sends a JPEG.
  const picture = Object.assign(new Image(), { src: mine.local });
  mine.needsPreview = await picture.decode().then(() => false, () => true);
  if (visit !== mine) return;
  if (!mine.needsPreview) showPhoto(mine.local);
  ask();
}

// `where` is the place for a complaint: beside the control that was used.
function ask(where = "#problem") {
  const mine = visit;
  const filters = Object.fromEntries(new FormData($("#filters")));
  const choices = { ...filters, dish: mine.dish, present: mine.present, absent: mine.absent, assume_food: mine.assumeFood };
  root.setAttribute("aria-busy", "true");
  answers.call(async () => [await photoOf(mine), choices, mine.needsPreview], {
    waiting: (rank) => ($("#working").textContent = `Waiting behind ${rank} more…`),
    done(answer) {
      root.removeAttribute("aria-busy");
      mine.filters = JSON.stringify(filters);
      show(answer);
      complain(answer.problem, "#filter-problem");
    },
    failed(text) {
      root.removeAttribute("aria-busy");
      if (root.dataset.state === "working") root.dataset.state = "empty";
      Object.assign(mine, mine.accepted);
      for (const box of root.querySelectorAll("[data-ingredient]")) box.checked = box.defaultChecked;
      // Recipes that the filters were not applied to must not stand under them.
      if (JSON.stringify(filters) !== mine.filters) $("#recipes").replaceChildren();
      complain(text, where);
    },
  });
}

function show(answer) {
  if (answer.preview) showPhoto(answer.preview);
  visit.needsPreview = false;
  root.dataset.state = answer.food ? "answered" : "not-food";
  if (!answer.food) return;
  const isOtherDish = answer.dish !== visit.accepted.dish;
  visit.accepted = { dish: answer.dish, present: answer.present, absent: answer.absent };
  Object.assign(visit, visit.accepted);
  const focused = document.activeElement;
  const before = new Map([...root.querySelectorAll(".card")].map((card) => [card.dataset.row, card]));
  for (const [name, html] of Object.entries(answer.panels)) {
    if ($(`#${name}`)) $(`#${name}`).innerHTML = html.trim();
  }
  for (const card of root.querySelectorAll(".card")) {
    const old = before.get(card.dataset.row); // A card that stays keeps its servings, and what is open.
    if (!old) continue;
    card.open = old.open;
    card.querySelector(".recipe").replaceWith(old.querySelector(".recipe"));
  }
  for (const kind of ["dish", "ingredient"]) {
    for (const control of root.querySelectorAll(`[data-${kind}]`)) {
      if (control.dataset[kind] === focused?.dataset[kind]) control.focus({ preventScroll: true });
    }
  }
  offerTargets(answer.targets, isOtherDish ? `dish:${answer.dish ?? answer.targets.dish[0]}` : $("#target").value);
}

function offerTargets(targets, wanted) {
  const menu = $("#target");
  const drawn = menu.value;
  menu.replaceChildren();
  for (const [kind, heading] of [["dish", "Dishes"], ["ingredient", "Ingredients"]]) {
    if (!targets[kind].length) continue;
    const group = Object.assign(document.createElement("optgroup"), { label: heading });
    group.append(...targets[kind].map((name) => new Option(name, `${kind}:${name}`)));
    menu.append(group);
  }
  menu.selectedIndex = Math.max(0, [...menu.options].findIndex((option) => option.value === wanted));
  if (menu.value !== drawn) drawMap();
}

function drawMap() {
  const [map, bar, status] = [$("#map"), $("#map-progress"), $("#map-status")];
  const { value, text } = $("#target").selectedOptions[0];
  map.hidden = $("#map-problem").hidden = true;
  $("#map-wait").hidden = false;
  bar.value = 0;
  status.textContent = "Preparing the map…";
  const mine = visit;
  const show = (picture) => Object.assign(map, { src: picture, alt: `LIME map for ${text}`, hidden: false });
  maps.call(async () => [await photoOf(mine), value], {
    waiting: (rank) => (status.textContent = `Waiting behind ${rank} more…`),
    progress({ index, length }) {
      bar.value = index / length;
      status.textContent = `Hiding regions: ${index} of ${length}`;
    },
    partly: show,
    done(picture) {
      show(picture);
      $("#map-wait").hidden = true;
    },
    failed(problem) {
      Object.assign($("#map-problem"), { textContent: problem, hidden: false });
      $("#map-wait").hidden = true;
    },
  });
}

function correct(name, isIn) {
  const others = (names) => names.filter((one) => one !== name);
  visit.present = [...others(visit.present), ...(isIn ? [name] : [])];
  visit.absent = [...others(visit.absent), ...(isIn ? [] : [name])];
  ask("#add-problem");
}

function scale(input) {
  const [recipe, row] = [input.closest(".recipe"), Number(input.closest(".card").dataset.row)];
  const problem = recipe.querySelector(".problem");
  if (!scalings.has(input)) scalings.set(input, new Lane(root.dataset.scaleEvent));
  // An emptied field means the recipe as written.
  const servings = Number(input.value || input.defaultValue);
  scalings.get(input).call(async () => [row, servings], {
    done(html) {
      recipe.querySelector(".amounts").innerHTML = html;
      problem.hidden = true;
    },
    failed: (text) => Object.assign(problem, { textContent: text, hidden: false }),
  });
}

listenForPhotos(takeFile, complain);
for (const button of root.querySelectorAll("[data-example]")) {
  button.onclick = () => {
    begin(button.dataset.credit).photo = Number(button.dataset.example);
    showPhoto(button.firstElementChild.src);
    ask();
  };
}
$("#anyway").onclick = () => {
  visit.assumeFood = true;
  ask();
};
$("#target").onchange = drawMap;
$("#filters").onsubmit = (event) => event.preventDefault();
$("#filters").oninput = (event) => {
  clearTimeout(typing);
  typing = setTimeout(() => ask("#filter-problem"), event.target.tagName === "SELECT" ? 0 : 400);
};
$("#results").onclick = ({ target }) => {
  const button = target.closest("[data-dish], [data-undo]");
  if (!button) return;
  Object.assign(visit, "dish" in button.dataset ? { dish: button.dataset.dish } : UNCORRECTED);
  ask();
};
$("#recipes").oninput = ({ target }) => scale(target);
if ($("#ingredients")) {
  $("#ingredients").onchange = ({ target }) => correct(target.dataset.ingredient, target.checked);
  $("#add").onsubmit = (event) => {
    event.preventDefault();
    correct(event.target.ingredient.value.trim(), true);
    event.target.reset();
  };
}
root.dataset.ready = "";
