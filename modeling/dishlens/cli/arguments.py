"""The commands and their options."""

import argparse
from typing import Any

from .. import __version__
from ..cookbook import METHODS
from ..model.spec import ARCHITECTURES
from ..training.settings import PRECISIONS, PRESETS, SENTENCE_ENCODER, TASKS

MODEL_HELP = "a folder, a Hub id, built-in (the default) or built-in-small, which is three times as fast"
_COOKBOOKS: dict[str, Any] = {"action": "append", "metavar": "C"}


class _Columns(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, value: Any, option: str | None = None) -> None:
        field, equals, column = value.partition("=")
        if not equals:
            parser.error(f"expected --column FIELD=NAME, such as category=dish, found {value!r}")
        namespace.columns = {**(namespace.columns or {}), field.strip(): column.strip()}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="dishlens", description="From a photo of a dish to its name, ingredients and recipes."
    )
    top.add_argument("--version", action="version", version=f"dishlens {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add, text in (
        (_demo, "open the page"),
        (_predict, "name the dish, its ingredients and recipes"),
        (_explain, "draw a LIME map, or the foods on the plate"),
        (_train, "fine-tune on your own photos"),
        (_audit, "list the photos that are probably misfiled, not food, or copies"),
        (_evaluate, "measure a model on labelled photos"),
        (_index, "make your own recipes searchable"),
        (_export, "write a checkpoint that transformers loads on its own"),
        (_publish, "upload a model, a cookbook and a Space"),
    ):
        add(commands.add_parser(add.__name__[1:], help=text, description=f"{text[0].upper()}{text[1:]}."))
    return top


def _shared(command: argparse.ArgumentParser, *names: str) -> None:
    options: dict[str, dict[str, Any]] = {
        "model": {"metavar": "M", "help": MODEL_HELP},
        "cookbook": {
            **_COOKBOOKS,
            "help": "an index here or on the Hub, starter, or own; repeatable (default: the model's)",
        },
        "examples": {"metavar": "DIR", "help": "photos for visitors to click"},
        "column": {
            "action": _Columns,
            "dest": "columns",
            "metavar": "FIELD=NAME",
            "help": "which column holds a field",
        },
        "device": {"help": "cpu, cuda, cuda:N or mps (default: a GPU if there is one)"},
        "no-fast": {"action": "store_false", "dest": "fast", "help": "run the towers in full-precision PyTorch"},
        "box": {"metavar": "X0,Y0,X1,Y1", "help": "only this part of the photo, with corners from 0 to 1"},
        "json": {"action": "store_true", "dest": "as_json", "help": "print JSON, a line for each result"},
        "overwrite": {"action": "store_true", "help": "replace an earlier output; your own files and changes are kept"},
        "public": {"action": "store_true", "help": "make new repositories public (default: private)"},
    }
    for name in names:
        command.add_argument(f"--{name}", **options[name])


def _demo(command: argparse.ArgumentParser) -> None:
    _shared(command, "model", "cookbook", "examples", "device", "no-fast")
    command.add_argument("--fetch-examples", action="store_true", help="download openly licensed photos to click")
    command.add_argument("--port", type=int, metavar="N", help="default: 7860, or the next free one")
    command.add_argument("--host", help="the address to listen on (default: this machine only)")
    command.add_argument("--open", action="store_true", dest="open_browser", help="open the page in a browser")


def _predict(command: argparse.ArgumentParser) -> None:
    command.add_argument("photos", nargs="+", metavar="PHOTO_OR_DIR")
    _shared(command, "model", "cookbook", "box", "json", "device", "no-fast")
    command.add_argument("--csv", action="store_true", dest="as_csv", help="print a table, a row for each photo")
    command.add_argument("--assume-food", action="store_true", help="answer even if the photo does not look like food")
    listed: dict[str, Any] = {"action": "append", "default": [], "metavar": "INGREDIENT"}
    corrections = command.add_argument_group("corrections")
    corrections.add_argument("--dish", metavar="NAME", help="this is the dish, by any of its names")
    corrections.add_argument("--present", **listed, help="this is in the dish")
    corrections.add_argument("--absent", **listed, help="this is not")
    recipes = command.add_argument_group("recipes")
    recipes.add_argument("--with", "--containing", dest="containing", **listed, help="only recipes that contain it")
    recipes.add_argument("--without", **listed, help="an ingredient, an allergen group, vegetarian or vegan")
    recipes.add_argument("--cuisine", help="only recipes of this cuisine")
    recipes.add_argument("--title", metavar="WORDS", help="only recipes with these words in the title")
    recipes.add_argument("--full", action="store_true", help="print the recipes themselves")
    recipes.add_argument("--max-calories", type=float, metavar="KCAL", help="only recipes with at most this a serving")
    recipes.add_argument("--method", choices=METHODS, default="default", help="the last three are the paper's")
    for name, count in (("categories", 5), ("ingredients", 15), ("recipes", 10)):
        command.add_argument(f"--top-{name}", type=int, default=count, metavar="N", help=f"default: {count}")


