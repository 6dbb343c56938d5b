"""What a recipe's photo is likely to look like, going by its title and by all its words."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import embedding_bag, normalize

PICTURE_SIZE = 256
SHORTEST = 15.0  # The length of a bag of about three rare words. A shorter one is not stretched to unit length.


class Bags(NamedTuple):
    """Recipes' words as compressed sparse rows: a hash of each word, and how often the recipe uses it."""

    offsets: np.ndarray
    keys: np.ndarray
    counts: np.ndarray

    def take(self, rows: np.ndarray) -> "Bags":
        starts, lengths = self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.append(0, lengths.cumsum())
        at = (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])
        return Bags(offsets, self.keys[at], self.counts[at])


class Picturing(nn.Module):
    """A linear map from a recipe to a photo. Steps tell what a title does not: sliced or whole, grilled, in a glass.

    Photos are compared after whitening, so that such details count beside the kind of dish.
    """

    basis: torch.Tensor
    usual_title: torch.Tensor
    from_title: torch.Tensor
    words: torch.Tensor
    rarity: torch.Tensor
    from_words: torch.Tensor
    weight: torch.Tensor

    def __init__(self, feature_size: int, text_size: int, words: int) -> None:
        super().__init__()
        size = min(PICTURE_SIZE, feature_size)
        self.register_buffer("basis", torch.zeros(feature_size, size))
        self.register_buffer("usual_title", torch.zeros(text_size))
        self.register_buffer("from_title", torch.zeros(text_size, size))
        self.register_buffer("words", torch.zeros(words, dtype=torch.int32))  # Their hashes, sorted.
        self.register_buffer("rarity", torch.zeros(words))
        self.register_buffer("from_words", torch.zeros(words, size))
        self.register_buffer("weight", torch.tensor(10.0))  # In the search, from the cosine to logits.

    def photo(self, inputs: torch.Tensor) -> torch.Tensor:
        return normalize(inputs @ self.basis, dim=1)

    def weigh(self, bags: Bags) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word's place in `words` and its tf-idf, which is 0 if it is unknown; and the recipes of known words."""
        words, lengths = self.words.numpy(), np.diff(bags.offsets)
        places, owners = words[:-1].searchsorted(bags.keys), np.arange(len(lengths)).repeat(lengths)
        known = words[places] == bags.keys
        values = known * self.rarity.numpy()[places] * (1 + np.log(bags.counts, dtype=np.float32))
        squares, found = (np.bincount(owners, part, len(lengths)) for part in (values**2, known))
        return places, values / np.maximum(np.sqrt(squares), SHORTEST).astype(np.float32)[owners], 2 * found > lengths

    def forward(self, titles: torch.Tensor, bags: Bags) -> tuple[torch.Tensor, torch.Tensor]:
        """The likely photos, not yet of unit length, and which of the recipes are in a language that it has learned."""
        places, values, readable, starts = map(torch.from_numpy, (*self.weigh(bags), bags.offsets[:-1]))
        worded = embedding_bag(places, self.from_words, starts, mode="sum", per_sample_weights=values)
        return worded.addmm(titles - self.usual_title, self.from_title), readable

    def agreement(self, inputs: torch.Tensor, titles: torch.Tensor, bags: Bags) -> torch.Tensor:
        """Photos by recipes: the cosine between the real photo and the likely one. NaN for an unreadable recipe."""
        pictured, readable = self(titles, bags)
        return (self.photo(inputs) @ normalize(pictured, dim=1).T).masked_fill(~readable, torch.nan)
