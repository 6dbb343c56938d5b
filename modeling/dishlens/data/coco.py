"""COCO's layout: photos, and JSON files of `images`, `annotations` and `categories`."""

import json
import math
import posixpath
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from dishlens.data.folder import Folder
from dishlens.data.listing import Photo, dish_name
from dishlens.data.text_files import read_text
from dishlens.errors import DishLensError
from dishlens.tables import split_name

_PARTS = ("images", "annotations", "categories")


def is_coco(file: Path) -> bool:
    try:
        content = file.read_bytes() if file.suffix.lower() == ".json" else b""
    except OSError:  # The reader of tables reports it.
        return False
    return all(re.search(rb'"%s"\s*:\s*\[' % part.encode(), content) for part in _PARTS)


def read_coco(folder: Folder, names: list[str]) -> None:
    for name in names:
        try:
            _read_file(folder, name, json.loads(read_text(folder.files[name])))
        except DishLensError:
            raise
        except KeyError as error:
            raise DishLensError(f"{folder.files[name]}: an entry lacks COCO's field {error}.") from None
        except (ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
            raise DishLensError(f"{folder.files[name]} is not valid COCO JSON: {error}.") from None
    folder.note_unused("no annotation file names them")


def _read_file(folder: Folder, name: str, document: dict[str, Any]) -> None:
    dishes = {str(category["id"]): dish_name(category["name"]) for category in document["categories"]}
    annotations = defaultdict(list)
    for annotation in document["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    # instances_val2017.json lists the photos of val2017/.
    word = next(filter(split_name, reversed(re.split(r"[-_. ]", folder.files[name].stem))), "")
    above = posixpath.dirname(name)
    places = [above, *(posixpath.join(posixpath.dirname(above), images, word) for images in ("", "images"))]
    places += [posixpath.join(above, images, word) for images in ("", "images")]
    for image in document["images"]:
        width, height = float(image["width"]), float(image["height"])
        photo = Photo(f"{name}, image {image['id']}", labels=[], boxes=[], aspect=width / height)
        assert photo.labels is not None and photo.boxes is not None
        for annotation in annotations.pop(str(image["id"]), ()):
            if not (dish := dishes.get(str(annotation["category_id"]))):
                raise ValueError(f"no category has the id {annotation['category_id']}")
            left, top, across, down = map(float, annotation["bbox"])
            if not math.isfinite(left + top + across + down + width + height):
                raise ValueError(f"image {image['id']} has the box {annotation['bbox']}")
            photo.labels.append(dish)
            photo.boxes.append([left / width, top / height, (left + across) / width, (top + down) / height])
        path = image["file_name"]
        beside = next((place for place in places if posixpath.join(place, path) in folder.files), above)
        found = folder.add(photo, path, beside)
        photo.split = split_name(word) or folder.place(found or name)[0] or folder.place(name)[0] or "train"
    folder.listing.note(f"annotations in {name} left out because no image has their image_id", list(annotations))
