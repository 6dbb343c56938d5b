"""The foods of a photo, drawn on it."""

from collections.abc import Sequence
from itertools import cycle

from PIL import Image, ImageDraw, ImageFont

from ..analysis import Item
from ..model.photos import PhotoSource
from .picture import load_picture

COLOURS = ("#ffd43b", "#74c0fc", "#8ce99a", "#faa2c1", "#ffa94d", "#b197fc", "#63e6be", "#ffffff")
SMALLEST_SIDE = 640  # A smaller photo is enlarged, so that the names can be read.


def draw_items(source: PhotoSource, items: Sequence[Item]) -> Image.Image:
    """Each box with its number, name and score. Pillow's font is Latin, so a name in another script is left out."""
    photo = load_picture(source)
    scale = max(SMALLEST_SIDE / max(photo.size), 1)
    photo = photo.resize((round(photo.width * scale), round(photo.height * scale)))
    pen, size = ImageDraw.Draw(photo), max(photo.size) // 40
    font, captions = ImageFont.load_default(size), []
    for number, (item, colour) in enumerate(zip(items, cycle(COLOURS)), 1):
        x0, y0, x1, y1 = (edge * side for edge, side in zip(item.box, photo.size * 2, strict=True))
        pen.rectangle((x0, y0, x1, y1), outline=colour, width=max(size // 5, 2))
        name = f"{item.label} " if item.label.isascii() else ""
        captions.append((f" {number}. {name}{item.score:.0%} ", x0, y0, colour))
    taken: list[tuple[float, float, float, float]] = []
    for text, x, y, colour in captions:
        width, height = pen.textlength(text, font), 1.3 * size
        x = max(min(x, photo.width - width), 0)
        while any(x < right and left < x + width and y < low and top < y + height for left, top, right, low in taken):
            y += height
        taken.append((x, y, x + width, y + height))
        pen.rectangle(taken[-1], colour)
        pen.text((x, y), text, "black", font)
    return photo
