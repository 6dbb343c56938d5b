"""Library settings for dishlens' own programs: no usage reports and no chatter."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .cores import core_quota

_SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "TRANSFORMERS_VERBOSITY": "error",
    "TRANSFORMERS_NO_ADVISORY_WARNINGS": "1",
    "DATASETS_VERBOSITY": "error",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # Idle PyTorch threads otherwise spin, and take the cores from the backbone's runtime and from other programs.
    "OMP_WAIT_POLICY": "PASSIVE",
}


def set_up() -> None:
    """Call before importing the libraries. dishlens' own messages then go to standard error."""
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    if quota := core_quota():  # PyTorch, BLAS and Arrow all read this.
        os.environ.setdefault("OMP_NUM_THREADS", str(quota))
    logger = logging.getLogger("dishlens")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler(sys.stderr))
        logger.setLevel(logging.INFO)
        logger.propagate = False


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide progress bars, and the warnings that loading one tower of a two-tower model always gives."""
    from transformers.utils import logging as chatter

    verbosity, hook = (
        chatter.get_verbosity(),
        chatter.set_tqdm_hook(lambda bar, a, k: bar(*a, **{**k, "disable": True})),
    )
    chatter.set_verbosity_error()
    try:
        yield
    finally:
        chatter.set_verbosity(verbosity)
        chatter.set_tqdm_hook(hook)
