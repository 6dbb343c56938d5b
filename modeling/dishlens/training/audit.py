"""`dishlens audit`: the photos that are probably misfiled, not food, or copies that would mislead."""

import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch

from ..data import PhotoData, load_photos, near_copies
from ..data.examples import Examples
from ..data.listing import SPLITS, some
from ..markup import counted
from ..runtime.tower import Runtime
from .held_out import Opinions, held_out_opinions
from .settings import Settings
from .start import Origin

log = logging.getLogger(__name__)

OTHER_DISH, NOT_FOOD = "probably another dish", "not food"
OTHER_LABEL, OTHER_SPLIT = "near copy of a photo with another label", "near copy of a photo in another split"
LEAST_ODDS = 2.0  # The log-odds against its label from which a photo is a suspect.


@dataclass(frozen=True)
class Suspect:
    """`image` is the file, or else the place in its source. `suggested` is a likelier dish, if there is one.

    `box` is the part of the photo that is meant, in pixels, and `copy_of` the photo that it is a near copy of.
    """

    image: str
    label: str | None
    suggested: str | None
    reason: str
    split: str
    box: list[int] | None
    copy_of: str | None
    row: int = field(repr=False)  # In its split.

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "row"}

    def __str__(self) -> str:
        change = f"{self.label or 'no dish'}{f' -> {self.suggested}' if self.suggested else ''}"
        image = f"{self.image} at {self.box}" if self.box else self.image
        return f"{image}  {change}  ({self.reason}{f': {self.copy_of}' if self.copy_of else ''})"


@dataclass(frozen=True, order=True)
class _Finding:
    """A wrong label is worse than a copy across splits, and a copy with another label proves that one is wrong."""

    severity: tuple[int, float]
    at: int
    reason: str = field(compare=False)
    suggested: str | None = field(default=None, compare=False)
    copy_of: int | None = field(default=None, compare=False)


def audit(
    data: str | Path | Sequence[str | Path],
    model: str | Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    device: str | None = None,
    fast: bool = True,
) -> list[Suspect]:
    """The suspect photos of all the data's splits, worst first. `model` lends its backbone and its names."""
    sources = [str(source) for source in ([data] if isinstance(data, str | Path) else data)]
    photos = load_photos(sources, columns=columns, make_validation=False, keep_leaks=True)
    log.info("%s", photos.summary())
    runtime = Runtime(device, fast)
    origin = Origin.of(Settings(model=None if model is None else str(model)), runtime)
    splits = [Examples.read(dataset) for dataset in photos.splits.values()]
    suspects = find_suspects(origin, photos, splits, [origin.features(split, runtime) for split in splits])
    log.info("%s among %s.", counted(len(suspects), "suspect photo"), f"{sum(map(len, splits)):,}")
    return suspects


def find_suspects(
    origin: Origin, photos: PhotoData, splits: Sequence[Examples], features: Sequence[torch.Tensor]
) -> list[Suspect]:
    """`splits` and the frozen backbone's `features` are in the order of `photos.splits`."""
    starts = dict(zip(photos.splits, accumulate(map(len, splits), initial=0), strict=False))
    places = [(name, row) for name, split in zip(photos.splits, splits, strict=True) for row in range(len(split))]
    labels = [label for split in splits for label in split.column("category")]
    copies = [[starts[name] + row for name, row in group] for group in near_copies(photos)]
    opinions = held_out_opinions(origin, splits, features, copies)
    _note_limits(origin, labels, opinions)

    findings, stages = [*_doubted(opinions)], [SPLITS.index(name) for name, _ in places]
    for group in copies:
        findings += [*_with_another_label(group, labels, opinions), *_in_another_split(group, stages)]
    worst = {finding.at: finding for finding in sorted(findings)}

    def row(at: int) -> dict[str, Any]:
        return dict(photos.splits[places[at][0]][places[at][1]])

    return [
        Suspect(
            image=_shown(own := row(one.at)),
            label=labels[one.at],
            suggested=one.suggested,
            reason=one.reason,
            split=places[one.at][0],
            box=own["box"],
            copy_of=None if one.copy_of is None else _shown(row(one.copy_of)),
            row=places[one.at][1],
        )
        for one in sorted(worst.values(), key=lambda one: (one.severity, -one.at), reverse=True)
    ]


def _doubted(opinions: Opinions) -> Iterator[_Finding]:
    for at, (odds, food) in enumerate(zip(opinions.rival_odds.tolist(), opinions.food_odds.tolist(), strict=True)):
        if food < 0:
            yield _Finding((1, max(-food, odds) if odds > 0 else -food), at, NOT_FOOD)
        elif odds >= LEAST_ODDS:
            yield _Finding((1, odds), at, OTHER_DISH, opinions.rivals[at])


def _with_another_label(group: list[int], labels: list[str | None], opinions: Opinions) -> Iterator[_Finding]:
    """Those with the likeliest of the group's labels are listed too, further down, since that may be the wrong one."""
    labelled = [at for at in group if labels[at]]
    if len({labels[at] for at in labelled}) < 2:
        return
    odds = dict(zip(labelled, opinions.rival_odds[labelled].nan_to_num().tolist(), strict=True))
    best = min(labelled, key=odds.__getitem__)
    other = next(at for at in labelled if labels[at] != labels[best])
    for at in labelled:
        if labels[at] == labels[best]:
            yield _Finding((0, 1), at, OTHER_LABEL, copy_of=other)
        else:
            yield _Finding((2, odds[at]), at, OTHER_LABEL, labels[best], best)


def _in_another_split(group: list[int], stages: list[int]) -> Iterator[_Finding]:
    """The copy that measures the model is the one to keep: in the test split, or else in validation."""
    kept = max(group, key=stages.__getitem__)
    return (_Finding((0, 0), at, OTHER_SPLIT, copy_of=kept) for at in group if stages[at] != stages[kept])


def _note_limits(origin: Origin, labels: list[str | None], opinions: Opinions) -> None:
    pairs = zip(labels, opinions.rival_odds.tolist(), strict=True)
    if alone := sorted({label for label, odds in pairs if label and math.isnan(odds)}):
        log.info("The audit cannot check the label of a dish's only photo (%d): %s.", len(alone), some(alone))
    if origin.names is None:
        log.info("This model has no text tower, so the audit cannot tell whether a photo shows food.")


def _shown(row: Mapping[str, Any]) -> str:
    """A path that opens from the current folder, where the photo is a file."""
    if row["image"]["bytes"] is not None:
        return str(row["name"])
    path = Path(os.path.abspath(row["image"]["path"]))  # noqa: PTH100 (a link keeps its own name)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
