"""Errors as sentences for a visitor."""

from pydantic import ValidationError

from ..errors import DishLensError
from ..model.photos import PhotoError

BAD_INPUT = (DishLensError, PhotoError, ValidationError)  # Gradio hides the text of any other error.


def sentence(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{' '.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, PhotoError):
        if isinstance(error.__cause__, PhotoError):  # `DishLens` has put the server's path in front of the cause.
            return sentence(error.__cause__)
        return f"The photo cannot be read: {error}."
    return str(error)[:1].upper() + str(error)[1:]
