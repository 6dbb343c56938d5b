"""`dishlens publish`: a model, a cookbook and a Space that serves them."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..cookbook.book import Cookbook
from ..cookbook.fit import check_fit
from ..cookbook.joining import Source, as_sources, is_own, is_starter, open_cookbook, starter_folder
from ..errors import DishLensError
from ..markup import counted
from ..ownership import files_in
from ..runtime.checkpoint import COOKBOOK, Checkpoint
from ..runtime.keys import digest, file_digest
from ..runtime.tower import Runtime
from ..storage import is_occupied, recover, staged
from . import folders
from .card import CARD
from .examples import own_examples
from .remote import KINDS, Repository, log_in
from .space_settings import DRY_RUN

log = logging.getLogger(__name__)


def check_access(repo: str, public: bool | None = None) -> None:
    """Raise now whatever would stop a model from being published as `repo`. Nothing is created."""
    Repository("model", repo).check(log_in(), public)


def publish(
    repo: str,
    *,
    model: str | Path | Checkpoint | None = None,
    cookbook: Source | Sequence[Source] | None = None,
    space: str | None = None,
    examples: str | Path | None = None,
    public: bool = False,
    dry_run: str | Path | None = None,
    cookbook_only: bool = False,
    space_token: str | None = None,
) -> dict[str, str]:
    """Upload, and return the address of the `model`, `cookbook` and `space`; after a dry run, their folders.

    A `cookbook` folder becomes the data set `{repo}-cookbook`, or `repo` itself with `cookbook_only`. One that is on
    the Hub already is served from there. `space_token` names the environment variable that holds a token for the Space.
    Several cookbooks are joined, and uploaded as one.
    """
    sources = as_sources(cookbook)
    is_made = len(sources) > 1 or any(is_starter(one) or is_own(one) for one in sources)  # Here, by the model.
    cookbook = sources[0] if sources else None
    is_local = is_made or (cookbook is not None and Path(cookbook).expanduser().exists())
    if cookbook_only and (not is_local or (model and not is_made) or space):
        raise DishLensError("--cookbook-only needs --cookbook with a folder, and takes neither --model nor --space")
    if not space and (examples or space_token or (cookbook and not is_local)):
        unused = "--examples" if examples else "--space-token" if space_token else f"{cookbook}, which is no folder,"
        raise DishLensError(f"{unused} is of use only to a Space: add --space owner/name")
    if space_token and not os.environ.get(space_token):  # Not echoed, since it may be the token itself.
        raise DishLensError("expected --space-token to name an environment variable that is set and holds a token")
    names = {
        "model": None if cookbook_only else repo,
        "cookbook": (repo if cookbook_only else f"{repo}-cookbook") if is_local else None,
        "space": space,
    }
    targets = {kind: Repository(kind, name) for kind, name in names.items() if name is not None}
    if dry_run is None:
        account = log_in()
        for target in targets.values():
            target.check(account, public)

    photos = None if examples is None else own_examples(Path(examples).expanduser())
    checkpoint = None if cookbook_only else _loaded(model)
    if is_made:
        book: Cookbook | None = open_cookbook(sources, checkpoint or _loaded(model), Runtime())
    else:
        book = None if cookbook is None else Cookbook.load(cookbook)
    served = targets.get("cookbook") or (Repository("cookbook", str(cookbook)) if cookbook else None)
    if served and not is_local and dry_run is None:
        served.look()
    if checkpoint and space:
        _check_servable(checkpoint, book)

    with _workspace(dry_run, targets) as work:
        if checkpoint:
            folders.write_model(checkpoint, work / "model", repo)
        if book is not None and "cookbook" in targets:
            folders.write_cookbook(book, work / "cookbook", targets["cookbook"].name)
        if space:
            # New weights or recipes change this, and so make a commit, which restarts the Space.
            contents = digest([file_digest(file) for file in files_in(work).values()])
            settings = {"model": repo, "cookbook": served.name if served else None, "contents": contents}
            folders.write_space(work / "space", space, settings, photos)
        for kind, target in targets.items():
            log.info("%s", _listing(target, work / kind, public))
        for note in _notes(checkpoint, book, served, bool(space)):
            log.info("%s", note)
        if dry_run is not None:
            log.info("This is a dry run: nothing was uploaded.")
            return {kind: str(Path(dry_run).expanduser() / kind) for kind in targets}
        for target in targets.values():
            target.create(public)
        if space_token:
            targets["space"].set_token(os.environ[space_token])
        for kind, target in targets.items():
            target.upload(work / kind)
    if space and not space_token and (private := [r.name for r in (targets["model"], served) if r and r.private]):
        log.warning(
            "The Space starts only once it can read %s. Add a secret named HF_TOKEN, holding a read-only token, at "
            "%s/settings, or run this again with --space-token. Your own token was not stored.",
            " and ".join(private),
            targets["space"].address,
        )
    return {kind: target.address for kind, target in targets.items()}


def _loaded(model: str | Path | Checkpoint | None) -> Checkpoint:
    return model if isinstance(model, Checkpoint) else Checkpoint.load(model)


def _check_servable(checkpoint: Checkpoint, book: Cookbook | None) -> None:
    """Fail here with what would otherwise stop the Space after its build."""
    text = checkpoint.text
    if book is not None:
        check_fit(book, checkpoint)
    elif text and "/" not in text.name and text.key != Cookbook(starter_folder(checkpoint)).manifest["text_key"]:
        raise DishLensError(
            f"a Space cannot embed the starter cookbook with the local text tower {text.name}: "
            "give --cookbook an index that was made with this model"
        )


@contextmanager
def _workspace(dry_run: str | Path | None, targets: dict[str, Repository]) -> Iterator[Path]:
    if dry_run is None:
        with TemporaryDirectory(prefix="dishlens-") as scratch:
            yield Path(scratch)
        return
    output = Path(dry_run).expanduser()
    recover(output)
    if is_occupied(output) and not (output / DRY_RUN).is_file():
        raise DishLensError(f"{output} exists and is not an earlier dry run. Choose a new or empty folder.")
    with staged(output, [DRY_RUN, "model/model.safetensors", *(f"{kind}/{CARD}" for kind in KINDS)]) as folder:
        yield folder
        (folder / DRY_RUN).write_text(json.dumps({kind: t.name for kind, t in targets.items()}), encoding="utf-8")


def _listing(target: Repository, folder: Path, public: bool) -> str:
    sizes: Counter[str] = Counter()
    for name, file in files_in(folder).items():
        is_package = name.startswith(folders.SPACE_PACKAGE)
        sizes[f"{folders.SPACE_PACKAGE}/ (the package)" if is_package else name] += file.stat().st_size
    state = ("public" if public else "private") + (", replacing its earlier version" if target.is_ours else "")
    lines = (f"  {max(size / 1e3, 1):>9,.0f} kB  {name}" for name, size in sizes.items())
    return "\n".join([f"The {target.kind} {target.name} ({state}):", *lines])


def _notes(
    checkpoint: Checkpoint | None, book: Cookbook | None, served: Repository | None, space: bool
) -> Iterator[str]:
    if book is not None and served:
        holds = f"{counted(len(book), 'recipe')} and {counted(len(book.photo_rows), 'photo')}"
        origin = ", including some from the training data" if book.manifest.get("from_training") else ""
        yield f"The {'Space serves the ' if space else ''}cookbook {served.name}: {holds}{origin}."
    elif space:
        yield "The Space serves the starter cookbook."
    if book is None and checkpoint and checkpoint.folder and (own := checkpoint.folder / COOKBOOK).is_dir():
        yield f"The model's own cookbook may hold training data, and is left out. To add it: --cookbook {own}"
