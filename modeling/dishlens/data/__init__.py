"""Labelled photos from any supported source, in one `datasets` schema."""

from dishlens.data.checking import open_photo
from dishlens.data.copies import near_copies
from dishlens.data.loading import load_photos
from dishlens.data.photo_data import PhotoData, require_labels

__all__ = ["PhotoData", "load_photos", "near_copies", "open_photo", "require_labels"]
