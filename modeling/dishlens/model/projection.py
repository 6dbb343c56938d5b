"""A regression from a recipe's title and words to the embedding of its photo."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import embedding_bag, normalize

from .buffers import WithBuffers

PROJECTED_SIZE = 256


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


class TfIdf(NamedTuple):
    columns: np.ndarray  # (words of all bags): each word's place in the vocabulary.
    values: np.ndarray  # (words of all bags): 0 for an unknown word.
    readable: np.ndarray  # (recipes): whether most of its words are known.


class RecipeToImageProjection(WithBuffers):
    """Steps tell what a title does not: sliced or whole, grilled, in a glass.

    Photos are compared after whitening, so that such details count beside the kind of dish.
    """

    def __init__(self, feature_size: int, text_size: int, words: int) -> None:
        super().__init__()
        size = min(PROJECTED_SIZE, feature_size)
        self.save_buffers(
            whitening=torch.zeros(feature_size, size),
            title_mean=torch.zeros(text_size),
            title_weight=torch.zeros(text_size, size),
            words=torch.zeros(words, dtype=torch.int32),  # Their hashes, sorted.
            idf=torch.zeros(words),
            word_weight=torch.zeros(words, size),
            min_norm=15.0,  # That of about three rare words. A shorter bag is not stretched to unit length.
        )

    def image(self, inputs: torch.Tensor) -> torch.Tensor:
        """(batch, size): standardised photo vectors, whitened and at unit length."""
        return normalize(inputs @ self.whitening, dim=1)

    def tf_idf(self, bags: Bags) -> TfIdf:
        words, lengths = self.words.numpy(), np.diff(bags.offsets)
        columns, owners = words[:-1].searchsorted(bags.keys), np.arange(len(lengths)).repeat(lengths)
        known = words[columns] == bags.keys
        values = known * self.idf.numpy()[columns] * (1 + np.log(bags.counts, dtype=np.float32))
        squares, found = (np.bincount(owners, part, len(lengths)) for part in (values**2, known))
        norms = np.maximum(np.sqrt(squares), float(self.min_norm)).astype(np.float32)
        return TfIdf(columns, values / norms[owners], 2 * found > lengths)

    def forward(self, titles: torch.Tensor, bags: Bags) -> tuple[torch.Tensor, torch.Tensor]:
        """(recipes, size): the predicted embeddings, not at unit length. And which recipes are readable."""
        columns, values, readable, starts = map(torch.from_numpy, (*self.tf_idf(bags), bags.offsets[:-1]))
        worded = embedding_bag(columns, self.word_weight, starts, mode="sum", per_sample_weights=values)
        return worded.addmm(titles - self.title_mean, self.title_weight), readable

    def similarity(self, inputs: torch.Tensor, titles: torch.Tensor, bags: Bags) -> torch.Tensor:
        """(batch, recipes): the cosine between each photo and each prediction. NaN for an unreadable recipe."""
        predicted, readable = self(titles, bags)
        return (self.image(inputs) @ normalize(predicted, dim=1).T).masked_fill(~readable, torch.nan)
