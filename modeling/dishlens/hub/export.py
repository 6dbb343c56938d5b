"""`dishlens export`: a complete checkpoint, which transformers loads on its own."""

import shutil
from pathlib import Path

from ..cookbook import layout
from ..errors import DishLensError
from ..ownership import is_checkpoint
from ..runtime.checkpoint import COOKBOOK, RECORD, Checkpoint
from ..runtime.fetch import MODEL_FILES
from ..storage import is_occupied, locked, recover, staged
from .card import CARD, write_card
from .folders import copy_index


def written_by_us() -> list[str]:
    """The files of a checkpoint that is too old to have a record of them."""
    from ..model.modeling import CODE_FILES

    code, cookbook = (
        (f"{name}.py" for name in (*CODE_FILES, "picturing")),
        (f"{COOKBOOK}/{name}" for name in layout.FILES),
    )
    return [*MODEL_FILES, RECORD, CARD, "report.md", "curves.png", *code, *cookbook]


def check_output(output: Path, overwrite: bool) -> None:
    recover(output)
    if not is_occupied(output):
        return
    if not is_checkpoint(output):
        raise DishLensError(f"{output} exists and is not a dishlens checkpoint. Choose a new or empty folder.")
    if not overwrite:
        raise DishLensError(f"{output} already holds a model. Choose another folder, or replace it with --overwrite.")


def export(output: str | Path, model: str | Path | None = None, *, overwrite: bool = False) -> None:
    output = Path(output).expanduser()
    with locked(output):
        check_output(output, overwrite)
        checkpoint = Checkpoint.load(model)
        assert checkpoint.folder is not None
        with staged(output, written_by_us()) as folder:
            checkpoint.save(folder)
            if (checkpoint.folder / RECORD).exists():
                shutil.copyfile(checkpoint.folder / RECORD, folder / RECORD)
            if layout.is_index(checkpoint.folder / COOKBOOK):
                copy_index(checkpoint.folder / COOKBOOK, folder / COOKBOOK)
            write_card(folder)
