"""Fitting a few named weights of the heads to validation photos."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.optimize import minimize

# The prior's precision for a change as large as the weight itself. It keeps a few photos from moving a weight far.
PRIOR_PRECISION = 20.0


@torch.enable_grad()
def fit_scalars(weights: Sequence[torch.Tensor], loss: Callable[[], torch.Tensor]) -> None:
    """Minimise `loss`, a negative log-likelihood that is summed over photos, with a prior at the present values."""
    start = np.array([float(weight) for weight in weights])
    scale = np.maximum(np.abs(start), 1)

    def assign(change: np.ndarray) -> None:
        for weight, value in zip(weights, start + scale * change, strict=True):
            weight.data.fill_(value)

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        assign(change)
        value = loss()
        gradient = np.array([float(part) for part in torch.autograd.grad(value, weights, materialize_grads=True)])
        return value.item() + PRIOR_PRECISION * change @ change / 2, scale * gradient + PRIOR_PRECISION * change

    for weight in weights:
        weight.requires_grad_()
    try:
        found = minimize(
            objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"maxfun": 40, "ftol": 1e-5}
        )
        assign(found.x)
    finally:
        for weight in weights:
            weight.requires_grad_(False)
