"""Loading by Hub id."""

import io
import json
import shutil

import datasets
import pytest
from huggingface_hub import ModelCard

import tiny
from dishlens import DishLens, DishLensError, index, train
from dishlens.cookbook.book import Cookbook
from dishlens.hub.remote import files_in
from dishlens.runtime.backbone import Backbone


def contents(folder):
    return {name: file.read_bytes() for name, file in files_in(folder).items()}


def test_a_repositorys_code_is_neither_run_nor_downloaded(hub, tiny_model, lens, photo, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "planted")
    for file in (*folder.glob("*.py"), folder / "cookbook" / "extra.py"):
        file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_bytes())
    for settings in (config, config["backbone_settings"]):  # transformers would fetch such a kernel, and run it.
        settings["attn_implementation"] = "kernels-community/planted"
    (folder / "config.json").write_text(json.dumps(config))
    hub.add("cook/menu", contents(folder))
    for source in ("cook/menu", folder):
        loaded = DishLens.from_pretrained(source, fast=False)
        assert loaded(photo).categories[0].label == lens(photo).categories[0].label
        assert type(loaded.model).__module__ == "dishlens.model.modeling"
    assert not (tmp_path / "ran").exists()
    assert not [line for line in hub.requests if line.endswith(".py") or "planted" in line]


def test_revision_token_and_local_files_only(hub, tiny_model, lens, monkeypatch):
    repo = hub.add("cook/menu", contents(tiny_model), private=True)
    first, config = repo.head, json.loads(repo.files["config.json"])
    config["heads"]["dishes"][0] = config["heads"]["taught"][0] = "renamed"
    repo.commit({**repo.files, "config.json": json.dumps(config).encode()})
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(DishLensError, match="hf auth login"):
        DishLens.from_pretrained("cook/menu")
    assert DishLens.from_pretrained("cook/menu", token="read-token").spec.dishes[0] == "renamed"
    assert DishLens.from_pretrained("cook/menu", token="read-token", revision=first).spec == lens.spec
    hub.requests.clear()
    assert DishLens.from_pretrained("cook/menu", local_files_only=True).spec.dishes[0] == "renamed"
    with pytest.raises(DishLensError, match="cook/other"):
        DishLens.from_pretrained("cook/other", local_files_only=True)
    assert not hub.requests


def test_offline_the_cache_is_used_or_one_line_says_why_not(hub, tiny_model, lens):
    hub.add("cook/menu", contents(tiny_model))
    DishLens.from_pretrained("cook/menu")
    hub.stop()
    assert DishLens.from_pretrained("cook/menu").spec == lens.spec
    for model in ("cook/other", None):
        with pytest.raises(DishLensError, match=r"\Athe .* could not be loaded from the Hub .* the network.*\Z"):
            DishLens.from_pretrained(model)


@pytest.mark.parametrize("lost", ["model.safetensors", "preprocessor_config.json"])
def test_the_first_download_is_announced_recovers_and_happens_once(hub, tiny_backbone, said, lost):
    files = contents(tiny_backbone)
    hub.add("lab/eyes", {**files, "model.safetensors": files["model.safetensors"].ljust(3_000_000)})
    hub.broken[f"GET .*/{lost}"] = "cut"
    with pytest.raises(DishLensError, match=r"\A.*lab/eyes.*network.*\Z"):
        Backbone.pretrained("lab/eyes")
    assert "Downloading lab/eyes (3 MB)" in said.text
    hub.broken.clear()
    backbone = Backbone.pretrained("lab/eyes")
    assert (backbone.pixels.image_size, (backbone.folder / "model.safetensors").stat().st_size) == (64, 3_000_000)
    hub.requests.clear()
    said.clear()
    assert Backbone.pretrained("lab/eyes") == backbone
    assert (hub.requests, said.text) == ([], "")


def test_a_file_that_the_repository_lacks_is_not_asked_for_again(hub, tiny_backbone):
    hub.add("lab/eyes", contents(tiny_backbone))
    text = Backbone.pretrained("lab/eyes").text_source()
    folder = text.locate()
    hub.requests.clear()
    assert text.locate() == folder
    assert not (folder / "spiece.model").exists()
    assert not hub.requests


def test_train_and_index_read_a_data_set_by_id(hub, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", hub.address)
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)  # The viewer is another host.
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    rows = [
        {"image": tiny.draw(colour, copy), "category": dish, "title": dish, "ingredients": lines}
        for dish, (colour, lines, _) in tiny.MENU.items()
        for copy in range(8)
    ]
    table = io.BytesIO()
    datasets.Dataset.from_list(rows).to_parquet(table)
    hub.add("cook/photos", {"data/train-00000-of-00001.parquet": table.getvalue()}, "dataset", private=True)
    record = train("cook/photos", tmp_path / "model", model=str(tiny_model), epochs=1)
    assert sum(record["photos"].values()) == len(rows)
    assert ModelCard.load(tmp_path / "model/README.md").data.datasets == ["cook/photos"]
    index(["cook/photos"], tmp_path / "book", model=tiny_model)
    assert {recipe.title for recipe in Cookbook(tmp_path / "book")} == set(tiny.MENU)
