import json
import shutil

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from dishlens.evaluation.summary import rows
from dishlens.hub.card import CREDITS, write_card
from dishlens.runtime.checkpoint import BUILT_IN_MODELS


@pytest.fixture
def card_of(tmp_path):
    def write(source, heads=None, **changes):
        config, record = (json.loads((source / name).read_bytes()) for name in ("config.json", "training.json"))
        config["heads"].update(heads or {})
        (tmp_path / "config.json").write_text(json.dumps(config))
        (tmp_path / "training.json").write_text(json.dumps({**record, **changes}))
        write_card(tmp_path)
        return ModelCard.load(tmp_path / "README.md"), record

    return write


def test_the_built_in_card_has_its_figures_command_and_credits(card_of):
    card, record = card_of(BUILT_IN_MODELS / "built-in-small")
    assert (card.data.base_model, card.data.license) == ("google/siglip2-base-patch16-224", "other")
    assert card.data.datasets is None  # They were local folders.
    assert {result.dataset_split for result in card.data.eval_results} == {"validation"}
    assert card.data.eval_results[0].metric_value == round(100 * record["validation"]["category"]["top1"], 1)
    assert all(f"| {row.value} | {row.interval_text} |" in card.text for row in rows(record["validation"]))
    assert all(words in card.text for words in (record["command"], *CREDITS.values(), "allergy", "No open licence"))


def test_credits_follow_what_the_heads_started_from(card_of, tiny_model):
    own, record = card_of(tiny_model)
    assert (own.data.base_model, own.data.datasets) == (None, None)
    assert own.data.eval_results[0].dataset_type == "custom"
    assert record["command"].startswith("dishlens train menu --output tiny ")
    assert "Recipes5k" not in own.text
    continued, _ = card_of(tiny_model, from_built_in=True)
    assert all(credit in continued.text for credit in CREDITS.values())
    assert continued.data.eval_results[0].dataset_name == "menu"
    assert "the model cook/first" in card_of(tiny_model, settings={**record["settings"], "model": "cook/first"})[0].text


def test_the_licence_that_the_card_links_to_is_written(card_of, tiny_model, tmp_path):
    card, _ = card_of(tiny_model, from_built_in=True)
    text = (tmp_path / card.data.license_link).read_text()
    assert all(words in text for words in ("No open licence covers recipes5k", "END OF TERMS AND CONDITIONS"))


def test_users_text_stays_text(card_of, tiny_model):
    odd = "<img src=x> [a](b) **c** ```\n---\n# 麻婆豆腐: {{ x }}"
    card, _ = card_of(tiny_model, {"dishes": [odd, "b", "c"]}, sources=[odd, "a/b:c@d"], command=f"train '{odd}'")
    page = MarkdownIt().render(card.text)
    assert not any(tag in page for tag in ("<img", "<a ", "<strong>c", "<hr"))
    assert (page.count("<h1>"), page.count("&lt;img src=x&gt;")) == (1, 3)
    assert card.data.datasets == ["a/b"]


def test_the_card_claims_only_what_the_model_has(card_of, tiny_model, tmp_path):
    card, _ = card_of(tiny_model, {"num_categories": 0}, validation=None)
    assert card.data.eval_results is None
    assert "categories" not in card.text
    assert card.data.pipeline_tag != "image-classification"
    (tmp_path / "training.json").unlink()
    shutil.copyfile(tiny_model / "config.json", tmp_path / "config.json")
    write_card(tmp_path)
    assert "## Training" not in ModelCard.load(tmp_path / "README.md").text
