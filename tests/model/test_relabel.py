"""Other dishes through `id2label`, and training them with transformers' Trainer."""

import json

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForImageClassification, Trainer, TrainingArguments

import tiny
from conftest import ROOT
from dishlens import DishLens, DishLensImageProcessor
from dishlens.model.heads import build_heads
from dishlens.model.relabel import relabel
from dishlens.model.spec import ARCHITECTURES, HeadSpec

load = AutoModelForImageClassification.from_pretrained
COLOURS = {"yellow curry": (230, 210, 40), "Mapo_Tofu": tiny.MENU["mapo tofu"][0], "黑芝麻糊": (20, 20, 20)}
NEW = {"id2label": dict(enumerate(COLOURS)), "ignore_mismatched_sizes": True}


@pytest.fixture(scope="module")
def processor(tiny_model):
    return DishLensImageProcessor.from_pretrained(tiny_model)


@pytest.fixture(scope="module")
def pixels(processor):
    return processor([tiny.draw(colour, 700) for colour, *_ in tiny.MENU.values()])


def examples(processor, seeds):
    return [
        {"pixel_values": processor(tiny.draw(colour, seed))["pixel_values"][0], "label": label}
        for label, colour in enumerate(COLOURS.values())
        for seed in seeds
    ]


def trainer(model, processor, folder, **arguments):
    return Trainer(
        model,
        TrainingArguments(folder, use_cpu=True, report_to="none", disable_tqdm=True, **arguments),
        train_dataset=examples(processor, range(8)),
        eval_dataset=examples(processor, range(8, 11)),
        processing_class=processor,
        compute_metrics=lambda found: {"accuracy": (found.predictions.argmax(1) == found.label_ids).mean()},
    )


def test_new_labels_train_evaluate_save_and_reload(tiny_model, processor, pixels, tmp_path):
    model = load(tiny_model, **NEW)
    model.backbone.requires_grad_(False)
    run = trainer(model, processor, tmp_path, learning_rate=0.03, num_train_epochs=12, save_strategy="no")
    before = run.evaluate()
    run.train()
    after = run.evaluate()
    assert before["eval_accuracy"] < after["eval_accuracy"] == 1 and after["eval_loss"] < before["eval_loss"] / 4
    run.save_model()
    assert list(json.loads((tmp_path / "config.json").read_bytes())["id2label"].values()) == list(COLOURS)
    torch.testing.assert_close(dict(load(tmp_path)(**pixels)), dict(model.eval()(**pixels)))
    lens = DishLens.from_pretrained(tmp_path, tiny_model / "cookbook")
    answers = lens([tiny.draw(colour, 99) for colour in COLOURS.values()])
    assert [one.categories[0].label for one in answers] == list(COLOURS) and all(one.recipes for one in answers)


def test_accumulated_gradients_are_averaged(tiny_model, processor, tmp_path):
    def first_loss(size, steps):
        model = load(tiny_model, **NEW)
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
        sizes = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps}
        return trainer(model, processor, tmp_path, max_steps=1, save_strategy="no", **sizes).train().training_loss

    assert first_loss(12, 2) == pytest.approx(first_loss(24, 1), rel=1e-3)


@torch.no_grad()
def test_known_dishes_keep_what_was_learned_in_any_order_and_spelling(tiny_model, pixels):
    old, new = load(tiny_model), load(tiny_model, id2label={"1": "GUACAMOLE", "0": "mapo-tofu"})
    assert new.config.label2id == {"mapo-tofu": 0, "GUACAMOLE": 1}
    before, after = old(**pixels), new(**pixels)
    columns = [old.config.label2id[label] for label in ("mapo tofu", "guacamole")]
    torch.testing.assert_close(after.logits.softmax(1), before.logits[:, columns].softmax(1), atol=1e-4, rtol=0)
    for part in ("ingredient_logits", "food_logit"):
        torch.testing.assert_close(after[part], before[part], atol=1e-4, rtol=0)
    assert after[0] is after.logits


@pytest.mark.parametrize("labels", [{"num_labels": 2}, {"label2id": {"b": 1, "a": 0}}, {"id2label": {0: "a", 1: "b"}}])
def test_every_way_to_ask_for_two_labels_gives_two_logits(tiny_model, pixels, labels):
    for model in (
        AutoModel.from_pretrained(tiny_model, ignore_mismatched_sizes=True, **labels),
        load(tiny_model, config=AutoConfig.from_pretrained(tiny_model, **labels), ignore_mismatched_sizes=True),
        load(ROOT / "tests/fixtures/format-1/model", ignore_mismatched_sizes=True, dtype="bfloat16", **labels),
    ):
        logits = model(**pixels).logits
        assert logits.shape == (3, 2) and logits.isfinite().all() and len(model.config.label2id) == 2


@pytest.mark.parametrize("labels", [{}, NEW])
def test_half_precision_leaves_the_heads_types_alone(tiny_model, labels):
    half, full = (load(tiny_model, dtype=dtype, **labels).heads.state_dict() for dtype in ("bfloat16", "float32"))
    assert {name: one.dtype for name, one in half.items()} == {name: one.dtype for name, one in full.items()}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({0: "guacamole", 1: "zzyzx"}, "does not know 'zzyzx'.*ignore_mismatched_sizes=True"),
        ({0: "guacamole", 2: "mapo tofu"}, "without gaps"),
        ({0: "guacamole", 1: "guacamole"}, "each label once"),
    ],
)
def test_bad_labels_name_the_cause(tiny_model, labels, cause):
    with pytest.raises(ValueError, match=cause):
        load(tiny_model, id2label=labels)


def test_labels_set_after_loading_are_saved_as_the_outputs_names(tiny_model, pixels, tmp_path):
    model = load(tiny_model)
    model.config.id2label = {0: "un", 1: "deux", 2: "trois"}
    model.save_pretrained(tmp_path)
    again = load(tmp_path)
    assert again.config.label2id == {"un": 0, "deux": 1, "trois": 2}
    torch.testing.assert_close(dict(again(**pixels)), dict(load(tiny_model)(**pixels)))
    model.config.id2label = {0: "un"}
    with pytest.raises(ValueError, match="1 labels, and the model has 3 outputs"):
        model.save_pretrained(tmp_path)


@torch.no_grad()
def test_training_mode_alone_changes_no_answer(tiny_model, pixels):
    model = load(tiny_model)
    model.heads.dishes.network_weight.fill_(0.3)
    before = model(**pixels)
    torch.testing.assert_close(dict(model.train().eval()(**pixels)), dict(before), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_gets_outputs_that_learn(architecture, plain):
    dishes = [] if architecture == "thesis" else ["a", "b"]
    labels = {"dishes": dishes, "taught": dishes, "num_categories": len(dishes), "ingredients": ["egg", "rice"]}
    torch.manual_seed(0)
    old = build_heads(HeadSpec(8, architecture, **labels, plain=plain, width=16, ingredient_width=4)).eval()
    heads = relabel(old, ["x", "y", "b"], {"b": "b"} if dishes else {})
    heads(torch.randn(1, 8)).logits.log_softmax(1)[0, 0].backward()
    assert heads.network.category_out.bias.grad.sign().tolist() == [1, -1, -1]
