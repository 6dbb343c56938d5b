"""iXML's autoencoder over ingredient lists, whose weights are never negative."""

import torch

from ..model.heads import Heads
from .targets import Split


def fit_autoencoder(heads: Heads, train: Split, seed: int, steps: int = 400) -> None:
    """By projected gradient descent on the squared error."""
    autoencoder, size = heads.network.autoencoder, heads.spec.latent_size
    assert autoencoder is not None
    generator, known = torch.Generator().manual_seed(seed), torch.tensor(train.with_ingredients)

    def batch(count: int) -> torch.Tensor:
        lists = train.targets(known[torch.randint(len(known), (count,), generator=generator)]).ingredients
        assert lists is not None
        return lists

    # Each unit starts as one of the commonest labels, so that none starts dead.
    width = len(train.spec.ingredients)
    start = 0.02 * torch.rand(width, size, generator=generator)
    common = batch(2048).sum(0).topk(min(size, width)).indices
    start[common, torch.arange(len(common))] = 0.8
    encoder, decoder = start.clone().requires_grad_(), start.T.clone().requires_grad_()
    optimizer = torch.optim.Adam([encoder, decoder], 1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        lists = batch(256)
        optimizer.zero_grad()
        (lists @ encoder @ decoder - lists).square().sum(1).mean().backward()
        optimizer.step()
        schedule.step()
        for weights in (encoder, decoder):
            weights.data.clamp_(min=0)
    autoencoder.encoder[:], autoencoder.decoder[:] = encoder.detach(), decoder.detach()
