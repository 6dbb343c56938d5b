import pytest

import tiny
from dishlens import DishLensError
from dishlens.evaluation.evaluate import evaluate
from dishlens.evaluation.summary import as_text, rows


def test_every_measure_on_the_test_split(tiny_model, menu):
    result = evaluate([str(menu)], str(tiny_model), against=str(tiny_model))
    assert (result["split"], result["photos"], result["category"]["top1"]) == ("test", 21, 1)
    assert result["ingredients"]["with_crf"]["micro_f1"] > 0.75 and result["ingredients"]["ranking"]["p@1"] == 1
    assert result["retrieval"]["recipes"] == 12 and result["retrieval"]["hit_rate@10"] == 1
    assert result["randomisation"]["top1"] == {"difference": 0, "p_value": 1}
    assert "nDCG@5" in as_text(result)


def test_the_figures_do_not_depend_on_the_batches(tiny_model, menu, monkeypatch):
    whole = evaluate([str(menu)], str(tiny_model))
    monkeypatch.setattr("dishlens.evaluation.scoring._BATCH", 4)
    assert rows(evaluate([str(menu)], str(tiny_model))) == rows(whole)


def test_a_dish_that_the_model_lacks_counts_as_wrong(tiny_model, tmp_path):
    tiny.write_folders(tmp_path, 2, seed=3)
    (tmp_path / "guacamole").rename(tmp_path / "pho")
    result = evaluate([str(tmp_path)], str(tiny_model))
    assert result["category"]["top5"] == pytest.approx(2 / 3) and result["category"]["unknown_dishes"] == ["pho"]
    assert (result["split"], as_text(result).splitlines()[0]) == ("all", "6 photos")
    with pytest.raises(DishLensError, match="expected photos in the validation split"):
        evaluate([str(tmp_path)], str(tiny_model), split="validation")


def test_items_are_scored_where_the_data_has_boxes(tiny_model, tmp_path):
    files = tiny.write_folders(tmp_path, 2, seed=3)
    lines = [f'{path.relative_to(tmp_path)},"[""{dish}""]","[[0.1, 0.1, 0.9, 0.9]]"' for path, dish in files]
    (tmp_path / "labels.csv").write_text("\n".join(["image,labels,boxes", *lines]))
    result = evaluate([str(tmp_path)], str(tiny_model))
    assert (result["items"]["boxes"], result["items"]["named"], result["items"]["located"]) == (6, 1, 1)
    assert "Boxed foods that an item names" in as_text(result)
