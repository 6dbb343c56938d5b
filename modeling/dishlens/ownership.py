"""The one rule for every output: dishlens removes or replaces only what it wrote and the user has not changed."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from .cookbook.layout import FILES as INDEX_FILES
from .hashing import file_digest

WRITTEN = ".dishlens.json"  # In an output folder: the hash of each file, as dishlens wrote it.
DRY_RUN = ".dry-run.json"  # As in hub/space_settings.py, which may import nothing.
KEPT = "kept"


@dataclass
class Plan:
    """How to make room for a folder's new files. Paths are relative to that folder."""

    remove: list[str] = field(default_factory=list)
    move: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def is_checkpoint(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in ("config.json", "heads.py"))  # noqa: PTH113 (never raises)


def is_model_or_dry_run(folder: Path) -> bool:
    return is_checkpoint(folder) or os.path.isfile(folder / DRY_RUN)  # noqa: PTH113


def new_edition(name: str) -> str:
    """Where a document goes when the user's own stands in its place: `README.new.md`."""
    path = PurePosixPath(name)
    return str(path.with_name(f"{path.stem}.new{path.suffix}"))


def files_in(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


def plan_replacement(folder: Path, new: Path, own: Collection[str]) -> Plan:
    """Decide what becomes of the files in `folder` when those in `new` arrive, and write the record into `new`.

    The user's files stay where they are. One that is in the way moves to `kept/`, unless it is a document, whose new
    edition is then put beside it. `own` serves a folder without a record: the files that dishlens writes there.
    """
    written = {name: file_digest(file) for name, file in files_in(new).items() if name != WRITTEN}
    recorded = _read_record(folder)
    names = {*written, *(own if recorded is None else recorded)}
    names |= {mate for name in names for mate in _index_of(name)} | set(map(new_edition, filter(_is_document, names)))
    present = {name: file_digest(folder / name) for name in names if _is_plain_file(folder, name)}
    if recorded is None:
        # Nobody edits weights or an index by hand. The rest may hold the user's work, and cannot stay in use.
        ours = {name for name in own if name in INDEX_FILES or name.endswith("model.safetensors")} & present.keys()
        moving = {name for name in own if name in present and present[name] != written.get(name)} - ours
    else:
        ours, moving = {name for name in present if present[name] == recorded.get(name)}, set()
    ours -= {mate for name in present.keys() - ours for mate in _index_of(name)}

    plan = Plan()
    for name in sorted(filter(_is_document, written.keys() & present.keys() - ours - moving)):
        edition = new_edition(name)
        if written[name] in (present[name], None if edition in present else (recorded or {}).get(name)):
            (new / name).unlink()  # It has nothing new to say.
        else:
            (new / name).rename(new / edition)
            written[edition] = written[name]
            plan.notes.append(f"{folder / name} has your changes, and stays. The new one is {edition}.")

    arriving = files_in(new).keys() - {WRITTEN}
    for name in arriving:
        obstacle = _obstacle(folder, name)
        if obstacle and obstacle not in ours and present.get(obstacle) != written[name]:
            moving |= {obstacle, *(mate for mate in _index_of(obstacle) if mate in present)}
    for name in arriving & present.keys() - ours - moving:  # The user's file, and the same as the new one.
        (new / name).unlink()
        if recorded is not None or name not in own:
            del written[name]

    if moving:
        kept = next(name for n in count(1) if not os.path.lexists(folder / (name := f"{KEPT}-{n}")))
        plan.move = {name: f"{kept}/{name}" for name in sorted(moving)}
        whose = "that you changed or added" if recorded is not None else "that may hold changes of yours"
        shown = ", ".join(list(plan.move)[:5]) + (f" and {len(moving) - 5:,} more" if len(moving) > 5 else "")
        plan.notes.append(f"Files {whose} were in the way, and are now in {folder / kept}: {shown}.")
    plan.remove = [*sorted(ours - moving), WRITTEN]
    (new / WRITTEN).write_text(json.dumps(written, indent=0), encoding="utf-8")
    return plan


def record(folder: Path, name: str) -> None:
    """Note a file that dishlens has added to an output folder, so that it goes when the rest is replaced."""
    if (recorded := _read_record(folder)) is not None:
        recorded[name] = file_digest(folder / name)
        (folder / WRITTEN).write_text(json.dumps(recorded, indent=0), encoding="utf-8")


def _read_record(folder: Path) -> dict[str, str] | None:
    """None where there is none. A damaged one vouches for no file."""
    try:
        return dict(json.loads((folder / WRITTEN).read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        return {}


def _is_document(name: str) -> bool:
    return name.endswith((".md", "LICENSE"))


def _index_of(name: str) -> set[str]:
    """The files of the index that this one is part of. They are of use only together."""
    path = PurePosixPath(name)
    return {str(path.with_name(mate)) for mate in (*INDEX_FILES, WRITTEN) if path.name in INDEX_FILES} - {WRITTEN}


def _is_plain_file(folder: Path, name: str) -> bool:
    """Whether it is a file inside `folder`, reached without a link."""
    path = folder / name
    return path.is_file() and path.resolve() == path and path.is_relative_to(folder)


def _obstacle(folder: Path, name: str) -> str | None:
    """What stands where the file is to go, or where one of its folders is."""
    for parent in reversed(PurePosixPath(name).parents[:-1]):
        if (folder / parent).is_symlink() or (folder / parent).is_file():
            return str(parent)
    return name if os.path.lexists(folder / name) else None
