"""The papers' comparisons as sections of docs/results.md. Every figure and verdict comes from the results."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import mean
from typing import Any

from . import published
from .markdown import Row, find, gain, percent, spread, table

VGG16, SIGLIP = BACKBONES = ("VGG-16", "SigLIP 2")
SINGLE, ARCH_D, OURS = "Single-task", "Arch-D", "dishlens"
COLUMNS = {"top1": "Top-1", "top5": "Top-5", "micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}
COPIES = {
    "dish": "The predicted dish's most typical recipe",
    "hindsight": "The predicted dish's best recipe, chosen with the answer in hand",
    "ingredients": "The best recipe for the predicted ingredients",
}
SEARCHES = {
    "photo": "Photo match",
    "unrefined": "Ingredient match without the CRF",
    "ingredients": "Ingredient match",
    "fusion": "Fusion",
    "default": "Default search, text only",
    "default_with_photos": "Default search, with photos",
}
Claims = Mapping[str, Callable[[str], str]]  # A claim, and its verdict on a backbone.


def sections(results: dict[str, Any]) -> str:
    """From the contents of results/papers.json. Plots are linked as seen from docs/."""
    parts = [
        *_setting(results),
        *_recognition(results["recognition"]),
        *_crf(results["crf"]),
        *_unseen(results["unseen"]),
        *_thesis(results["thesis"]),
        *_published(),
    ]
    fill = partial(textwrap.fill, width=120, break_on_hyphens=False)
    return "\n\n".join(part if part.startswith(("|", "```")) else fill(part) for part in parts) + "\n"


def search_name(row: Row) -> str:
    return ", ".join(filter(None, (SEARCHES[row["search"]], row["method"])))


def _verdicts(claims: Claims) -> str:
    rows = [[claim, *map(verdict, BACKBONES)] for claim, verdict in claims.items()]
    return table(["Does the claim hold here?", *(f"On {name}" for name in BACKBONES)], rows, names=3)


def _setting(results: dict[str, Any]) -> list[str]:
    return [
        "## The papers' comparisons",
        "Neither paper's photos are available, so their methods are compared on `recipes5k` and `epicurious`. The "
        "papers' own figures stand apart [at the end](#the-papers-own-figures): they come from other data.",
        "```text\npython -m benchmarks.papers DATA_FOLDER    # resumes where it stopped\n```",
        f"Measured on {results['machine']}. Figures are percentages on the test split: the mean ± the standard "
        f"deviation of {len(results['seeds'])} seeds. Learning rates, SVM costs, task weights, thresholds and the "
        "CRF's strength were chosen on validation. A claim gets **yes** where every seed shows a gain, **no** where "
        "none does, and **unclear** otherwise; the mean gain, in points, follows in brackets.",
        "**The backbones are frozen and the heads are narrow**, so that the tables fit a CPU. The heads read cached "
        "vectors: the output of VGG-16's pretrained fc6, or SigLIP 2's pooled one. Their layers have 512 units, and "
        "Arch-D's ingredient layer 128, where Chen and Ngo have 4,096 and 1,024 and tune the convolutions too. So the "
        "tasks share much less here, and a claim that fails here may still hold for a tuned network. The papers' "
        'heads learn with AdamW. Rows named "dishlens" are the default heads as `dishlens train --from-backbone` '
        "makes them from that table's training photos alone; they are not the built-in model. Those rows "
        "are of release 0.1.0's heads, CRF and search, and SigLIP 2 is the backbone of `built-in-small` throughout.",
    ]


def _recognition(found: dict[str, Any]) -> list[str]:
    rows, keys = found["rows"], (*COLUMNS, "micro_f1_at_half", "macro_f1_at_half")
    header = ["Features", "Method", *COLUMNS.values(), "Micro-F1 at 0.5", "Macro-F1 at 0.5"]

    def beats(method: str, rivals: Sequence[str], key: str) -> Callable[[str], str]:
        def verdict(name: str) -> str:
            own, rival = find(rows, name, method)[key], max((find(rows, name, r)[key] for r in rivals), key=mean)
            return gain(own, rival * (len(own) // len(rival)))  # An SVM has no seed.

        return verdict

    def test(key: str) -> Callable[[str], str]:
        def verdict(name: str) -> str:
            difference, p = (found["randomisation"][name][key][part] for part in ("difference", "p_value"))
            shown = "< 0.001" if p < 0.001 else f"= {p:.3f}"
            return f"{'yes' if difference > 0 and p < 0.05 else 'no'} ({100 * difference:+z.1f}, p {shown})"

        return verdict

    def best_lambda(name: str) -> str:
        best = max(found["lambda"][name], key=lambda point: -1 / mean(point["top1"]) - 1 / mean(point["micro_f1"]))
        return "yes" if best["lambda"] == 0.2 else f"no ({best['lambda']:g} does)"

    def swing(key: str) -> str:
        means = [[mean(point[key]) for point in points] for points in found["lambda"].values()]
        return percent([max(max(own) - min(own) for own in means)])

    others = ["Arch-A1", "Arch-A2", "Arch-B", "Arch-C"]
    comparisons = [
        ("A network beats an SVM on deep features", SINGLE, ["SVM"]),
        ("Arch-D is the best multi-task design", ARCH_D, others),
        ("Parallel outputs (B) beat stacked ones (A1, A2)", "Arch-B", others[:2]),
    ]
    claims = {
        **{
            f"{claim}: {COLUMNS[key]}": beats(method, rivals, key)
            for claim, method, rivals in comparisons
            for key in ("top1", "micro_f1")
        },
        **{f"Arch-D beats single-task significantly: {COLUMNS[k]}": test(k) for k in found["randomisation"][VGG16]},
        "λ = 0.2 balances the two tasks best, on validation": best_lambda,
    }
    train, _, test_photos = found["photos"]
    return [
        "### Dishes and ingredients (Chen and Ngo, Tables 1 and 2)",
        f"`recipes5k`: {train:,} training and {test_photos:,} test photos of 101 dishes, with the {found['labels']} "
        "`official_labels` that training has. A test label that training lacks counts as a miss, and macro-F1 "
        "averages over the labels of the test photos. F1 is at one tuned threshold, and at the paper's 0.5. "
        "Single-task is two networks. The SVMs have an RBF kernel, and on VGG-16 they read FC7. Arch-A1 learns "
        "slowly, and gets 30 epochs where the others get 12. Arch-A2 starts from each dish's ingredient frequencies.",
        table(header, ([r["features"], r["method"], *(spread(r[key]) for key in keys)] for r in rows), names=2),
        "![Top-1, micro-F1 and macro-F1 of each method](plots/recognition.png)",
        _verdicts(claims),
        "Significance is the paired randomisation test with 100,000 draws, on each test photo's counts summed over "
        "the seeds. Two of these verdicts may owe something to our set-up: Arch-D's ingredient layer is the narrowest "
        "of any design, and only Arch-A2 starts from the dishes' ingredients.",
        f"Over the whole sweep of λ, top-1 moves by at most {swing('top1')} points, and micro-F1 by "
        f"{swing('micro_f1')}.",
        "![Top-1 and micro-F1 of Arch-D as λ varies](plots/lambda.png)",
    ]


def _crf(found: dict[str, Any]) -> list[str]:
    rows, copied, measures = found["rows"], found["copied"], ("micro_f1", "macro_f1")
    lines = [
        [r["features"], r["method"], used, *(spread(r[key + at + crf]) for at in ("", "_at_half") for key in measures)]
        for r in rows
        for used, crf in (("without", ""), ("with", "_crf"))
    ]

    def helps(method: str, key: str) -> Callable[[str], str]:
        return lambda name: gain(find(rows, name, method)[f"{key}_crf"], find(rows, name, method)[key])

    def beats_copy(kind: str) -> Callable[[str], str]:
        return lambda name: gain(find(rows, name, ARCH_D)["micro_f1"], find(copied, name, kind)["micro_f1"])

    claims = {
        "The CRF raises single-task's micro-F1 at 0.5": helps(SINGLE, "micro_f1_at_half"),
        "The CRF raises Arch-D's micro-F1 at 0.5": helps(ARCH_D, "micro_f1_at_half"),
        "At 0.5, the CRF gains more than tuning the threshold does": lambda name: gain(
            find(rows, name, ARCH_D)["micro_f1_at_half_crf"], find(rows, name, ARCH_D)["micro_f1"]
        ),
        "The CRF raises Arch-D's micro-F1 at tuned thresholds": helps(ARCH_D, "micro_f1"),
        "The CRF raises Arch-D's macro-F1 at tuned thresholds": helps(ARCH_D, "macro_f1"),
        "Arch-D beats copying the dish's typical recipe": beats_copy("dish"),
        "Arch-D beats copying the dish's best recipe, the paper's rule": beats_copy("hindsight"),
        "Arch-D beats copying the recipe for its ingredients": beats_copy("ingredients"),
    }
    ours = find(rows, SIGLIP, OURS)
    return [
        "### The CRF (Table 4)",
        f"The same networks, with their labels merged into {found['labels']} recipe-level ones. The CRF is fitted to "
        "the training recipes, where the paper uses a corpus of 65,284. For the papers' heads its strength is the "
        "best one above 0. dishlens switches it off where it costs micro-F1 on validation, and has lower thresholds "
        "for rare labels, which the other rows lack.",
        table(["Features", "Method", "CRF", "Micro-F1", "Macro-F1", "Micro-F1 at 0.5", "Macro-F1 at 0.5"], lines, 3),
        "The baselines answer with the ingredients of a training recipe, found from the single-task networks' answers. "
        "Where several recipes bear the dish's name, the paper scores the one with the highest F1. That "
        "needs the right "
        "answer, so it is an upper bound and not a method.",
        table(
            ["Features", "Copied recipe", "Micro-F1", "Macro-F1"],
            ([r["features"], COPIES[r["method"]], *(spread(r[key]) for key in measures)] for r in copied),
            names=2,
        ),
        _verdicts(claims),
        "Does the CRF raise dishlens's own micro-F1 at tuned thresholds? "
        f"{gain(ours['micro_f1_crf'], ours['micro_f1']).capitalize()}.",
    ]


def _unseen(found: dict[str, Any]) -> list[str]:
    rows, queries = found["rows"], found["queries"]

    def rate(name: str, method: str, search: str) -> list[float]:
        return find(rows, name, method, search)["hit_rate"]

    def beats(own: tuple[str, str], *rivals: tuple[str, str]) -> Callable[[str], str]:
        return lambda name: gain(rate(name, *own), max((rate(name, *rival) for rival in rivals), key=mean))

    def misses(search: str, among: Sequence[str]) -> str:
        best = max((r for r in rows if r["search"] in among), key=lambda r: mean(r["hit_rate"]))
        own, other = (1 - mean(values) for values in (rate(SIGLIP, OURS, search), best["hit_rate"]))
        return (
            f"the default search misses {percent([own])}% of the queries, {own / other:.2f} times as many as the best "
            f"of the paper's methods ({search_name(best)} on {best['features']}: {percent([other])}%)."
        )

    photo, ingredients = (ARCH_D, "photo"), (ARCH_D, "ingredients")
    claims = {
        "Arch-D's features match photos better than single-task's": beats(photo, (SINGLE, "photo")),
        "Arch-D's ingredients match recipes better than single-task's": beats(ingredients, (SINGLE, "ingredients")),
        "The CRF improves the ingredient match": beats(ingredients, (ARCH_D, "unrefined")),
        "The ingredient match beats the photo match": beats(ingredients, photo),
        "Fusion beats both": beats((ARCH_D, "fusion"), photo, ingredients),
    }
    shown = [find(rows, name, ARCH_D, search) for name in BACKBONES for search in ("photo", "ingredients", "fusion")]
    shown += [row for row in rows if row["method"] == OURS]
    header = [f"{name} {search}" for name in ("VGG", "SigLIP") for search in ("photo", "ingredients", "fusion")]
    by_dish = [[dish, str(n), *(f"{100 * row['dishes'][dish]:.0f}" for row in shown)] for dish, n in queries.items()]
    return [
        "### Recipes of unseen dishes (Tables 5 and 6)",
        f"{len(queries)} of `recipes5k`'s dishes are held out, and every model learns from the other dishes' "
        f"{found['training_photos']:,} training photos, with ingredients read from the recipes' lines. None gets the "
        "built-in heads or the starter cookbook. The first ten training recipes of each held-out dish are the targets, "
        f"and all its other photos are queries: {sum(queries.values())} in all, of which "
        f"{found['queries_that_copy_a_target']} are copies of a target's photo. The {found['recipes']:,} "
        "recipes that are "
        "searched also hold the other dishes' training recipes, `epicurious` and `recipe-archive`, less those whose "
        "title names a held-out dish. A query is a hit when one of its dish's targets is in the top ten. The CRF's "
        "couplings are fitted to the searched recipes.",
        "Two things flatter these figures. **SigLIP 2 was pretrained on the web, and has met these dishes and their "
        f"names.** And only {found['recipe_photos']:,} recipes have a photo, the targets among them, so the "
        "photo match "
        "and fusion face fewer rivals.",
        table(
            ["Features", "Search", "Top-10 hit rate"],
            ([r["features"], search_name(r), spread(r["hit_rate"])] for r in rows),
            names=2,
        ),
        f"Without the recipes' photos, {misses('default', ('ingredients', 'unrefined'))}",
        f"With them, {misses('default_with_photos', ('ingredients', 'unrefined', 'photo', 'fusion'))}",
        "![The top-10 hit rate of each search](plots/unseen-dishes.png)",
        _verdicts(claims),
        "By dish, for Arch-D with the CRF and for dishlens:",
        table(["Dish", "Queries", *header, "dishlens, text only", "dishlens, with photos"], by_dish),
    ]


def _thesis(found: dict[str, Any]) -> list[str]:
    rows, keys = found["rows"], [f"{measure}@{k}" for measure in ("p", "ndcg") for k in (1, 3, 5)]
    header = ["Features", "Method", *(key.replace("p@", "P@").replace("ndcg", "nDCG") for key in keys)]
    lines = [["None", "The commonest ingredients", *(percent([found["base_rates"][key]]) for key in keys)]]
    lines += [[r["features"], r["method"], *(spread(r[key]) for key in keys)] for r in rows]

    def beats(method: str, rival: str, key: str = "p@5") -> Callable[[str], str]:
        return lambda name: gain(find(rows, name, method)[key], find(rows, name, rival)[key])

    ours, both = "With instructions", "iXML with instructions"
    claims = {
        "Learning the instructions beats single-task: P@5": beats(ours, SINGLE),
        "It beats CNN-RNN: P@5": beats(ours, "CNN-RNN"),
        "It beats iXML: P@5": beats(ours, "iXML"),
        "It improves iXML: P@5": beats(both, "iXML"),
        "With instructions, adding iXML lowers P@1": beats(ours, both, "p@1"),
        "With instructions, adding iXML raises P@5": beats(both, ours),
    }
    train, _, test = found["photos"]
    return [
        "### Learning the instructions too (the thesis, Table 2)",
        f"`epicurious` stands in for the BBC Food set: {train:,} training and {test:,} test photos, with "
        f"{found['labels']} ingredients read from the lines. There is one layer of 512 units, where the thesis has "
        "1,024. The instruction target is the sentence vector of all-MiniLM-L6-v2, where the thesis averages FastText "
        "vectors. iXML's code has 128 units. CNN-RNN spells labels commonest first, and ranks them by their chance of "
        "being on a sampled path.",
        table(header, lines, names=2),
        _verdicts(claims),
    ]


def _published() -> list[str]:
    def printed(header: list[str], rows: Mapping[str, Sequence[float | None]]) -> str:
        return table(header, ([name, *("–" if v is None else f"{v:.2f}" for v in own)] for name, own in rows.items()))

    return [
        "### The papers' own figures",
        "Chen and Ngo report these on VIREO Food-172: 110,241 photos of 172 Chinese dishes, labelled with visible "
        "ingredients only, at a threshold of 0.5. They are not ours, and cannot be compared with the tables "
        "above. A dash "
        "marks a figure that our copy of the text lacks. It also lacks the thesis's table, whose claims are taken from "
        "its prose.",
        printed(["Tables 1 and 2", "Top-1", "Micro-F1", "Macro-F1"], published.RECOGNITION),
        printed(["Table 4", "Micro-F1", "Macro-F1"], published.CRF),
        printed(["Table 5", "Top-10 hit rate"], published.UNSEEN),
        "A holder of VIREO Food-172 can train the paper's full-width network, which on a GPU also tunes the "
        "convolutions. We have not run this on that set. `VIREO` is the folder with `ready_chinese_food/` and "
        "`SplitAndIngreLabel/`.",
        "```text\n"
        "dishlens train VIREO --preset chen-ngo --output arch-d    # --architecture a1, a2, b or c for the others\n"
        "dishlens train VIREO --preset chen-ngo --architecture single --task category --output dishes\n"
        "dishlens train VIREO --preset chen-ngo --architecture single --task ingredients --output ingredients\n"
        "dishlens evaluate VIREO --model arch-d --against dishes         # Table 1, and the randomisation test\n"
        "dishlens evaluate VIREO --model arch-d --against ingredients    # Tables 2 and 4\n"
        "```",
    ]
