"""How a visitor's actions change a visit."""

from ..analysis import Analysis
from ..cookbook.filters import terms
from ..label_lookup import LabelLookup
from ..lens import DishLens
from .choices import DishSearch
from .visit import Action, Box, Visit

SPOT_SIDE = 0.3  # Of the box around a tap, as a share of the photo's sides.


class Editor:
    """Changes `visit` in place. `seen` is the uncorrected analysis of its whole photo."""

    def __init__(self, lens: DishLens, labels: LabelLookup, dishes: DishSearch, seen: Analysis, visit: Visit) -> None:
        self.lens, self.labels, self.dishes, self.seen, self.visit = lens, labels, dishes, seen, visit

    def apply(self, action: Action) -> None:
        visit = self.visit
        match action.kind:
            case "dish":
                visit.dish, visit.target = self._dish(action.text) if action.text else None, None
            case "tick" | "untick":
                self._correct(action.text, action.kind == "tick")
            case "add":
                self._add(action.text)
            case "forget":
                visit.corrections.pop(action.text, None)
            case "undo":
                self._start_again()
            case "look":
                self._look_at(action.box)
            case "tap":
                self._look_at(self._box_at(*action.spot))
            case "anyway":
                visit.assume_food = True
            case "explain":
                visit.target = action.text
            case "scale" if action.servings is not None:
                visit.servings[action.row] = action.servings
            case "scale":
                visit.servings.pop(action.row, None)

    def _dish(self, text: str) -> str:
        """The dish of that name, or else the first that the search offers."""
        found = [] if self.labels.dishes.find(text) else self.dishes(text)
        return found[0][1] if found else self.labels.dish(text)

    def _correct(self, name: str, is_in: bool) -> None:
        """Reversing a correction withdraws it, where the model then agrees with the visitor."""
        was_reversed = self.visit.corrections.pop(name, is_in) != is_in
        if not was_reversed or self._is_ticked(name) != is_in:
            self.visit.corrections[name] = is_in

    def _is_ticked(self, name: str) -> bool:
        refined = self.lens.revise(self.seen, **self.visit.options, top_recipes=0).refined
        return any(one.label == name and one.change != "removed" for one in refined)

    def _add(self, typed: str) -> None:
        spec, self.visit.unknown = self.lens.spec, []
        for text in terms(typed):
            if name := self.labels.ingredient(text):
                self._correct(spec.recipe_ingredients[spec.ingredient_index[name]], True)
            else:
                self.visit.unknown.append(text)

    def _look_at(self, box: Box | None) -> None:
        """Corrections were about the food before, so they go."""
        if box != self.visit.box:
            self.visit.box = box
            self._start_again()

    def _start_again(self) -> None:
        visit = self.visit
        visit.dish, visit.corrections, visit.unknown, visit.target = None, {}, [], None

    def _box_at(self, x: float, y: float) -> Box:
        """The smallest food that lies there. A tap on the food that the answer is already about looks closer."""
        boxes = [(x0, y0, x1, y1) for x0, y0, x1, y1 in (item.box for item in self.seen.items)]
        under = [box for box in boxes if box[0] <= x <= box[2] and box[1] <= y <= box[3]]
        smallest = min(under, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]), default=None)
        if smallest and smallest != self.visit.box and len(boxes) > 1:
            return smallest
        left, top = (round(min(max(at - SPOT_SIDE / 2, 0), 1 - SPOT_SIDE), 3) for at in (x, y))
        return left, top, round(left + SPOT_SIDE, 3), round(top + SPOT_SIDE, 3)
