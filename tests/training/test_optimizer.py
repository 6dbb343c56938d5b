import torch

from dishlens.training.loop import Loop
from dishlens.training.run import make_accelerator
from dishlens.training.settings import Settings


def test_sgd_survives_a_first_step_that_the_gradient_scaler_skips():
    def trained(*loss_factors):
        torch.manual_seed(0)
        settings, layer = Settings(optimizer="sgd", batch_size=1, epochs=1), torch.nn.Linear(64, 64)
        optimizer = Loop(layer, settings, make_accelerator(settings, device="cpu"), None)._optimizer()
        scaler = torch.amp.GradScaler("cpu")
        for factor in loss_factors:
            scaler.scale(layer(torch.ones(64)).square().sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
        return layer.weight

    torch.use_deterministic_algorithms(True)  # Fills uninitialised memory with NaN.
    try:
        torch.testing.assert_close(trained(float("inf"), 1, 1), trained(1, 1))
    finally:
        torch.use_deterministic_algorithms(False)
