"""The small text files of a layout."""

from pathlib import Path

from dishlens.errors import DishLensError


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DishLensError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise DishLensError(f"Cannot read {file}, which this layout needs: {error.strerror}.") from error


def read_lines(file: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return [(number, line.strip()) for number, line in enumerate(read_text(file).split("\n"), 1) if line.strip()]
