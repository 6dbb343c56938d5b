"""The Gradio page and its HTTP interface."""

from .blocks import build
from .server import Page, serve

__all__ = ["Page", "build", "serve"]
