"""Write docs/results.md from benchmarks/results/.

python benchmarks/report.py
"""

import json
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from benchmarks.papers.markdown import table  # noqa: E402
from benchmarks.papers.report import sections  # noqa: E402


def results(name: str) -> dict[str, Any]:
    return json.loads((ROOT / "benchmarks" / "results" / f"{name}.json").read_bytes())


def pc(*values: float) -> str:
    return " / ".join(f"{100 * value:.1f}" for value in values)


def ms(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def text(words: str) -> str:
    return textwrap.fill(" ".join(words.split()), 120, break_on_hyphens=False)


def built_in(found: dict[str, Any]) -> list[str]:
    sets = {name: found[name] for name in ("recipes5k", "epicurious", "chinese20")}
    measures = {
        "Dish top-1 / top-5, among all its dishes": ("category", lambda f: pc(f["top1"], f["top5"])),
        "Dish calibration error": ("category", lambda f: pc(f["calibration_error"])),
        "Ingredient micro- / macro-F1 without the CRF": ("ingredients", lambda f: pc(*f["without_crf"].values())),
        "Ingredient micro- / macro-F1 with the CRF": ("ingredients", lambda f: pc(*f["with_crf"].values())),
        "Ingredient P@1 / P@5": ("ingredients", lambda f: pc(f["ranking"]["p@1"], f["ranking"]["p@5"])),
        "Ingredient calibration error": ("ingredients", lambda f: pc(f["calibration_error"])),
        "Own recipe among the split's, by text: R@1 / R@10": ("retrieval", lambda f: pc(f["recall@1"], f["recall@10"])),
        "Accepted as food": ("accepted_as_food", pc),
    }
    rows = [
        [name, *(show(own[key]) if key in own else "" for own in sets.values())]
        for name, (key, show) in measures.items()
    ]
    return [
        "## The built-in model",
        "`python benchmarks/accuracy.py DATA_FOLDER built_in`",
        table(["%", *(f"{name} ({own['photos']:,})" for name, own in sets.items())], rows),
        text(f"""It turns away {pc(found["nonfood_turned_away"])}% of the 106 `nonfood` photos, which come from
        ImageNet.
        The bar is set on validation photos of food.
        The true ingredients are what the vocabulary finds in each
        photo's recipe, so they include invisible ones such as salt. Calibration error is the mean gap between
        score and accuracy over 15 bins, for the top dish and the top 15 ingredients. Some `epicurious` photos
        show a book's cover or another dish. `wikibooks`, `howtocook-zh` and `public-domain-recipes` served,
        with the validation splits, to choose fixed weights."""),
    ]


def backbones(found: dict[str, Any]) -> list[str]:
    def official(own: dict[str, Any]) -> str:
        return pc(*own["official"]["ingredients"]["as_labelled"].values())

    def top(name: str) -> Callable[[dict[str, Any]], str]:
        return lambda own: pc(own[name]["category"]["top1"], own[name]["category"]["top5"])

    def recall(own: dict[str, Any]) -> str:
        return pc(*(own["epicurious"]["retrieval"][f"recall@{k}"] for k in (1, 10)))

    measures = {
        "Trained on `recipes5k`: top-1 / top-5 among its 101 dishes": top("official"),
        "Trained on `recipes5k`: micro- / macro-F1 on `official_labels`": official,
        "`recipes5k` top-1 / top-5 among all dishes": top("recipes5k"),
        "`chinese20` top-1 / top-5 among all dishes": top("chinese20"),
        "`epicurious` ingredient P@5": lambda own: pc(own["epicurious"]["ingredients"]["ranking"]["p@5"]),
        "`epicurious` own recipe among 1,000: R@1 / R@10": recall,
        "Unseen dishes: top-10 hit rate, text only / with photos": lambda own: pc(*own["unseen"].values()),
        "Non-food turned away": lambda own: pc(own["nonfood_turned_away"]),
        "The whole answer, among the training recipes": lambda own: ms(own["answer_seconds"]),
    }
    return [
        "### A larger backbone",
        text("""`python benchmarks/accuracy.py DATA_FOLDER backbones` trains three models on each frozen backbone:
        one on `recipes5k` alone, one under the [unseen-dish protocol](#recipes-of-unseen-dishes-tables-5-and-6), and
        for the other rows one as the built-in model is trained.
        The settings were chosen for the smaller backbone. Each figure is from one seed."""),
        table(
            ["%", *(f"`{name}`" for name in found)], ([k, *map(show, found.values())] for k, show in measures.items())
        ),
    ]


def held_out(found: dict[str, Any]) -> list[str]:
    names = {
        "left_out": "Every fifth recipes5k dish, left out",
        "chinese20": "chinese20, left out",
        "trained": "The dishes trained on",
    }
    rows = [
        [
            name,
            f"{found[key]['after']['photos']}",
            *(pc(found[key][at]["top1"], found[key][at]["top5"]) for at in ("before", "after")),
        ]
        for key, name in names.items()
    ]
    return [
        "### Dishes with no training photo",
        text("""`python benchmarks/accuracy.py DATA_FOLDER held_out` repeats the built-in model's training
        without some dishes. The model chooses among all the starter's dishes. Before training it has only their
        names."""),
        table(["Test photos", "Count", "Top-1 / top-5 before", "After"], rows),
    ]


def fine_tuning(found: dict[str, Any], blocks: dict[str, Any]) -> list[str]:
    names = {"two_a_dish": "Two a dish", "ten_a_dish": "Ten a dish", "all": "All"}
    rows = [
        [
            name,
            f"{own['photos']:,}",
            pc(own["top1"]),
            ms(own["seconds"]),
            ms(own["photos"] * found["backbone_seconds_a_photo"]),
            f"{own['peak_mb'] / 1000:.1f} GB",
        ]
        for key, name in names.items()
        for own in [found[key]]
    ]
    kept = ("name_only_top1", "accepted_as_food", "nonfood_turned_away", "recall@1", "recall@10")
    tuned = [
        [name, *(pc(blocks[key][one]) for one in kept)]
        for key, name in (("frozen", "Frozen"), ("tuned", "Last two blocks"))
    ]
    return [
        "## Fine-tuning",
        text("""`python benchmarks/accuracy.py DATA_FOLDER fine_tuning` runs `dishlens train --from-backbone` on
        `chinese20` with an empty feature cache. The smallest run is nearly all start-up and saving."""),
        table(["Photos", "Count", "Test top-1 %", "Whole run", "One backbone pass over them", "Peak memory"], rows),
        text(f"""`python benchmarks/accuracy.py DATA_FOLDER last_blocks` trains on ten photos a dish with
        `--keep-dishes`, and measures what rests on the match with text: a third of the `recipes5k` test photos,
        whose dishes the model knows by name alone, and 200 `epicurious` test photos searching their recipes.
        The tuned run has three epochs, and kept epoch {blocks["tuned"]["epoch_kept"]}."""),
        table(["Backbone", "Name-only top-1", "Food accepted", "Non-food turned away", "R@1", "R@10"], tuned),
    ]


def speed_table() -> str:
    found = results("speed")
    found["second"] = {"ours": found["lime"]["second"], "peer": found["lime"]["ours"]} if "lime" in found else None
    names = {
        "answer": ("The whole answer, from a 512 px JPEG to ten recipes", "One bare VGG-16 pass in PyTorch"),
        "lime": ("A LIME map", "Stock `lime_image`, 1,000 samples, the same model in PyTorch"),
        "second": ("A second map of that photo", "The first"),
        "large_photo": ("A 12-megapixel JPEG", "The same photo at 512 px"),
        "throughput": (
            "`predict` on 1,000 photos, with its start, a photo",
            "The stock pipeline's loop, on 96 of them",
        ),
        "start": ("`predict` on one photo, start to end", "Importing transformers and loading the backbone"),
    }
    rows = [
        [ours, peer, ms(own["ours"]), ms(own["peer"]), f"{own['peer'] / own['ours']:.2f}"]
        for key, (ours, peer) in names.items()
        if (own := found.get(key))
    ]
    return table(["dishlens", "Against", "Ours", "Theirs", "Times as fast"], rows, 2) + f"\n\nOn {found['machine']}."


def speed(faithful: dict[str, Any], fast: dict[str, Any]) -> list[str]:
    rows = [
        [
            kind,
            *(f"{own[name]:.3f}" for name in ("ours", "stock")),
            f"{own['ours'] / own['stock']:.0%}",
            f"{own['between_seeds']:.2f}",
        ]
        for kind in ("dish", "ingredient")
        for own in [faithful[kind]]
    ]
    return [
        "## Speed",
        "`python benchmarks/speed.py DATA_FOLDER`",
        speed_table(),
        text(f"""On the `recipes5k` test photos, the fast runtime gives top-1 and micro-F1 of
        {pc(*fast["fast"].values())}, and full-precision PyTorch {pc(*fast["pytorch"].values())}. Their vectors
        have a mean cosine of {fast["cosine"]:.3f} (`python benchmarks/accuracy.py DATA_FOLDER fast_path`)."""),
        "### LIME's faithfulness",
        text(f"""`python benchmarks/lime_quality.py DATA_FOLDER`, on {faithful["photos"]} {faithful["split"]}
        photos with {faithful["dish"]["regions"]:.0f} regions on average. Faithfulness is insertion less
        deletion: the area under the label's probability as regions are shown, best first, less the area as they
        are hidden. All methods share the regions, and ask the whole model on the fast runtime. Agreement is the
        correlation of two seeds' weights."""),
        table(
            [
                "Label",
                f"Ours, {faithful['samples']} samples",
                "Stock, 1,000",
                "Ours of stock",
                "Agreement",
            ],
            rows,
        ),
    ]


def search(found: dict[str, Any]) -> list[str]:
    rows = [
        [
            f"{own['recipes']:,}",
            f"{own['search_ms']:.1f} ms",
            f"{own['search_in_backbone_passes']:.2f}",
            f"{own['search_extra_mb']:.0f} MB",
            ms(own["first_without_peanut_ms"] / 1000),
            ms(own["build_s"]),
            f"{own['build_extra_mb']:.0f} MB",
        ]
        for own in (found["paper_scale"], found["ten_times"])
    ]
    indexing = found["indexing"]
    return [
        "### Large cookbooks",
        text("""`python benchmarks/search.py DATA_FOLDER`. The larger book is ten shuffled copies of the
        smaller, and neither has photos. Building leaves the text tower out. A filter is remembered after its
        first use."""),
        table(
            [
                "Recipes",
                "A search",
                "In backbone passes",
                "Its memory",
                "First `--without peanut`",
                "Building",
                "Its memory",
            ],
            rows,
            0,
        ),
        text(f"""Indexing {indexing["recipes"]:,} new recipes, with the loading of the tower, runs at
        {indexing["recipes_per_s"]:.0f} a second: {indexing["times_as_fast"]:.1f} times the plain PyTorch text
        tower alone. The matching of ingredient lines is measured in [ingredients](ingredients.md)."""),
    ]


def load(found: dict[str, Any]) -> list[str]:
    mixed, rates, waits = found["mixed_load"], found["answers_a_second"], found["answer_ms"]
    rows = [
        ["Wrong or crossed answers", f"{mixed['wrong_or_crossed']}"],
        ["Memory in each fifth of the run, MB", ", ".join(map(str, mixed["median_memory_mb_by_fifth"]))],
        ["Answers a second, for 1 and 8 visitors", f"{rates['1_visitor']:.1f}, {rates['8_visitors']:.1f}"],
        ["An answer alone, and beside a map, ms", f"{waits['alone']['median']}, {waits['beside_a_map']['median']}"],
    ]
    return [
        "### The page under load",
        text(f"""`python benchmarks/load.py` sends {mixed["requests"]:,} mixed requests from {mixed["clients"]}
        clients on loopback, {mixed["of_each_kind"]["bad"]} of them bad. The clients share the server's
        cores."""),
        table(["Measure", "Result"], rows),
    ]


def main() -> None:
    accuracy = results("accuracy")
    parts = [
        "# Results",
        text(f"""Every figure was measured on {accuracy["machine"]}, and on test splits unless it says
        otherwise. `python benchmarks/report.py` writes this page from `benchmarks/results/`. SigLIP 2 was
        pretrained on the web, and has met these dishes, and perhaps some of these photos, before."""),
        *built_in(accuracy["built_in"]),
        *held_out(accuracy["held_out"]),
        *backbones(accuracy["backbones"]),
        *fine_tuning(accuracy["fine_tuning"], accuracy["last_blocks"]),
        *speed(results("speed")["faithfulness"], accuracy["fast_path"]),
        *search(results("search")),
        *load(results("load")),
        sections(results("papers")).strip(),
    ]
    (ROOT / "docs" / "results.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
