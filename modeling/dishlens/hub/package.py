"""Where this package's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# A wheel carries the checkout's app.py and space_config/ inside the package.
TOP = PACKAGE / "hub" / "top" if (PACKAGE / "hub" / "top").is_dir() else PACKAGE.parent.parent
