"""Write docs/results.md and docs/papers.md from benchmarks/results/.

python benchmarks/report.py
"""

import json
import re
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from benchmarks.papers.markdown import spread, table  # noqa: E402
from benchmarks.papers.report import sections  # noqa: E402


def results(name: str) -> dict[str, Any]:
    return json.loads((ROOT / "benchmarks" / "results" / f"{name}.json").read_bytes())


def pc(*values: float) -> str:
    return " / ".join(f"{100 * value:.1f}" for value in values)


def ms(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def text(words: str) -> str:
    return textwrap.fill(" ".join(words.split()), 120, break_on_hyphens=False)


def built_in(large: dict[str, Any], small: dict[str, Any] | None) -> list[str]:
    def top(name: str) -> Callable[[dict[str, Any]], str]:
        return lambda own: pc(own[name]["category"]["top1"], own[name]["category"]["top5"])

    def of(name: str, part: str, *keys: str) -> Callable[[dict[str, Any]], str]:
        return lambda own: pc(*(own[name][part][key] for key in keys))

    def f1(name: str) -> Callable[[dict[str, Any]], str]:
        return lambda own: pc(*own[name]["ingredients"]["with_crf"].values())

    dish_sets, sets = ("everyday", "recipes5k", "chinese20"), ("everyday", "recipes5k", "chinese20", "epicurious")
    measures = {
        **{f"`{name}` ({large[name]['photos']}): top-1 / top-5": top(name) for name in dish_sets},
        "`everyday`: confident / right when confident": of("everyday", "category", "confident", "right_when_confident"),
        "`everyday`: calibration error": of("everyday", "category", "calibration_error"),
        **{f"`{name}`: refined ingredients' micro- / macro-F1": f1(name) for name in ("recipes5k", "epicurious")},
        "`epicurious` (1,000): refined ingredients' P@5": lambda own: pc(
            own["epicurious"]["ingredients"]["ranking"]["p@5"]
        ),
        "`epicurious`: own recipe among 1,000, R@1 / R@10": of("epicurious", "retrieval", "recall@1", "recall@10"),
        "Accepted as food, on the worst of the four sets": lambda own: pc(
            min(own[n]["accepted_as_food"] for n in sets)
        ),
        "`nonfood` (106): turned away": lambda own: pc(own["nonfood_turned_away"]),
    }
    models = {"`built-in`": large} | ({"`built-in-small`": small} if small else {})
    lacking = large["everyday"]["category"]["unknown_dishes"]
    return [
        "## The built-in models",
        "`python benchmarks/accuracy.py DATA_FOLDER built_in built_in_small`",
        table(["%", *models], ([name, *map(show, models.values())] for name, show in measures.items())),
        text(f"""The model chooses among the whole food list. A synonym or a finer kind of the label is right
        (`benchmarks/accepted_names.toml`), and its family is not. `everyday` has Thai dishes, Vietnamese home cooking
        and plain foods as people photograph them. No model trained on it, and the list was written without seeing its
        labels: it lacks {len(lacking)} of the 72, which count as wrong. The true ingredients are what the vocabulary
        finds in each photo's recipe, so they include invisible ones such as salt. Calibration error is the mean gap
        between score and accuracy over 15 bins. Some `epicurious` photos show a book's cover or another dish.
        `nonfood` comes from ImageNet. Scalar weights and thresholds were chosen on the validation splits, and on the
        even photos of the three small cookbooks below."""),
    ]


def crf(found: dict[str, Any], corrected: dict[str, float], relations: dict[str, float]) -> list[str]:
    rows = [
        [
            f"`{name}` ({own['photos']:,})",
            pc(own["network"]),
            f"{100 * (own['dish_links'] - own['network']):+.1f}",
            f"{100 * (own['couplings'] - own['dish_links']):+.1f}",
            pc(own["couplings"]),
        ]
        for name, own in found.items()
    ]
    return [
        "### The CRF, corrections and relations",
        text("""`python benchmarks/accuracy.py DATA_FOLDER crf corrections relations`. Each stage has its own threshold,
        tuned on that set's validation photos. The three small cookbooks are scored on their odd photos."""),
        table(["Micro-F1", "The network", "Dish links add", "Couplings add", "Refined"], rows),
        text(f"""On `recipes5k`, giving two of a photo's true ingredients that are no staples leaves
        {corrected["dish_errors_with_two_ingredients"]:.0f} of {corrected["dish_errors"]:.0f} dish errors (the mean of
        three draws), and takes the other ingredients' micro-F1 from {pc(corrected["other_ingredients_f1"])} to
        {pc(corrected["other_ingredients_f1_with_two"])}. These dishes' links come from about 30 lists each. For a dish
        that is known from one recipe, true ingredients mend about as many answers as they spoil. Where the dish was
        wrong, naming it takes micro-F1 from
        {pc(corrected["f1_where_wrong"])} to {pc(corrected["f1_where_wrong_with_the_dish"])}. Of the first five
        starter recipes, {relations["same"]:.1f} are marked `same` and {relations["related"]:.1f} `related` on
        average. In a model-labelled sample of 100 of them, all 39 `same` and 33 of the 37 `related` were right, and 7
        of the 24 `other` were in fact related."""),
    ]


def meals(found: dict[str, Any]) -> list[str]:
    large, small, maps = found["items"], found["small_items"], found["maps"]
    measures: dict[str, Callable[[dict[str, Any]], str]] = {
        f"Boxed foods of {large['vietnamese']['photos']} Vietnamese `trays` photos that an item names, %": lambda own: (
            pc(own["vietnamese"]["named"])
        ),
        "Items a photo there": lambda own: f"{own['vietnamese']['per_photo']:.1f}",
        f"Boxes of all {large['all']['photos']} photos that hold an item's centre, %": lambda own: pc(
            own["all"]["located"]
        ),
        "Items whose centre is in a box, %": lambda own: pc(own["all"]["in_a_box"]),
        "`everyday` photos that get a second item, %": lambda own: pc(own["second_items"]),
    }
    return [
        "### Several foods on a plate",
        "`python benchmarks/meals.py DATA_FOLDER`",
        table(
            ["", "`built-in`", "`built-in-small`"],
            ([name, show(large), show(small)] for name, show in measures.items()),
        ),
        text(f"""Items are named among the whole food list, and sauces and garnish are not asked for. A food that is
        boxed several times is still one item, and only {large["distinct_boxes"]:.0%} of the boxes are a photo's first
        of their food. Some foods have no box, and some `everyday` photos do show a side dish. The strongest region of
        a boxed food's LIME map lies in its box for {maps["in_box"]:.0%} of {maps["maps"]} maps, on {maps["photos"]}
        photos of several foods; by chance it would for {maps["by_chance"]:.0%}. The items' few weights were chosen on
        validation photos. The ingredient figures on this page are of the whole photo's dish, without
        the other items."""),
    ]


def unseen(found: dict[str, Any]) -> list[str]:
    return [
        text(f"""In [the unseen-dish protocol](papers.md), heads that were trained on the large backbone without those
        dishes find one of the dish's recipes in the top ten of {found["recipes"]:,} for {pc(found["default"])}% of
        {found["queries"]} photos by text alone, and for {pc(found["default_with_photos"])}% with the recipes' photos
        (`python -m benchmarks.unseen_dishes DATA_FOLDER`, one seed).""")
    ]


def ablations(found: dict[str, Any]) -> list[str]:
    titles = {
        "top1": "Dish top-1",
        "micro_f1": "Refined micro-F1",
        "corrected_micro_f1": "The same, with two ingredients given",
        "corrected": "Corrections, on recipes5k",
        "reciprocal_rank": "The right recipe's reciprocal rank",
        "belonging": "First five recipes marked `same` or `related`, %",
    }
    parts = [
        "### What each step adds",
        text("""`python benchmarks/accuracy.py DATA_FOLDER ablations` switches off one step of `built-in-small` at a
        time, on validation photos, and fits nothing again. "Others" are the three small cookbooks. A photo looks for
        its own recipe, or in the starter for its dish's; the ranker's dish features trade the first for the second.
        Validation gave the couplings almost no weight until an ingredient is given. The doubt about a single recipe is
        for the dishes that no photos taught."""),
    ]
    for key, title in titles.items():
        whole = found[key][""]
        rows = [
            [f"Without the {step}", *(f"{100 * (own[name] - whole[name]):+.1f}" for name in whole)]
            for step, own in found[key].items()
            if step
        ]
        parts.append(table([title, *whole], [["With every step", *map(pc, whole.values())], *rows]))
    return parts


def speed(found: dict[str, Any], fast: dict[str, Any] | None) -> list[str]:
    if lime := found.get("lime"):
        found |= {"first": lime | {"ours": lime["first"]}, "second": {"ours": lime["second"], "peer": lime["ours"]}}
    names = {
        "answer": ("The whole answer, from a 512 px JPEG to ten recipes", "One bare VGG-16 pass in PyTorch"),
        "small_answer": ("The same with `built-in-small`", "The same"),
        "items": ("The whole answer for a tray", "The same without its items"),
        "lime": ("A LIME map", "Stock `lime_image` on the same model in PyTorch, scaled from 40 samples to 1,000"),
        "first": ("Its first rough map", "The same"),
        "second": ("A second map of that photo", "The first"),
        "large_photo": ("A 12-megapixel JPEG", "The same photo at 512 px"),
        "throughput": ("`predict` on 200 photos, with its start, a photo", "The stock pipeline's loop, on 24 of them"),
        "start": ("`predict` on one photo, start to end", "Importing transformers and loading the backbone"),
    }
    rows = [
        [ours, peer, ms(own["ours"]), ms(own["peer"]), f"{own['peer'] / own['ours']:.2f}"]
        for key, (ours, peer) in names.items()
        if (own := found.get(key))
    ]
    parts = [
        "## Speed",
        text("""`python benchmarks/speed.py DATA_FOLDER`. Ours runs with the thread settings of the commands
        and the page, and the peers with PyTorch's own. The machine is virtual, and times
        vary between runs. An x86 CPU without VNNI is far slower: on two cores of a first-generation EPYC, a pass of the
        backbone took 2.3 s, and 0.6 s for `built-in-small`, which is about PyTorch's time there."""),
    ]
    parts.append(table(["dishlens", "Against", "Ours", "Theirs", "Times as fast"], rows, 2))
    if memory := found.get("memory"):
        parts.append(
            text(f"""The page's process holds {memory["built-in"] / 1000:.1f} GB after ten answers and a map, and
            {memory["built-in-small"] / 1000:.1f} GB with `built-in-small`. The very first run, which converts the large
            tower, peaks at about 2.6 GB.""")
        )
    if fast:
        parts.append(
            text(f"""On {fast["photos"]} `recipes5k` test photos, the fast runtime gives the right dish a mean
            probability of {pc(fast["fast"]["right_probability"])}%, and full-precision PyTorch
            {pc(fast["pytorch"]["right_probability"])}%. Their vectors have a mean cosine of {fast["cosine"]:.3f}
            (`python benchmarks/accuracy.py DATA_FOLDER fast_path`).""")
        )
    return parts


def commands(found: dict[str, Any]) -> list[str]:
    models = ("built-in", "built-in-small")
    rows = [
        [f"`{name}`", f"{size} {'recipes' if name == 'index' else 'photos'}", *(ms(own[one][size]) for one in models)]
        for name, own in found.items()
        if name != "machines"
        for size in own[models[0]]
    ]
    return [
        "### Each command",
        text("""`python benchmarks/commands.py DATA_FOLDER` times one run of each from start to end, with no vectors in
        the cache. `pipeline` is a program that loads an exported model with transformers alone."""),
        table(["Command", "Input", *(f"`{one}`" for one in models)], rows, 2),
    ]


def faithfulness(found: dict[str, Any]) -> list[str]:
    rows = [
        [
            kind,
            f"{own['ours']:.3f}",
            f"{own['stock']:.3f}",
            f"{own['ours'] / own['stock']:.0%}",
            f"{own['first'] / own['stock']:.0%}",
        ]
        for kind in ("dish", "ingredient")
        for own in [found[kind]]
    ]
    return [
        "### LIME's faithfulness",
        text(f"""`python benchmarks/lime_quality.py DATA_FOLDER {found["split"]} {found["photos"]}`, on photos with
        {found["dish"]["regions"]:.0f} regions on average. Faithfulness is insertion less deletion: the area under the
        explained score's probability as regions are shown, best first, less the area as they are hidden. All methods
        share the regions, and ask the whole model on the fast runtime. With so few photos, the shares are rough."""),
        table(
            [
                "Label",
                f"Ours, {found['samples']['ours']} samples",
                "Stock, 1,000",
                "Ours of stock",
                f"The first map, {found['samples']['first']} samples",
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
        for own in found["sizes"]
    ]
    indexing = found["indexing"]
    return [
        "### Large cookbooks",
        text(f"""`python benchmarks/search.py DATA_FOLDER`. The book is shuffled copies of 8,000 recipes, without
        photos. {found.get("model", "")} Building leaves the text tower out. A filter is remembered after its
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
        clients on loopback, {mixed["of_each_kind"]["bad"]} of them bad. The model was `{found["model"]}`, on
        {found["hardware"]}."""),
        table(["Measure", "Result"], rows),
    ]


def menus(found: dict[str, Any]) -> list[str]:
    measures = {
        "Top-1 from ten photos a dish": "ten_a_dish",
        "The same, with the dishes added in three steps": "in_three_steps",
        "Top-1 from all the photos": "all_photos",
        "Top-1 of one-photo dishes, beside one-photo dishes": "one_beside_one",
        "The same, with the other half of the dishes at ten photos": "one_beside_ten",
        "With half the dishes on the menu: `confident` on it": "confident_on_menu",
        "`confident` off it": "confident_off_menu",
        "With 5% of the labels swapped: their share among as many leading lines of `audit`": "swapped_leading",
        "The swapped photos that it lists at all": "swapped_listed",
        "The other photos that it lists": "others_listed",
    }
    sets, memory = {name: found[name] for name in ("chinese20", "everyday")}, found.get("memory")
    header = [f"{name} ({own['dishes']} dishes, {own['test_photos']} test photos)" for name, own in sets.items()]
    rows = [[name, *(spread(own[key]) for own in sets.values())] for name, key in measures.items()]
    parts = [
        "## A restaurant's menu",
        text(f"""`python benchmarks/menus.py DATA_FOLDER` trains as `--from-backbone` does, on the large backbone. Each
        figure is the mean and standard deviation over {len(found["everyday"]["ten_a_dish"])} draws of the photos and
        the dishes, and each half of the dishes takes its turn. `everyday` has no training split, so here its
        {found["everyday"]["train_photos"]} validation photos serve, which leaves most dishes with fewer than ten. The
        audit runs on the training photos."""),
        table(["%", *header], rows),
    ]
    if memory:
        parts.append(
            text(f"""One epoch of `dishlens train` on {memory["photos"]:,} random photos of {memory["dishes"]} dishes
            with ingredients, on the tests' tiny backbone, peaks at {memory["peak_mb"] / 1024:.1f} GB, with its audit.
            The large backbone's vectors add 2 kB a photo.""")
        )
    return parts


def main() -> None:
    accuracy = results("accuracy")
    machines = accuracy["machines"]
    parts = [
        "# Results",
        text(f"""Unless it says otherwise, a figure was measured on test splits, on {machines["built_in"]}. The first
        table's `built-in-small` ran on {machines["built_in_small"]}. The times and the unseen-dish figure are of commit
        cd88893, whose search predicted photos only for its best 60 recipes, and whose small tower had no 8-bit
        activations. `python benchmarks/report.py` writes this page from `benchmarks/results/`. SigLIP 2 was
        pretrained on the web, and has met these dishes, and perhaps some of these photos, before.
        [The papers' comparisons](papers.md) have a page of their own."""),
        *built_in(accuracy["built_in"], accuracy.get("built_in_small")),
        *unseen(accuracy["unseen"]),
        *meals(results("meals")),
        *crf(accuracy["crf"], accuracy["corrections"], accuracy["relations"]),
        *ablations(accuracy["ablations"]),
        *menus(results("menus")),
        *speed(results("speed"), accuracy.get("fast_path")),
        *commands(results("commands")),
        *faithfulness(results("speed")["faithfulness"]),
        *search(results("search")),
        *load(results("load")),
    ]
    (ROOT / "docs" / "results.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    papers = re.sub("^#(#+ )", r"\1", sections(results("papers")).strip(), flags=re.MULTILINE)
    (ROOT / "docs" / "papers.md").write_text(papers + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
