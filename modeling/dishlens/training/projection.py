"""After the loop: ridge regression from the training recipes to their photos."""

from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from ..model.heads import Heads
from ..model.projection import Bags, RecipeToImageProjection
from .targets import Split, evenly

ENOUGH_TO_BEGIN, ENOUGH_TO_ADAPT = 300, 50  # Recipes.
MOST_RECIPES, MOST_NEW_WORDS = 30_000, 5000  # These bound the memory.
FEWEST_USES = 3
RIDGE = 2.0
TITLE_SHARE = 0.5  # The mean square of a title's vector, where a bag of words has 1.
WHITENING = 2.0  # Mean variances, added to each. Less would blow up the noise.


def fit_projection(heads: Heads, train: Split) -> None:
    """What the heads have already learned is the prior, so a small set adds its words and forgets none."""
    old, spec = heads.ranker.projection, heads.spec
    if not spec.text_size or len(train.recipes) < (ENOUGH_TO_BEGIN if old is None else ENOUGH_TO_ADAPT):
        return
    which = evenly(len(train.recipes), MOST_RECIPES)
    bags, titles = train.bags(which), train.titles[which].float()
    inputs = heads.standardise(train.features[train.recipes[which]])[1]
    if old is None:
        old = _begin(inputs, titles)
    new = _with_words(old, bags)
    if not len(new.words):
        return

    places, values = new.tf_idf(bags)
    used, columns = np.unique(places, return_inverse=True)
    worded = sparse.csr_array((values, columns, bags.offsets), (len(which), len(used)))
    errors, titles = new.image(inputs) - new(titles, bags), titles - new.title_mean
    scale = (TITLE_SHARE / titles.square().sum(1).mean().clamp(min=1e-6)).sqrt()
    change = _ridge(scale * titles, worded, errors)
    new.title_weight.add_(scale * change[: spec.text_size])
    new.word_weight[used] += change[spec.text_size :]
    heads.spec, heads.ranker.projection = replace(spec, recipe_words=len(new.words)), new


def _ridge(titles: torch.Tensor, worded: sparse.csr_array, targets: torch.Tensor) -> torch.Tensor:
    """A row of weights for each column of `titles`, and then for each of `worded`."""
    edge, by_word = titles.shape[1], worded.T.tocsr()
    gram = RIDGE * torch.eye(edge + worded.shape[1])
    gram[:edge, :edge] += titles.T @ titles
    gram[edge:, :edge] += torch.from_numpy(by_word @ titles.numpy())
    gram[:edge, edge:] = gram[edge:, :edge].T
    for start in range(0, worded.shape[1], 512):  # The whole product is nearly dense, and large as a sparse matrix.
        gram[edge + start :, edge:][:512] += torch.from_numpy((by_word[start : start + 512] @ worded).toarray())
    moments = torch.cat([titles.T @ targets, torch.from_numpy(by_word @ targets.numpy())])
    return torch.cholesky_solve(moments, torch.linalg.cholesky(gram))


def _begin(inputs: torch.Tensor, titles: torch.Tensor) -> RecipeToImageProjection:
    blank = RecipeToImageProjection(inputs.shape[1], titles.shape[1], 0)
    variances, directions = torch.linalg.eigh(inputs.T @ inputs / len(inputs))
    whitening = directions * (variances + WHITENING * variances.mean() + 1e-6).rsqrt()
    blank.whitening[:], blank.title_mean[:] = whitening[:, -blank.whitening.shape[1] :], titles.mean(0)
    return blank


def _with_words(old: RecipeToImageProjection, bags: Bags) -> RecipeToImageProjection:
    """A copy that also has a row of zeros for each of these recipes' commonest new words."""
    keys = torch.from_numpy(bags.keys)
    keys, uses = keys[~torch.isin(keys, old.words)].unique(return_counts=True)
    commonest = uses.argsort(descending=True, stable=True)[: min(MOST_NEW_WORDS, int((uses >= FEWEST_USES).sum()))]
    added = {
        "words": keys[commonest],
        "idf": 1 + (len(bags.offsets) / (1 + uses[commonest])).log(),
        "word_weight": torch.zeros(len(commonest), old.whitening.shape[1]),
    }
    order = torch.cat([old.words, added["words"]]).argsort()
    tensors = old.state_dict()
    new = RecipeToImageProjection(len(old.whitening), len(old.title_mean), len(order))
    new.load_state_dict(tensors | {name: torch.cat([tensors[name], rows])[order] for name, rows in added.items()})
    return new
