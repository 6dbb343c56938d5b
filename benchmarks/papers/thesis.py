"""Table 2 of the thesis on epicurious: whether learning the instructions helps to rank ingredients."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from accelerate.utils import set_seed

from dishlens.evaluation import metrics
from dishlens.training.settings import SENTENCE_ENCODER

from .backbones import NAMES, SIGLIP
from .bench import SEEDS, Bench, climb, features
from .cnn_rnn import CnnRnn
from .networks import NARROW, RATES, prepare, quick_products, run_loop, train_plain
from .truth import Truth, by_seed

SHAPE: dict[str, Any] = {"architecture": "thesis", "epochs": 8}
CODE = 128
WEIGHTS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
Figures = list[dict[str, float]]  # On validation, and on test.


def run(bench: Bench) -> dict[str, Any]:
    splits = bench.splits("epicurious")
    labels = prepare(SIGLIP, splits.train, replace(NARROW, **SHAPE))[1].ingredients
    truths = [Truth.of(split, (), labels) for split in splits[1:]]

    def measured(predict: Callable[[torch.Tensor], torch.Tensor], name: str) -> Figures:
        pairs = zip(truths, splits[1:], strict=True)
        return [metrics.at_k(own.widened(predict(features(split, name))), own.listed) for own, split in pairs]

    def heads(name: str, **choices: Any) -> Figures:
        trained = train_plain(name, splits.train, **SHAPE, **choices)
        if trained.spec.latent_size:  # The heads cap a decoded score at 1, which would leave ties among the best.
            decoder = trained.network.autoencoder.decoder
            return measured(lambda vectors: trained(vectors).network.latent.relu() @ decoder, name)
        return measured(lambda vectors: trained(vectors).ingredient_logits.sigmoid(), name)

    def recurrent(name: str, **choices: Any) -> Figures:
        settings = replace(NARROW, **SHAPE, **choices, batch_size=128)
        train = prepare(name, splits.train, settings)[2]
        set_seed(settings.seed)
        run_loop(model := CnnRnn(train), settings, train)
        with quick_products():
            return measured(model.chances, name)

    rows = []

    def add(
        name: str,
        method: str,
        fit: Callable[..., Figures],
        choice: str,
        values: tuple[float, ...],
        start: float,
        **fixed: Any,
    ) -> float:
        """Add a method's row, at the value of `choice` that validation prefers."""

        def figures(value: float, seed: int) -> Figures:
            choices = {**fixed, choice: value, "seed": seed}
            return bench.once(("epicurious", name, method, choices), partial(fit, name, **choices))

        best = climb(values, start, lambda value: figures(value, 0)[0]["p@5"])
        found = by_seed([figures(best, seed)[1] for seed in SEEDS])
        rows.append({"features": name, "method": method, "chosen": {**fixed, choice: best}, **found})
        return best

    for name in NAMES:
        add(name, "CNN-RNN", recurrent, "learning_rate", RATES, 3e-3)
        for alone, together, code in (
            ("Single-task", "With instructions", 0),
            ("iXML", "iXML with instructions", CODE),
        ):
            rate = add(name, alone, heads, "learning_rate", RATES, 1e-3, ixml=code)
            fixed: dict[str, Any] = {"ixml": code, "learning_rate": rate, "instructions": SENTENCE_ENCODER}
            add(name, together, heads, "instruction_weight", WEIGHTS, 1.0 if code else 3.0, **fixed)
    common = Truth.of(splits.train, (), labels).listed.mean(0).expand(len(splits.test), -1)
    base_rates = metrics.at_k(truths[1].widened(common), truths[1].listed)
    return {"photos": [len(split) for split in splits], "labels": len(labels), "base_rates": base_rates, "rows": rows}
