"""A cookbook in one model's terms, as its ranker reads it."""

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import normalize

from ..hashing import digest
from ..ingredients import Vocabulary
from ..model.heads import Heads
from ..model.projection import RecipeToImageProjection
from ..model.ranker import Incidence, RecipeTable
from ..model.spec import HeadSpec
from . import store
from .book import Cookbook


def recipe_name(label: str, vocabulary: Vocabulary) -> str:
    """What recipes call a model's own label: "green onion" for "minced green onion"."""
    names = (label,) if label in vocabulary else vocabulary.match(label)
    return vocabulary.merged(names[0]) if names else label


def ingredient_columns(book: Cookbook, spec: HeadSpec) -> np.ndarray:
    """For each of the model's recipe-level ingredients, its column in the cookbook, or -1."""
    columns = {name: at for at, name in enumerate(book.ingredient_names)}
    names = (name if name in columns else recipe_name(name, book.vocabulary) for name in spec.recipe_ingredients)
    return np.array([columns.get(name, -1) for name in names], np.int64)


def as_incidence(matrix: sparse.csr_array) -> Incidence:
    return Incidence(*(torch.from_numpy(part.astype(np.int32)) for part in (matrix.indptr, matrix.indices)))


def recipe_table(book: Cookbook, heads: Heads) -> RecipeTable:
    spec, projection, columns = heads.spec, heads.ranker.projection, ingredient_columns(book, heads.spec)
    titles = book.tensors["text"] if spec.text_size else torch.zeros(len(book), 0)
    labels = np.flatnonzero(columns >= 0)
    to_labels = _matrix(columns[labels], labels, (len(book.ingredient_names), len(columns)))
    photos = book.tensors["photos"].split(1024) if len(book.photo_rows) else [torch.zeros(0, spec.feature_size)]
    return RecipeTable(
        ingredients=as_incidence(book.ingredients @ to_labels),
        lengths=torch.from_numpy(np.diff(book.ingredients.indptr)).float(),
        dishes=as_incidence(_named_dishes(book, spec)),
        titles=titles,
        predicted_photos=_predicted_photos(book, projection) if projection else titles[:, :0],
        photo_rows=torch.from_numpy(book.photo_rows),
        photos=torch.cat([normalize(part.float(), dim=1).half() for part in photos]),
    )


def projection_key(projection: RecipeToImageProjection) -> str:
    return digest([store.bytes_key(tensor.numpy().tobytes()) for tensor in projection.state_dict().values()])


def _predicted_photos(book: Cookbook, projection: RecipeToImageProjection) -> torch.Tensor:
    """A large index holds those of the model that it was made with."""
    if (key := book.manifest.get("projection_key")) and key == projection_key(projection):
        return book.tensors["predicted_photos"]
    return projection.predicted_photos(book.tensors["text"], book.words)


def _named_dishes(book: Cookbook, spec: HeadSpec) -> sparse.csr_array:
    """(recipes, dishes): 1 where a recipe bears one of a dish's names."""
    names = [(name, at) for at, dish in enumerate(spec.dishes) for name in (dish, *spec.other_names.get(dish, ()))]
    wanted = np.array([store.name_key(name) for name, _ in names], np.int64)
    keys, rows = book.tensors["name_keys"].numpy(), book.tensors["name_rows"].numpy()
    starts, ends = keys.searchsorted(wanted), keys.searchsorted(wanted, "right")
    found = np.concatenate(
        [rows[:0], *(rows[start:end] for start, end in zip(starts, ends, strict=True) if end > start)]
    )
    dishes = np.array([at for _, at in names], np.int64).repeat(ends - starts)
    return _matrix(found, dishes, (len(book), len(spec.dishes)))


def _matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
