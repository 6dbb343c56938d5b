"""LIME maps that sharpen, and stop when their visitor has moved on."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from pathlib import Path

from ..lens import DishLens
from .views import render
from .visit import Visit

SESSIONS = 1024  # Far more than can have a map running or waiting.


class _MovedOnError(Exception):
    pass


class Maps:
    """Gradio's `cancels` stops a thread only at its next map, seconds later. This stops it within a batch."""

    def __init__(self, lens: DishLens, closing: threading.Event) -> None:
        self.lens, self.closing = lens, closing
        self._wanted: OrderedDict[str | None, str] = OrderedDict()
        self._lock = threading.Lock()

    def want(self, session: str | None, visit: Visit) -> None:
        """Stop any other map of this session."""
        with self._lock:
            self._wanted[session] = visit.map_key
            self._wanted.move_to_end(session)
            if len(self._wanted) > SESSIONS:
                self._wanted.popitem(last=False)

    def draw(
        self, session: str | None, visit: Visit, photo: Path | bytes, progress: Callable[[int, int], object]
    ) -> Iterator[str]:
        """Each map as HTML. The last is given once more, marked as final."""

        def stop_if_unwanted() -> None:
            if self.closing.is_set() or self._wanted.get(session, visit.map_key) != visit.map_key:
                raise _MovedOnError

        def report(done: int, total: int) -> None:
            stop_if_unwanted()
            progress(done, total)

        with contextlib.suppress(_MovedOnError):
            stop_if_unwanted()
            for why in self.lens.explain_steps(photo, visit.target, box=visit.box, progress=report):
                picture = why.image
                yield render("map", why=why, picture=picture, key=visit.map_key, is_final=False)
            yield render("map", why=why, picture=picture, key=visit.map_key, is_final=True)
