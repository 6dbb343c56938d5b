"""Finding a dish by any of its names."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from .model.labels import label_key


class DishNames:
    """A label wins over another dish's synonym. Plurals do not count, nor accents that one side has left out."""

    def __init__(self, labels: Iterable[str], other_names: Mapping[str, Sequence[str]] | None = None) -> None:
        labels = list(labels)
        synonyms = [(name, label) for label in labels for name in (other_names or {}).get(label, ())]
        self.names = dict(synonyms) | {label: label for label in labels}
        self._exact = {label_key(name): label for name, label in (*synonyms, *zip(labels, labels, strict=True))}
        self._alike: dict[str, list[str]] = {}
        for key in self._exact:
            self._alike.setdefault(_singular(unaccented(key)), []).append(key)

    def find(self, text: str) -> str | None:
        """The dish's label, or None if the text names none, or could name several."""
        key = label_key(text)
        if key in self._exact:
            return self._exact[key]
        alike = self._alike.get(_singular(unaccented(key)), ())
        found = {
            self._exact[own] for own in alike if own.isascii() or key.isascii() or _singular(own) == _singular(key)
        }
        return found.pop() if len(found) == 1 else None


def unaccented(key: str) -> str:
    return key if key.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", key)).replace("đ", "d")


def _singular(key: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:(?<=o|h|x)es|(?<!s)s)$", "", key)
