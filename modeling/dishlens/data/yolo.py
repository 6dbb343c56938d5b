"""YOLO's layout: a list of class names, and for each photo a text file with a line for each box."""

import posixpath
from pathlib import Path
from typing import Any

import yaml

from dishlens.data.folder import Folder
from dishlens.data.listing import Photo, dish_name
from dishlens.data.text_files import read_lines, read_text
from dishlens.errors import DishLensError
from dishlens.tables import split_name

_SLACK = 0.5  # Tools let a box overhang the photo. Pixels lie far beyond.


def find_yolo(folder: Folder) -> dict[str, str]:
    """Each photo's label file, or nothing where the folder is not YOLO's."""
    texts = {name.lower(): name for name in folder.files if name.lower().endswith(".txt")}
    found = {}
    for photo in folder.photos if texts else ():
        beside = f"/{posixpath.splitext(photo)[0].lower()}.txt"
        for place in ("/labels/".join(beside.rsplit("/images/", 1)), beside):
            if place[1:] in texts:
                found[photo] = texts[place[1:]]
                break
    # A text file beside a photo may as well be its caption.
    in_labels = any("/labels/" in f"/{name.lower()}" for name in found.values())
    return found if found and (in_labels or _class_files(folder)) else {}


def read_yolo(folder: Folder, label_files: dict[str, str]) -> None:
    dishes, settings, home = _classes(folder)
    listed = _listed_splits(folder, settings, home)
    for name, label_file in label_files.items():
        boxed = [
            _box(folder.files[label_file], *line, dishes, settings) for line in read_lines(folder.files[label_file])
        ]
        split = listed.get(name) or folder.place(name)[0] or "train"
        folder.add(Photo(name, split, labels=[dish for dish, _ in boxed], boxes=[box for _, box in boxed]), name)
    folder.note_unused("they have no label file")
    used = set(label_files.values())
    spare = [name for name in folder.files if "/labels/" in f"/{name}" and name not in used]
    folder.listing.note("label files left out because they have no photo", spare)


def _class_files(folder: Folder) -> list[str]:
    """The settings files that name the classes, or else the plain lists."""
    settings = [name for name in folder.files if name.lower().endswith((".yaml", ".yml"))]
    return [name for name in settings if "names" in _settings(folder.files[name])] or [
        name for name, file in folder.files.items() if file.name.lower() == "classes.txt" or file.suffix == ".names"
    ]


def _settings(file: Path) -> dict[str, Any]:
    try:
        settings = yaml.load(read_text(file), yaml.BaseLoader)  # Values stay text, also "no" and "01".
    except yaml.YAMLError as error:
        raise DishLensError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    return settings if isinstance(settings, dict) else {}


def _classes(folder: Folder) -> tuple[dict[str, str | None], dict[str, Any], str]:
    """The dish of each class number, the settings that came with them, and the sub-folder where those lie."""
    found = []
    for name in (files := _class_files(folder)):
        file = folder.files[name]
        settings = _settings(file) if file.suffix.lower() in (".yaml", ".yml") else {}
        names = settings["names"] if settings else [line for _, line in read_lines(file)]
        numbered = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(numbered, dict) or not all(isinstance(dish, str) for dish in numbered.values()):
            raise DishLensError(f"{file}: expected `names` to list the classes, as in names: [rice, soup].")
        found.append(({str(n): dish_name(dish) for n, dish in numbered.items()}, settings, posixpath.dirname(name)))
    if not found:
        raise DishLensError(
            f"{folder.root} has YOLO's label files, but nothing names their classes. Pass the folder that holds "
            "data.yaml, or add a classes.txt with one name a line."
        )
    if any(dishes != found[0][0] for dishes, *_ in found):
        raise DishLensError(f"{folder.root}: {' and '.join(files)} name different classes. Pass one set at a time.")
    return found[0]


def _listed_splits(folder: Folder, settings: dict[str, Any], home: str) -> dict[str, str]:
    """The split that the settings give each photo, by a list of paths or else by the first folder that holds it."""
    splits: dict[str, str] = {}
    for key in ("train", "val", "test"):
        entries = settings.get(key) or []
        for entry in map(str, entries if isinstance(entries, list) else [entries]):
            place = _inside(folder, entry, home)
            if place in folder.files:
                lines = read_lines(folder.files[place])
                photos = [_inside(folder, line, posixpath.dirname(place)) for _, line in lines]
            else:
                photos = [name for name in folder.photos if name.startswith(f"{place}/")]
            for name in photos:
                if place in folder.files or name not in splits:
                    splits[name] = split_name(key) or key
    return splits


def _inside(folder: Folder, path: str, home: str) -> str:
    """The longest ending of `path` that exists under `home`. The rest is often another machine's."""
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    endings = (posixpath.join(home, *parts[start:]) for start in range(len(parts)))
    return next((ending for ending in endings if ending in folder.files or ending in folder.sub_folders), "")


def _box(
    file: Path, number: int, line: str, dishes: dict[str, str | None], settings: dict[str, Any]
) -> tuple[str, list[float]]:
    """A line's dish and corners. A polygon or a tilted box gives the upright box around it."""
    try:
        kind, *values = map(float, line.split())
    except ValueError:
        kind, values = -1, []
    if "kpt_shape" in settings or len(values) == 5:  # Key points, or a confidence, follow the box.
        values = values[:4]
    if len(values) < 4 or len(values) % 2 or not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise DishLensError(
            f"{file}, line {number}: expected 'class x y width height', with the box from 0 to 1, found '{line[:60]}'."
        )
    if not (dish := dishes.get(f"{kind:g}")):
        raise DishLensError(f"{file}, line {number}: class {kind:g} is none of the {len(dishes)} that are named.")
    if len(values) > 4:
        return dish, [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
    x, y, width, height = values
    return dish, [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
