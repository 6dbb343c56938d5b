"""What a visitor has chosen. It lives in the browser and comes with each request, so it outlasts the server."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator

from ..cookbook.filters import MAX_TERMS
from . import limits

Share = Annotated[float, Field(ge=0, le=1)]
Box = tuple[Share, Share, Share, Share]


class _Strict(BaseModel, extra="forbid", str_max_length=limits.TEXT_LENGTH):
    pass


class Visit(_Strict):
    """One photo, and the visitor's choices about it."""

    photo: int | str  # An example's number, or an upload's path.
    number: int = 0  # Counts the visitor's photos.
    box: Box | None = None
    dish: str | None = None
    corrections: dict[str, bool] = {}  # Whether each ingredient is in the dish.
    unknown: list[str] = Field([], max_length=MAX_TERMS)  # Typed ingredients that the model does not know.
    assume_food: bool = False
    target: str | None = None  # What the map explains, such as "ingredient:tofu".
    servings: dict[int, float] = {}  # By the recipe's row.

    @property
    def options(self) -> dict[str, Any]:
        """As keywords of `DishLens`."""
        return {
            "box": self.box,
            "dish": self.dish,
            "present": [name for name, is_in in self.corrections.items() if is_in],
            "absent": [name for name, is_in in self.corrections.items() if not is_in],
            "assume_food": self.assume_food,
        }

    @property
    def map_key(self) -> str:
        """Changes when another map is needed."""
        return f"{self.number} {self.box} {self.target}"


class Action(_Strict):
    """One thing that the visitor did."""

    kind: Literal["dish", "tick", "untick", "add", "forget", "undo", "look", "tap", "anyway", "explain", "scale"]
    text: str = ""  # The dish, the ingredients or the map's target.
    box: Box | None = None
    spot: tuple[Share, Share] = (0.5, 0.5)
    row: int = 0
    servings: float | None = None


class FilterValues(_Strict):
    """The values of the filters, in the order of the page's controls."""

    containing: str | None = None
    without: str | None = None
    title: str | None = None
    max_calories: float | str | None = Field(None, union_mode="left_to_right")  # The search says why text is wrong.
    cuisine: str | None = None
    method: str = "default"

    @field_validator("max_calories", mode="before")
    @classmethod
    def _blank_is_none(cls, typed: Any) -> Any:
        return (typed.strip() or None) if isinstance(typed, str) else typed


class Question(_Strict):
    """The visit of the answer on screen, and what the visitor has done since."""

    visit: Visit
    actions: list[Action] = Field([], max_length=100)
    is_new: bool = False  # The browser does not show this photo yet.
