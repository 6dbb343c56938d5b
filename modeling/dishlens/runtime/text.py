"""The text tower that shares a space with a backbone. It embeds new names and recipes, and is never saved."""

import json
import os
from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from ..errors import DishLensError
from ..quiet import quiet_transformers
from ..storage import cache_folder
from .feature_cache import cached_features
from .fetch import WEIGHTS
from .keys import digest, weights_key
from .quantization import quantize, usable_calibration
from .tower import Calibrated, Runtime, Tower
from .tower_download import TEXT, fetch_tower

TOKENS = 64  # SigLIP reads its last position, so every text is padded or cut to the length it was trained on.
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_PROBE = ("a photo of lentil soup", "apple pie with apples, flour, butter, sugar and cinnamon")


@dataclass(frozen=True)
class TextSource:
    """What a checkpoint records about its text tower. For a local folder, `name` is only the folder's name."""

    name: str
    revision: str | None
    key: str
    size: int
    # `token` and `local_files_only`, for its download. Not a field, so that a token is never saved or printed.
    hub: InitVar[dict[str, Any] | None] = None

    def __post_init__(self, hub: dict[str, Any] | None) -> None:
        object.__setattr__(self, "hub", hub or {})

    def remember(self, folder: Path) -> None:
        """Note where a local tower lies, in this machine's cache, since a checkpoint holds no paths."""
        self._note.parent.mkdir(exist_ok=True)
        self._note.write_text(str(folder.resolve()), encoding="utf-8")

    def locate(self) -> Path:
        if named := os.environ.get("DISHLENS_TEXT_TOWER"):
            return Path(named)
        if "/" in self.name:
            return fetch_tower(self.name, self.revision, TEXT, ("config.json", *TOKENIZER_FILES), **vars(self)["hub"])
        if self._note.exists():
            return Path(self._note.read_text(encoding="utf-8"))
        raise DishLensError(
            f"this model's text tower came from a local folder named {self.name}. Set DISHLENS_TEXT_TOWER to its path."
        )

    @property
    def _note(self) -> Path:
        return cache_folder() / "text-towers" / digest(self.key)


class _Pooled(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(self.network(input_ids).pooler_output, dim=-1)


class TextEncoder:
    """Texts to unit vectors, through the feature cache. Nothing is loaded until a text is new."""

    def __init__(self, source: TextSource, runtime: Runtime) -> None:
        self.source = source
        size = 12 * 12 * 4 * source.size**2  # Roughly its twelve blocks.
        ranges = usable_calibration(source.key)
        calibrated = Calibrated(ranges, lambda: _Pooled(quantize(self.network(), ranges))) if ranges else None
        example = np.zeros((2, TOKENS), np.int64)
        self.tower = Tower(
            source.key,
            size,
            lambda: _Pooled(self.network()),
            example,
            runtime,
            calibrated,
            lambda: self.tokenize(_PROBE),
        )

    def __call__(self, texts: Sequence[str], what: str = "texts") -> torch.Tensor:
        keys = [digest(text.lower()) for text in texts]
        return cached_features(
            self.tower, keys, lambda at: self.tokenize([texts[i] for i in at]), self.source.size, what
        )

    def tokenize(self, texts: Sequence[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch([text.lower()[: 20 * TOKENS] for text in texts])
        return np.array([encoding.ids for encoding in encodings], np.int64)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        """Read without transformers, whose import would double the start of `dishlens index`."""
        folder = self.source.locate()
        try:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            pad = json.loads((folder / "tokenizer_config.json").read_bytes())["pad_token"]
            tokenizer.enable_padding(pad_id=tokenizer.token_to_id(pad), pad_token=pad, length=TOKENS)
        except Exception as error:
            raise DishLensError(f"the tokenizer in {folder} is missing or damaged ({error})") from error
        tokenizer.enable_truncation(TOKENS)
        return tokenizer

    @quiet_transformers()
    def network(self) -> torch.nn.Module:
        from transformers import SiglipTextModel

        folder = self.source.locate()
        if weights_key(folder / WEIGHTS, TEXT)[0] != self.source.key:
            raise DishLensError(f"{folder} does not hold the text tower that this model was made with")
        return SiglipTextModel.from_pretrained(folder, dtype=torch.float32)
