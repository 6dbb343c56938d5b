import numpy as np
import pytest
import torch
from PIL import Image

import tiny
from dishlens import DishLens, DishLensError
from dishlens.explain.explainer import Explainer, fit
from dishlens.explain.picture import Explanation
from dishlens.explain.sampling import MIN_REGIONS, design, segment
from dishlens.model.pixels import PixelSpec

NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)


class Detector:
    """Stands in for a backbone. Its one feature is how much of a region is still as in the photo."""

    def __init__(self, region):
        self.region = region

    def outputs(self, images, patient):
        return [torch.from_numpy((images == NOISE).all(3)[:, self.region].mean(1, keepdims=True))]


@pytest.mark.parametrize(("stock", "count"), [(False, 64), (True, 150)])
def test_a_signal_planted_in_each_region_is_found(stock, count):
    regions = segment(NOISE)
    for planted in range(regions.max() + 1):
        shown = design(count, regions.max() + 1, stock, seed=0)
        (features,) = Explainer(Detector(regions == planted), None, None, PixelSpec(64)).ask(NOISE, regions, shown)
        weights = fit(shown, features[:, 0].numpy(), stock, seed=0)
        assert stock or fit(shown[:24], features[:24, 0].numpy(), stock, seed=0).argmax() == planted
        assert weights.argmax() == planted
        assert np.abs(np.delete(weights, planted)).max() < 0.2 * weights[planted]


@pytest.mark.parametrize(
    "image", [NOISE, np.zeros((224, 224, 3), np.uint8), np.array(tiny.draw((200, 0, 0), 0, (224, 224)))]
)
def test_there_are_enough_regions_numbered_from_zero(image):
    numbers = np.unique(segment(image))
    assert len(numbers) >= MIN_REGIONS and numbers.tolist() == list(range(len(numbers)))


def test_the_design_is_balanced_and_paired():
    shown = design(64, 28, stock=False, seed=3)
    signs = 2 * shown - 1
    assert shown[0].all() and (shown[:32] != shown[32:]).all()
    assert np.array_equal(signs.T @ signs, 64 * np.eye(28))


@pytest.mark.parametrize("earlier_label", [None, "guacamole", "tofu"])
def test_the_same_map_whatever_was_asked_before(tiny_model, photo, earlier_label):
    next((lens := DishLens.from_pretrained(tiny_model)).explain_steps(photo, earlier_label))
    first, second = lens.explain(photo), DishLens.from_pretrained(tiny_model).explain(photo.read_bytes())
    assert (first.label, first.kind) == ("mapo tofu", "dish")
    assert np.array_equal(first.weights, second.weights) and first.image.tobytes() == second.image.tobytes()


def test_a_second_label_reuses_the_samples(tiny_model, photo):
    lens, calls = DishLens.from_pretrained(tiny_model), []
    dish = lens.explain(photo, "Guacamole", progress=lambda done, total: calls.append((done, total)))
    assert calls[-1][0] == calls[-1][1]
    calls.clear()
    ingredient = lens.explain(photo, "aubergine", progress=lambda *counts: calls.append(counts))
    assert not calls and (ingredient.label, ingredient.kind) == ("eggplant", "ingredient")
    assert not np.allclose(dish.weights, ingredient.weights)


def test_a_first_map_comes_within_25_passes_and_the_last_is_the_usual_one(lens, tiny_model, photo):
    passes = []
    steps = DishLens.from_pretrained(tiny_model).explain_steps(photo, progress=lambda done, _: passes.append(done))
    first = next(steps)
    assert max(passes) <= 25
    *_, last = steps
    assert passes == sorted(set(passes)) and np.array_equal(last.weights, lens.explain(photo).weights)
    assert np.corrcoef(first.weights, last.weights)[0, 1] > 0.3


def test_segments_cover_the_whole_upright_photo(lens, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    tiny.draw((200, 40, 30), 0, (1500, 1000)).save(tmp_path / "phone.jpg", exif=exif)
    why = lens.explain(tmp_path / "phone.jpg", "tofu")
    assert why.segments.shape == (1500, 1000) and why.image.size == (683, 1024)
    assert np.unique(why.segments).tolist() == list(range(len(why.weights)))


def test_green_is_for_and_red_against():
    regions = np.repeat([[0, 1]], 10, 0).repeat(10, 1)
    why = Explanation("x", "dish", np.array([1.0, -1.0]), Image.new("RGB", (20, 10), "grey"), regions, (20, 10))
    (red, green, _), (other_red, other_green, _) = why.image.getpixel((4, 4)), why.image.getpixel((15, 4))
    assert green > red + 50 and other_red > other_green + 50


def test_an_unknown_label_gets_a_suggestion(lens, photo):
    with pytest.raises(DishLensError, match="Did you mean 'guacamole'"):
        lens.explain(photo, "guacamoli")
