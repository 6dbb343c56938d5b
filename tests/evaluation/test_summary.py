"""A figure says which dishes and how many photos it rests on."""

import re

import pytest
from scipy.stats import binomtest

import tiny
from dishlens.cli import main
from dishlens.evaluation.summary import share_row, wilson_interval


@pytest.mark.parametrize(("right", "photos"), [(0, 1), (4, 4), (3, 7), (0, 50), (1930, 2000)])
def test_the_interval_is_wilsons(right, photos):
    expected = binomtest(right, photos).proportion_ci(method="wilson")
    assert wilson_interval(right / photos, photos) == pytest.approx(tuple(expected), abs=1e-9)


def test_an_interval_never_closes_to_a_point():
    assert share_row("", 1.0, 100_000).interval == (99, 100)
    assert share_row("", 1.0, 1).basis == "1 photo, 95% interval 20 to 100"


def test_a_grown_menus_figures_say_what_they_cover(tiny_model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("dishlens.quiet.set_up", lambda: None)
    for dish, colour in {"yellow heap": (230, 220, 40), "white <heap>": (250, 250, 250)}.items():
        (tmp_path / "data" / dish).mkdir(parents=True)
        for seed in range(12):
            tiny.draw(colour, seed).save(tmp_path / "data" / dish / f"{seed}.png")
    options = ["--model", str(tiny_model), "--keep-dishes", "--epochs", "1"]
    assert main(["train", str(tmp_path / "data"), "--output", str(tmp_path / "out"), *options]) == 0
    printed, written = capsys.readouterr().out, [(tmp_path / "out" / n).read_text() for n in ("report.md", "README.md")]
    assert "Dish top-1 on validation: 100.0% (4 photos, 95% interval 51 to 100)" in printed
    assert "The audit found 0 suspect photos." in printed
    for text in (printed, *written):
        assert "cover 2 of the model's 5 dishes, on 4 photos (white " in text and "only this run's dishes" in text
    for text in written:
        assert "| Dish top-1 | 100.0 | 51 to 100 | 4 |" in text and "<heap>" not in text
        assert not re.search(r"100\.0 \| +\|", text)
