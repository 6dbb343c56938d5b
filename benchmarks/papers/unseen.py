"""Tables 5 and 6 of Chen and Ngo: finding the recipes of dishes that the model was never trained on."""

from collections import Counter
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import torch

from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.filters import Filters
from dishlens.cookbook.search import Search
from dishlens.model.answer import Prediction
from dishlens.model.crf import Marginals
from dishlens.model.heads import build_heads
from dishlens.runtime.backbone import Backbone
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.training.links import fit_ingredient_links
from dishlens.training.start import Origin

from . import descriptors
from .backbones import NAMES, SIGLIP, backbone
from .bench import RUNTIME, SEEDS, Bench, features
from .context import refinements
from .networks import NARROW, prepare, train_default, train_plain
from .protocol import Protocol
from .recognition import ARCH_D, SHAPES, SINGLE, Recognition
from .report import SEARCHES
from .truth import Truth, by_seed

Rates = dict[str, dict[str, float]]  # By search, and then by dish.


class Unseen:
    def __init__(self, bench: Bench, protocol: Protocol) -> None:
        self.bench, self.protocol = bench, protocol
        self.train = prepare(SIGLIP, protocol.seen[0], NARROW)[2]
        self.text = backbone(SIGLIP).text_source()

    @cached_property
    def book(self) -> Cookbook:
        return self.protocol.cookbook(self.bench, Checkpoint(build_heads(self.train.spec), backbone(SIGLIP), self.text))

    @cached_property
    def crf(self) -> dict[str, torch.Tensor]:
        """It supplies the base rates. The search takes the couplings from the cookbook, as the paper does."""
        heads = build_heads(self.train.spec)
        fit_ingredient_links(heads, [own for own in self.train.merged if own], seed=0)
        return heads.crf.state_dict()

    def hand_crafted(self, kind: str) -> Rates:
        queries, photos = self.protocol.vectors(lambda split: descriptors.hand_crafted(self.bench, split)[kind])
        queries, photos = (
            torch.nn.functional.normalize(descriptors.standardised(part, photos), dim=1) for part in (queries, photos)
        )
        rows = torch.tensor(self.protocol.photo_rows)[(queries @ photos.T).topk(10).indices]
        return {"photo": self.protocol.hit_rates(rows.tolist())}

    def papers(self, name: str, seed: int, **choices: Any) -> Rates:
        heads = train_plain(name, self.protocol.seen[0], seed=seed, **choices)
        heads.crf.load_state_dict(self.crf)
        checkpoint, (vectors, photos) = Checkpoint(heads, backbone(name), None), self._vectors(name)
        search = Search(self.protocol.with_photos(self.book, checkpoint, photos), checkpoint.heads)
        validation = self.protocol.seen[1]
        truth = Truth.of(validation, self.train.spec.dishes, heads.spec.recipe_ingredients, heads.spec.merged)
        tried = refinements(search.heads.crf, heads.merge(heads(features(validation, name)).ingredient_logits))
        search.heads.crf.coupling_weight.fill_(max(tried, key=lambda strength: truth.threshold(tried[strength])[1]))
        queries = [Prediction.of(search.heads, vector) for vector in vectors]
        unrefined = [
            replace(q, refined=Marginals(None, heads.merge(q.out.ingredient_logits).sigmoid())) for q in queries
        ]
        found = {
            method: _rates(self.protocol, search, queries, method) for method in ("photo", "ingredients", "fusion")
        }
        return found | {"unrefined": _rates(self.protocol, search, unrefined, "ingredients")}

    def _vectors(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self.protocol.vectors(lambda split: features(split, name))


def default_rates(bench: Bench, protocol: Protocol, network: Backbone, seed: int) -> Rates:
    """For heads that start from the backbone and the seen dishes' names, and from no starter recipe."""
    origin = replace(Origin.bare(network, RUNTIME), foods={})
    checkpoint = Checkpoint(train_default(origin, protocol.seen, seed), network, origin.text)
    assert not set(checkpoint.spec.dishes) & set(protocol.unseen)
    tower, book = network.tower(RUNTIME), protocol.cookbook(bench, checkpoint)
    vectors, photos = protocol.vectors(lambda split: split.features(tower, network.pixels, origin.feature_size))
    text_only, with_photos = (
        Search(book, checkpoint.heads),
        Search(protocol.with_photos(book, checkpoint, photos), checkpoint.heads),
    )
    queries = [Prediction.of(text_only.heads, vector) for vector in vectors]
    return {
        "default": _rates(protocol, text_only, queries, "default"),
        "default_with_photos": _rates(protocol, with_photos, queries, "default"),
    }


def _rates(protocol: Protocol, search: Search, queries: list[Prediction], method: str) -> dict[str, float]:
    return protocol.hit_rates([row for row, _ in search.best(q, 10, method, Filters())] for q in queries)


def _rows(name: str, method: str | None, runs: list[Rates]) -> list[dict[str, Any]]:
    rows = []
    for search in (search for search in SEARCHES if search in runs[0]):
        rates = by_seed([found[search] for found in runs])
        overall, by_dish = rates.pop("all"), {dish: sum(own) / len(own) for dish, own in rates.items()}
        rows.append({"features": name, "method": method, "search": search, "hit_rate": overall, "dishes": by_dish})
    return rows


def own_rows(recognition: Recognition, protocol: Protocol | None = None) -> list[dict[str, Any]]:
    bench = recognition.bench
    ours = partial(default_rates, bench, protocol or Protocol.of(bench), backbone(SIGLIP))
    return _rows(SIGLIP, "dishlens", [bench.once(("unseen", "dishlens", seed), partial(ours, seed)) for seed in SEEDS])


def run(recognition: Recognition) -> dict[str, Any]:
    """The learning rates are those of Tables 1 and 2."""
    bench, protocol = recognition.bench, Protocol.of(recognition.bench)
    task, rows = Unseen(bench, protocol), []

    for kind in (descriptors.GIST, descriptors.MOMENTS):
        rows += _rows(kind, None, [task.hand_crafted(kind)])
    for name in NAMES:
        for method in (SINGLE, ARCH_D):
            architecture, own = SHAPES[method][-1]
            rate = recognition.rate(name, architecture, own)
            compute = partial(task.papers, name, architecture=architecture, task=own, learning_rate=rate)
            rows += _rows(
                name, method, [bench.once(("unseen", name, method, seed), partial(compute, seed)) for seed in SEEDS]
            )
    rows += own_rows(recognition, protocol)
    digests = [key for split in protocol.photographed for key in split.column("digest")]
    targets = {
        digests[photo] for row, photo in zip(protocol.photo_rows, protocol.photos, strict=True) if protocol.answers[row]
    }
    return {
        "recipes": len(protocol.recipes),
        "targets": int((protocol.answers != "").sum()),
        "recipe_photos": len(protocol.photos),
        "training_photos": len(protocol.seen[0]),
        "queries": dict(sorted(Counter(protocol.query_dishes).items())),
        "queries_that_copy_a_target": sum(digests[photo] in targets for photo in protocol.queries),
        "rows": rows,
    }
