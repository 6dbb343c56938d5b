"""Starting and stopping the page."""

import importlib
import os
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import gradio as gr
from PIL import Image
from starlette.middleware import Middleware

from ..errors import DishLensError
from ..lens import DishLens
from . import limits, views, zero_gpu
from .blocks import build
from .guard import Guard
from .uploads import private_uploads


def serve(
    lens: DishLens,
    *,
    examples: str | Path | None = None,
    port: int | None = None,
    host: str | None = None,
    open_browser: bool = False,
    extra: Callable[[], object] | None = None,
) -> None:
    """Serve a `Page` until interrupted."""
    with Page(lens, examples=examples, port=port, host=host, extra=extra) as page:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # Leave in order, which deletes the uploads.
        print(f"dishlens is at {page.url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            webbrowser.open(page.url)
        while True:
            time.sleep(60)


def listening_address(host: str | None) -> str:
    return host or ("0.0.0.0" if os.environ.get("SPACE_ID") else "127.0.0.1")


class Page:
    """The page, served from a background thread at `url` until it is closed.

    Without a `port`, it takes the first free one from GRADIO_SERVER_PORT or 7860. `extra` is called inside the
    page's `gr.Blocks`, to add components below it.
    """

    def __init__(
        self,
        lens: DishLens,
        *,
        examples: str | Path | None = None,
        port: int | None = None,
        host: str | None = None,
        extra: Callable[[], object] | None = None,
    ) -> None:
        if port is not None and not 0 < port < 65536:
            raise DishLensError(f"expected a port from 1 to 65535, found {port}")
        # Gradio otherwise keeps past requests, and tabulates them after each one, for a dashboard that is shut here.
        os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
        os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
        self.uploads, self.host, self._has_extra = private_uploads(), listening_address(host), extra is not None
        self._closed = threading.Event()
        earlier = set(self.uploads.folder.rglob("*"))
        with build(lens, examples=examples, closing=self._closed) as self.blocks:
            if extra:
                extra()
            gr.HTML(views.text("privacy"), apply_default_css=False, js_on_load=None)
        self._own_files = set(self.uploads.folder.rglob("*")) - earlier  # Such as an added component's first value.
        zero_gpu.keep_on_the_cpu(lens)
        _warm_up(lens)
        try:
            _, self.url, _ = self.blocks.launch(server_name=self.host, server_port=port, **self._settings())
        except OSError as error:
            where = f"{self.host}:{port}" if port else self.host
            raise DishLensError(f"cannot listen on {where}. Choose another --port or --host.") from error
        threading.Thread(target=self._sweep_on_schedule, name="dishlens-sweeper", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self.blocks.close(verbose=False)

    def _sweep_on_schedule(self) -> None:
        while not self._closed.wait(limits.SWEEP_SECONDS):
            self.uploads.sweep(keep=self._own_files)

    def _settings(self) -> dict[str, Any]:
        """Whatever could open a port or a connection is set here, so that no GRADIO_ variable turns it on."""
        theme = gr.themes.Base(
            primary_hue="orange",
            neutral_hue="stone",
            font=["Helvetica Neue", "Arial", "sans-serif"],
            font_mono=["monospace"],
        ).set(body_background_fill="#faf7f2", body_background_fill_dark="#161412", body_text_color_subdued="#6b6156")
        return {
            "app_kwargs": {"middleware": [Middleware(Guard, self.uploads, self._has_extra)]},
            "css": ".gradio-container .app { padding: 0 !important } footer .divider { display: none }",
            "enable_monitoring": False,
            "favicon_path": views.HERE / "templates" / "icon.svg",
            "footer_links": ["api"],
            "inline": False,
            "max_file_size": limits.UPLOAD_MB * 10**6,
            "mcp_server": False,
            "num_workers": 0,
            "prevent_thread_lock": True,
            "pwa": False,
            "quiet": True,
            "run_history": False,
            "share": False,
            "ssr_mode": False,
            # The page has no `gr.State`, but added components may.
            **({} if self._has_extra else {"state_session_capacity": limits.REMEMBERED_VISITS}),
            "theme": theme,
        }


def _warm_up(lens: DishLens) -> None:
    """Pay for loading the backbone, lime, the vocabulary and the nutrition table before the first visitor."""
    importlib.import_module("..explain", __package__)
    lens.tower.load()
    lens(Image.new("RGB", (64, 64)), assume_food=True, full=True)