def _explain(command: argparse.ArgumentParser) -> None:
    command.add_argument("photo", metavar="PHOTO")
    command.add_argument("--output", required=True, metavar="map.png")
    command.add_argument("--target", metavar="LABEL", help="a dish or an ingredient (default: the likeliest dish)")
    command.add_argument("--items", action="store_true", help="draw each food's box and name, in place of a map")
    command.add_argument("--samples", type=int, metavar="N", help="more are slower and steadier (default: 80)")
    command.add_argument("--stock", action="store_true", help="lime's own design, with 1,000 samples")
    command.add_argument("--seed", type=int, default=0)
    _shared(command, "box", "model", "overwrite", "device", "no-fast")


def _train(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", nargs="+", metavar="DATA", help="a folder per dish, a table, parquet or a Hub id")
    command.add_argument("--output", required=True, metavar="DIR")
    command.add_argument("--cookbook", **_COOKBOOKS, help="recipes or an index to add; own leaves out the starter's")
    command.add_argument("--push-to-hub", metavar="REPO", help="upload the model afterwards")
    _shared(command, "public", "column", "overwrite", "device", "no-fast")

    start = command.add_argument_group("where to start")
    start.add_argument("--model", metavar="M", help=MODEL_HELP)
    start.add_argument("--keep-dishes", action="store_true", help="add your dishes to those that the model knows")
    start.add_argument("--from-backbone", action="store_true", help="start from names alone, with no trained heads")
    start.add_argument("--backbone", metavar="ID", help="start from another transformers or timm network")
    start.add_argument("--preset", choices=PRESETS, help="a paper's own backbone, sizes and schedule")

    heads = command.add_argument_group("the heads")
    heads.add_argument("--architecture", choices=ARCHITECTURES, help="default: d")
    heads.add_argument("--task", choices=TASKS, help="learn only this")
    heads.add_argument("--plain", action="store_true", default=None, help="the papers' heads, without label names")
    heads.add_argument("--width", type=int, metavar="N", help="of the hidden layers (default: 512)")
    heads.add_argument("--ixml", type=int, nargs="?", const=128, metavar="N", help="predict a code of N units (128)")
    heads.add_argument(
        "--instructions",
        nargs="?",
        const=SENTENCE_ENCODER,
        metavar="VECTORS",
        help="also learn to embed the instructions, by FastText's .vec or .bin file or a Hub sentence encoder",
    )

    loop = command.add_argument_group("the loop")
    loop.add_argument("--tune", metavar="frozen|N|all", help="how many of the backbone's last blocks learn")
    for name, text in (
        ("epochs", "at most"),
        ("batch-size", "over all processes"),
        ("accumulate", "batches to a step"),
        ("patience", "epochs without gain before stopping (default: 6)"),
        ("seed", "default: 0"),
    ):
        loop.add_argument(f"--{name}", type=int, metavar="N", help=text)
    for name, text in (
        ("learning-rate", "of the heads"),
        ("backbone-learning-rate", "where it is tuned"),
        ("ingredient-weight", "the paper's lambda (default: 0.2)"),
        ("instruction-weight", "default: 1"),
        ("caution", "higher leaves more photos to dishes known only by name (default: 1)"),
    ):
        loop.add_argument(f"--{name}", type=float, metavar="X", help=text)
    loop.add_argument("--precision", choices=PRECISIONS, help="default: mixed on a GPU")
    loop.add_argument("--tracker", metavar="NAME", help="one of Accelerate's, such as tensorboard")
    loop.add_argument("--save-every", type=float, default=30, metavar="SECONDS", help="for resuming (default: 30)")


def _audit(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", nargs="+", metavar="DATA", help="what train reads; nothing is moved or deleted")
    _shared(command, "model", "json", "column", "device", "no-fast")


def _evaluate(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", nargs="+", metavar="DATA")
    command.add_argument("--split", help="default: test, or every photo where there are no splits")
    command.add_argument("--against", metavar="M", help="a second model, or built-in, for the randomisation test")
    _shared(command, "model", "json", "column", "device", "no-fast")


def _index(command: argparse.ArgumentParser) -> None:
    command.add_argument("sources", nargs="+", metavar="RECIPES", help="files, folders, exports or Hub data sets")
    command.add_argument("--output", required=True, metavar="DIR", help="an index that is already there is added to")
    command.add_argument("--ingredients", metavar="CSV", help="your own ingredients and aliases")
    command.add_argument("--prune", action="store_true", help="remove the recipes that are gone from these sources")
    command.add_argument("--fetch-photos", action="store_true", help="download the photos that recipes link to")
    _shared(command, "model", "column", "overwrite", "device", "no-fast")


def _export(command: argparse.ArgumentParser) -> None:
    command.add_argument("output", metavar="DIR")
    command.add_argument("--onnx", action="store_true", help="add DIR/model.onnx, also to a model that is in DIR")
    _shared(command, "model", "overwrite")


def _publish(command: argparse.ArgumentParser) -> None:
    command.add_argument("repo", metavar="REPO", help="the model's repository, as owner/name")
    command.add_argument("--cookbook", **_COOKBOOKS, help="an index, starter or own, to upload and serve; repeatable")
    command.add_argument("--space", metavar="SPACE", help="also make a Space that serves the model")
    command.add_argument("--cookbook-only", action="store_true", help="upload just the cookbook, as the data set REPO")
    command.add_argument(
        "--space-token", metavar="VARIABLE", help="the environment variable with a read token for a private model"
    )
    command.add_argument("--dry-run", metavar="DIR", help="write the folders there, and upload nothing")
    _shared(command, "model", "examples", "public")
