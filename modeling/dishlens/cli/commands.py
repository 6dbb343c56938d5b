"""What each command does with its arguments. Imports wait until then, so that `--help` answers at once."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import DishLensError

if TYPE_CHECKING:
    from PIL.Image import Image

    from ..lens import DishLens


def printable(text: str) -> str:
    """Text in which a file name or a recipe cannot steer the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text).encode(encoding, "backslashreplace").decode(encoding)


def _lens(model: str | None, cookbook: list[str] | None, device: str | None, fast: bool) -> "DishLens":
    from ..lens import DishLens

    lens = DishLens.from_pretrained(model, cookbook, device=device, fast=fast)
    if len(lens.cookbook) < 5000:
        lens.tower.spare_torch_threads()  # What is left to PyTorch is then too small to share.
    return lens


def demo(model: str | None, cookbook: list[str] | None, device: str | None, fast: bool, **options: Any) -> None:
    from ..demo import serve, zero_gpu
    from ..hub.examples import cached_open_examples

    if options.pop("fetch_examples"):
        if options["examples"]:
            raise DishLensError("expected either --examples or --fetch-examples, found both")
        options["examples"] = cached_open_examples()
    serve(_lens(model, cookbook, "cpu" if zero_gpu.ACTIVE else device, fast), **options)


def predict(
    photos: list[str],
    model: str | None,
    cookbook: list[str] | None,
    as_json: bool,
    as_csv: bool,
    device: str | None,
    fast: bool,
    **options: Any,
) -> int:
    from tqdm import tqdm

    from .csv_output import CsvWriter
    from .printing import readable

    if as_csv and (as_json or options["full"]):
        raise DishLensError("--csv goes with neither --json nor --full: a row has no room for whole recipes")
    table = CsvWriter(sys.stdout.buffer) if as_csv else None
    paths, failed = list(_photo_paths(photos)), False
    results = _lens(model, cookbook, device, fast).stream(paths, **options)
    bar = tqdm(results, total=len(paths), unit=" photos", disable=None if len(paths) > 1 else True, delay=1)
    for path, (_, result) in zip(paths, bar, strict=True):
        failed |= isinstance(result, Exception)
        if table:
            with tqdm.external_write_mode():
                table.write(path, result)
        elif as_json:
            line = {"image": path, "error": str(result)} if isinstance(result, Exception) else result.to_dict()
            tqdm.write(json.dumps(line))
        elif isinstance(result, Exception):
            tqdm.write(printable(f"{path}: {result}"), file=sys.stderr)
        else:
            tqdm.write(printable(readable(result)))
    return int(failed)


def _photo_paths(given: list[str]) -> Iterator[str]:
    from ..model.photos import PHOTO_SUFFIXES
    from ..tables import visible_files

    for name in given:
        if not Path(name).is_dir():
            yield name
        elif found := [str(path) for path in visible_files(Path(name)) if path.suffix.lower() in PHOTO_SUFFIXES]:
            yield from found
        else:
            raise DishLensError(f"expected photos in {name}, found none")


def explain(
    photo: str, output: str, items: bool, model: str | None, device: str | None, fast: bool, **options: Any
) -> None:
    from ..model.photos import PhotoError
    from ..storage import staged_file

    path, overwrite = Path(output).expanduser(), options.pop("overwrite")
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise DishLensError(f"expected --output to end in .png, .jpg or .webp, found {output}")
    if path.exists() and Path(photo).exists() and path.samefile(photo):
        raise DishLensError("--output names the photo itself, which the map would overwrite")
    if items and (unused := [f"--{name}" for name, value in options.items() if value]):
        raise DishLensError(f"--items draws no map, so it cannot use {' or '.join(unused)}")
    with staged_file(path, overwrite) as new:
        lens = _lens(model, None, device, fast)
        try:
            picture, caption = _items_picture(lens, photo) if items else _map_picture(lens, photo, **options)
        except PhotoError as error:
            raise DishLensError(f"{photo}: {str(error).removeprefix(f'{photo}: ')}") from error
        picture.save(new)
    print(printable(f"{output}: {caption}"))


def _items_picture(lens: "DishLens", photo: str) -> tuple["Image", str]:
    from ..explain.boxes import draw_items

    analysis = lens(photo, top_recipes=0)
    if not analysis.items:
        raise DishLensError(
            f"{photo} does not look like food" if lens.spec.num_categories else "this model names no dishes"
        )
    return draw_items(photo, analysis.items), ", ".join(
        f"{at}. {one.label}" for at, one in enumerate(analysis.items, 1)
    )


def _map_picture(lens: "DishLens", photo: str, target: str | None, **options: Any) -> tuple["Image", str]:
    from tqdm import tqdm

    with tqdm(desc="Hiding regions", disable=None, delay=1, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        why = lens.explain(photo, target, progress=progress, **options)
    note = f" No {why.label} can be seen: it is inferred from the dish." if why.inferred else ""
    return why.image, f"green speaks for {why.label}, and red against.{note}"


def train(data: list[str], output: str, push_to_hub: str | None, public: bool, **options: Any) -> None:
    from ..evaluation.summary import coverage, rows
    from ..markup import counted
    from ..training.run import train as run

    if push_to_hub and os.environ.get("RANK", "0") == "0":
        from ..hub.publish import check_access

        check_access(push_to_hub, public)
    if (record := run(data, output, **options)) is None:
        return
    figures = record["validation"] or {}
    lines = [f"{row.name} on validation: {row.value}% ({row.basis})" for row in rows(figures) if row.is_headline]
    lines += filter(None, [coverage(figures, record["settings"]["keep_dishes"])])
    if not figures:
        lines.append("There were too few photos to set any aside, so nothing was measured.")
    lines.append(f"The audit found {counted(suspects := record['suspect_photos'], 'suspect photo')}.")
    if suspects:
        lines[-1] += f" The report shows the worst. To list them: {shlex.join(['dishlens', 'audit', *data])}"
    print(printable("\n".join(lines)))
    print(printable(f"Saved {output}, with report.md. Try it: dishlens demo --model {shlex.quote(output)}"))
    if push_to_hub:
        publish(push_to_hub, model=output, public=public)


def audit(data: list[str], as_json: bool, **options: Any) -> None:
    from ..training.audit import audit as run

    for suspect in run(data, **options):
        print(json.dumps(suspect.to_dict()) if as_json else printable(" ".join(str(suspect).splitlines())))


def evaluate(data: list[str], as_json: bool, **options: Any) -> None:
    from ..evaluation.evaluate import evaluate as run
    from ..evaluation.summary import as_text

    result = run(data, **options)
    print(json.dumps(result) if as_json else printable(as_text(result)))


def index(sources: list[str], output: str, **options: Any) -> None:
    from ..cookbook.indexing import index as run

    print(printable(run(sources, output, **options).summary()))


def export(output: str, model: str | None, **options: Any) -> None:
    from ..hub.export import export as run

    run(output, model, **options)
    print(printable(f"Saved {output}."))


def publish(repo: str, **options: Any) -> None:
    from ..hub.publish import publish as run

    for name, address in run(repo, **options).items():
        print(printable(f"{name}: {address}"))
