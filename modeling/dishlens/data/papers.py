"""The layouts of the papers' data sets: VIREO Food-172 and UEC Food-100."""

import re
from collections import defaultdict
from pathlib import Path

from dishlens.data.folder import Folder
from dishlens.data.listing import Photo, dish_name
from dishlens.data.text_files import read_lines
from dishlens.errors import DishLensError

_VIREO_SPLITS = {"train": "TR.txt", "validation": "VAL.txt", "test": "TE.txt"}


def find_vireo(folder: Folder) -> Path | None:
    """The folder that holds VIREO's label files."""
    return next(
        (file.parent for file in folder.files.values() if file.name in ("FoodList.txt", "IngreLabel.txt")), None
    )


def find_uec(folder: Folder) -> Path | None:
    """The folder that holds UEC's numbered folders."""
    return next((file.parent.parent for file in folder.files.values() if file.name == "bb_info.txt"), None)


def read_vireo(folder: Folder, labels: Path) -> None:
    dishes = {str(number): dish_name(line) for number, line in read_lines(labels / "FoodList.txt")}
    ingredients = _vireo_ingredients(labels)
    for split, list_name in _VIREO_SPLITS.items():
        for number, line in read_lines(labels / list_name):
            key = _vireo_key(line)
            if (dish := dishes.get(key.partition("/")[0])) is None:
                raise DishLensError(
                    f"{labels / list_name}, line {number}: expected a path such as /1/8_5.jpg whose folder is a line "
                    f"of FoodList.txt, found '{line}'."
                )
            names = ingredients.get(key)
            photo = Photo(
                f"{list_name}, line {number}", split, id=key, category=dish, ingredients=names, ingredient_labels=names
            )
            folder.add(photo, key, "ready_chinese_food")
    folder.note_unused("none of TR.txt, VAL.txt and TE.txt names them")


def _vireo_key(path: str) -> str:
    return path.replace("\\", "/").lstrip("/")


def _vireo_ingredients(labels: Path) -> dict[str, list[str] | None]:
    names = [line for _, line in read_lines(labels / "IngredientList.txt")]
    ingredients = {}
    for number, line in read_lines(labels / "IngreLabel.txt"):
        path, *values = line.rsplit(maxsplit=len(names))
        if len(values) != len(names) or not set(values) <= {"1", "-1"} or re.search(r"\s-?1$", path):
            raise DishLensError(
                f"{labels / 'IngreLabel.txt'}, line {number}: expected a path and {len(names)} values of 1 or -1, "
                f"one for each line of IngredientList.txt, found '{line[:40]}...' with {len(line.split()) - 1}."
            )
        ingredients[_vireo_key(path)] = [name for name, on in zip(names, values, strict=True) if on == "1"] or None
    return ingredients


def read_uec(folder: Folder, root: Path) -> None:
    dishes = {line.split()[0]: dish_name(" ".join(line.split()[1:])) for _, line in read_lines(root / "category.txt")}
    boxes: dict[tuple[Path, str], list[list[int]]] = defaultdict(list)
    for file in folder.files.values():
        if file.name == "bb_info.txt" and file.parent.parent == root:
            if file.parent.name not in dishes:
                raise DishLensError(f"{root / 'category.txt'} has no line for the folder {file.parent.name}.")
            for number, line in read_lines(file):
                if re.fullmatch(r"\S+(\s+-?\d+){4}", line):
                    image, *corners = line.split()
                    boxes[file.parent, image].append(list(map(int, corners)))
                elif not line.startswith("img"):
                    raise DishLensError(f"{file}, line {number}: expected 'img x1 y1 x2 y2', found '{line}'.")
    for (place, image), found in boxes.items():
        for box in found:
            photo = Photo(f"{place.name}/bb_info.txt", id=image, box=box, category=dishes[place.name], original=image)
            folder.add(photo, (place / f"{image}.jpg").relative_to(folder.root).as_posix())
    folder.note_unused("their folder's bb_info.txt has no box for them")
