"""A regression from a recipe's title and words to the embedding of its photo."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import embedding_bag, normalize

from .buffers import WithBuffers

PROJECTED_SIZE = 256
_CHUNK = 2048


class Bags(NamedTuple):
    """Recipes' words as compressed sparse rows: a hash of each word, and how often the recipe uses it."""

    offsets: np.ndarray
    keys: np.ndarray
    counts: np.ndarray

    def part(self, start: int, end: int) -> "Bags":
        offsets = self.offsets[start : end + 1]
        words = slice(offsets[0], offsets[-1])
        return Bags(offsets - offsets[0], self.keys[words], self.counts[words])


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

    def tf_idf(self, bags: Bags) -> tuple[np.ndarray, np.ndarray]:
        """For the words of all bags: their places in the vocabulary, and their values. An unknown word's is 0."""
        words, lengths = self.words.numpy(), np.diff(bags.offsets)
        columns, owners = words[:-1].searchsorted(bags.keys), np.arange(len(lengths)).repeat(lengths)
        values = (words[columns] == bags.keys) * self.idf.numpy()[columns] * (1 + np.log(bags.counts, dtype=np.float32))
        norms = np.maximum(np.sqrt(np.bincount(owners, values**2, len(lengths))), float(self.min_norm))
        return columns, values / norms.astype(np.float32)[owners]

    def forward(self, titles: torch.Tensor, bags: Bags) -> torch.Tensor:
        """(recipes, size), not at unit length. In a language that it has not learned, the title alone decides."""
        columns, values, starts = map(torch.from_numpy, (*self.tf_idf(bags), bags.offsets[:-1]))
        worded = embedding_bag(columns, self.word_weight, starts, mode="sum", per_sample_weights=values)
        return worded.addmm(titles.float() - self.title_mean, self.title_weight)

    def predicted_photos(self, titles: torch.Tensor, bags: Bags) -> torch.Tensor:
        """(recipes, size): the same at unit length and in the titles' precision, for any number of recipes."""
        predicted = titles.new_empty(len(titles), self.whitening.shape[1])
        for start in range(0, len(titles), _CHUNK):
            end = start + _CHUNK
            predicted[start:end] = normalize(self(titles[start:end], bags.part(start, end)), dim=1)
        return predicted
