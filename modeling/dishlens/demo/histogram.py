"""The ingredients that the page shows, and why each is ticked or not."""

from dataclasses import dataclass

from ..analysis import Analysis, IngredientState

BARS = 12  # The likeliest ingredients shown, besides any that the CRF or the visitor put in or took out.


@dataclass(frozen=True)
class Bar:
    """`reason` is who had the last word: yours, item (another food on the plate), added or removed (the CRF)."""

    state: IngredientState
    is_ticked: bool
    reason: str | None


def bars(analysis: Analysis, states: list[IngredientState]) -> list[Bar]:
    """In the order of the photo's own scores, so that ticking one does not shuffle the rest."""
    changes, found, room = {one.label: one.change for one in analysis.refined}, [], BARS
    for state in states:
        change = changes.get(state.label)
        is_ticked = change in ("kept", "added")
        # What another food on the plate turned out not to hold is of no interest.
        if state.correction or is_ticked or (not state.item and (room > 0 or change)):
            by_model = "item" if state.item else None if change == "kept" else change
            found.append(Bar(state, is_ticked, "yours" if state.correction else by_model))
        room -= not state.staple
    return found


def surprise(shown: list[Bar]) -> tuple[IngredientState, IngredientState] | None:
    """A ticked ingredient with a lower score than an unticked one, since its threshold is lower; and that other."""
    judged = [bar for bar in shown if bar.reason not in ("yours", "item") and not bar.state.staple]
    ticked = min((bar.state for bar in judged if bar.is_ticked), key=lambda one: one.after, default=None)
    unticked = max((bar.state for bar in judged if not bar.is_ticked), key=lambda one: one.after, default=None)
    return (ticked, unticked) if ticked and unticked and ticked.after < unticked.after else None
