import itertools
import math

import numpy as np
import pytest
import torch
from sklearn.metrics import label_ranking_average_precision_score

from dishlens.evaluation import metrics

TRUTH = torch.tensor([[1, 0, 1, 0, 0, 0], [0, 1, 0, 0, 0, 0.0]])
SCORES = torch.tensor([[0.9, 0.8, 0.7, 0.1, 0.05, 0.0], [0.2, 0.6, 0.1, 0.05, 0.02, 0.0]])


def test_precision_and_ndcg_at_k():
    found = metrics.at_k(SCORES, TRUTH)
    assert (found["p@1"], found["p@3"], found["p@5"]) == pytest.approx((1, 0.5, 0.3))
    assert found["ndcg@3"] == pytest.approx((1.5 / (1 + 1 / math.log2(3)) + 1) / 2)


def test_f1_and_its_best_threshold():
    assert metrics.f1(SCORES > 0.75, TRUTH) == pytest.approx({"micro_f1": 2 / 5, "macro_f1": 1 / 3})
    assert metrics.f1(SCORES[:, :1] > 0.5, TRUTH[:, :1])["micro_f1"] == 1
    threshold, best = metrics.best_threshold(SCORES, TRUTH)
    assert best == pytest.approx(6 / 7) == metrics.f1(threshold <= SCORES, TRUTH)["micro_f1"]


def test_a_tie_does_not_count_as_a_hit():
    assert metrics.ranks(torch.zeros(1, 4), torch.tensor([[True, False, False, False]])).tolist() == [3]


def test_calibration_error():
    assert metrics.calibration_error(torch.full((4,), 0.75), torch.tensor([1, 1, 1, 0])) == 0
    assert metrics.calibration_error(torch.full((4,), 1.0), torch.tensor([1, 0, 1, 0])) == 0.5


def test_the_randomisation_test_agrees_with_enumeration():
    first, second = np.array([1, 1, 1, 1, 1, 1, 0, 1]), np.array([0, 0, 0, 0, 0, 1, 1, 0])
    gaps = [abs((first - second) @ signs) for signs in itertools.product((1, -1), repeat=8)]
    counts = [np.stack([hits, np.ones(8)], 1) for hits in (first, second)]
    found = metrics.randomisation_test(*counts, metrics.ratio)
    assert found["difference"] == 5 / 8
    assert found["p_value"] == pytest.approx(np.mean(np.array(gaps) >= 5), abs=0.005)
    assert metrics.randomisation_test(counts[0], counts[0], metrics.ratio)["p_value"] == 1


def test_average_precision_is_scikit_learns():
    generator = torch.Generator().manual_seed(0)
    scores, truth = torch.rand(30, 12, generator=generator), (torch.rand(30, 12, generator=generator) < 0.3).float()
    truth[:, 0] = 1
    assert metrics.average_precision(scores, truth) == pytest.approx(
        label_ranking_average_precision_score(truth, scores)
    )
