"""`dishlens export`: a complete checkpoint, which transformers loads on its own."""

import shutil
from pathlib import Path

from ..cookbook import layout
from ..errors import DishLensError
from ..ownership import is_checkpoint, record
from ..runtime.checkpoint import COOKBOOK, RECORD, Checkpoint
from ..runtime.fetch import MODEL_FILES
from ..storage import is_occupied, locked, recover, staged, staged_file
from .card import CARD, write_card
from .folders import copy_index
from .onnx_export import ONNX, check_installed, write_onnx


def written_by_us() -> list[str]:
    """The files of a checkpoint that is too old to have a record of them."""
    from ..model.modeling import CODE_FILES

    code, cookbook = (
        (f"{name}.py" for name in (*CODE_FILES, "picturing")),
        (f"{COOKBOOK}/{name}" for name in layout.FILES),
    )
    return [*MODEL_FILES, RECORD, CARD, ONNX, "report.md", "curves.png", *code, *cookbook]


def check_output(output: Path, overwrite: bool) -> None:
    recover(output)
    if not is_occupied(output):
        return
    if not is_checkpoint(output):
        raise DishLensError(f"{output} exists and is not a dishlens checkpoint. Choose a new or empty folder.")
    if not overwrite:
        raise DishLensError(f"{output} already holds a model. Choose another folder, or replace it with --overwrite.")


def export(output: str | Path, model: str | Path | None = None, *, overwrite: bool = False, onnx: bool = False) -> None:
    """With `onnx` and no other `model`, a model that `output` already holds stays, and only gains the ONNX file."""
    output = Path(output).expanduser()
    if onnx:
        check_installed()
    with locked(output):
        recover(output)
        if onnx and is_checkpoint(output) and Path(model or output).expanduser().resolve() == output.resolve():
            with staged_file(output / ONNX, overwrite) as file:
                write_onnx(Checkpoint.load(output), file)
            record(output, ONNX)
            return
        check_output(output, overwrite)
        checkpoint = Checkpoint.load(model)
        assert checkpoint.folder is not None
        save(checkpoint, checkpoint.folder / COOKBOOK, output, overwrite=overwrite, onnx=onnx)


def save(checkpoint: Checkpoint, cookbook: Path | None, output: Path, *, overwrite: bool, onnx: bool = False) -> None:
    """Write the model with its training record and card, and the index in the folder `cookbook`, if there is one."""
    with locked(output):
        check_output(output, overwrite)
        with staged(output, written_by_us()) as folder:
            checkpoint.save(folder)
            if checkpoint.folder and (checkpoint.folder / RECORD).exists():
                shutil.copyfile(checkpoint.folder / RECORD, folder / RECORD)
            if cookbook and layout.is_index(cookbook):
                copy_index(cookbook, folder / COOKBOOK)
            write_card(folder)
            if onnx:
                write_onnx(checkpoint, folder / ONNX)
