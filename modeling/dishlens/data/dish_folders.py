"""A folder per dish, optionally under train, validation and test folders."""

from dishlens.data.folder import Folder
from dishlens.data.listing import Photo
from dishlens.data.split_folders import refuse_ambiguous
from dishlens.model.photos import PHOTO_SUFFIXES


def read_dish_folders(folder: Folder) -> None:
    refuse_ambiguous(str(folder.root), map(folder.telling_folders, folder.photos), folder.splits)
    others = []
    for name, file in folder.files.items():
        split, dish = folder.place(name)
        # A photo saved from the web often has no suffix.
        if file.suffix.lower() in PHOTO_SUFFIXES or (dish and not file.suffix):
            folder.listing.photos.append(Photo(f"{folder.listing.name}/{name}", split or "train", file, category=dish))
        else:
            others.append(name)
    folder.listing.note("files left out because their names do not end like a photo's", others)
