"""`dishlens index` on good days."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import tiny
from dishlens import DishLens, index
from dishlens.cli import main
from dishlens.cookbook import store
from dishlens.cookbook.book import STARTER, Cookbook
from dishlens.cookbook.recipe import Recipe
from dishlens.cookbook.search import Search
from dishlens.errors import DishLensError
from dishlens.model.answer import Prediction
from dishlens.runtime.backbone import Backbone

SOUP, STEW, PIE = ("1", "Soup", "2 leeks"), ("2", "Stew", "1 kg beef"), ("3", "Pie", "3 apples")


@pytest.fixture
def add(tmp_path, tiny_model):
    """Index into one book, and give its recipes as (id, title, ingredient...)."""

    def run(*sources, output=tmp_path / "book", **options):
        run.report = index(sources, output, model=tiny_model, **options)
        run.book = Cookbook(Path(output))
        return sorted((recipe.id, recipe.title, *recipe.ingredients) for recipe in run.book)

    return run


@pytest.fixture
def pictured(tmp_path, drawn):
    def write(name, colour):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.md").write_text(f"# {name}\n## Ingredients\n- tofu\n")
        (tmp_path / name / f"{name}.png").write_bytes(drawn(colour))
        return tmp_path / name

    return write


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A Hub whose data sets are the folders of `hub`."""

    def snapshot_download(repo_id, *, allow_patterns, repo_type, **_):
        assert repo_type == "dataset"
        folder = tmp_path / "snapshot"
        folder.mkdir(exist_ok=True)
        for name in allow_patterns:
            shutil.copy(tmp_path / "hub" / repo_id / name, folder)
        return str(folder)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return tmp_path / "hub"


def test_the_commands_index_report_and_search(tmp_path, tiny_model, photo, write_recipes, capsys):
    source = write_recipes("r.jsonl", SOUP, ("2", "Stew", "beef", "Zzyzx"), ("3", None, "salt"))
    book, model = str(tmp_path / "book"), ["--model", str(tiny_model)]
    assert main(["index", str(source), "--output", book, *model]) == 0
    said = capsys.readouterr().out
    assert all(part in said for part in ("Read 2 recipes", "no title: ", "r.jsonl, ", "66.7% of 3", "1 x zzyzx"))
    assert (
        main(["predict", str(photo), "--cookbook", book, "--json", "--assume-food", "--without", "beef", *model]) == 0
    )
    assert [recipe["id"] for recipe in json.loads(capsys.readouterr().out)["recipes"]] == ["1"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["book", "r.jsonl"]


def test_every_field_comes_back(make_book, drawn):
    full = Recipe("7", "汤", ("a", "b"), ("c",), ("d",), "e", "f", "g", "2", "h", "https://i.example", {"fat": "1 g"})
    full = replace(full, ingredient_groups=("", "j"), instruction_groups=("k",), times={"l": "1 h"}, notes=("m",))
    recipes = [replace(full, id=str(at)) for at in range(store.ROW_GROUP + 2)]
    book = make_book([*recipes, replace(full, photo=drawn((99, 99, 99))), replace(full, photo=b"no photo")])
    assert list(book)[:-2] == recipes
    assert (book[store.ROW_GROUP], book[-1]) == (recipes[store.ROW_GROUP], full)
    assert book[-2].photo.startswith(b"\xff\xd8")
    assert book.photo_rows.tolist() == [len(recipes)]


def test_adding_embeds_only_what_is_new_and_gives_the_same_vectors(add, pictured, embedded, tmp_path):
    red, green = pictured("red", (200, 30, 30)), pictured("green", (30, 200, 30))
    add(red)
    assert embedded() == (1, 1)
    add(green)
    assert embedded() == (1, 1)
    assert len(add(green, red)) == add.report.replaced == 2
    assert embedded() == (0, 0)
    book = add.book
    add(book.folder, output=tmp_path / "copy")
    assert embedded() == (0, 0)
    assert list(add.book) == list(book)
    add(green, red, output=tmp_path / "at-once")
    for name in ("text", "photos"):
        torch.testing.assert_close(add.book.tensors[name], book.tensors[name], atol=2e-3, rtol=2e-3)


def test_indexing_again_updates_and_does_not_duplicate(add, write_recipes, tmp_path):
    source = write_recipes("a/r.jsonl", SOUP, STEW, (None, "Toast", "bread"))
    assert len(add(source, source, source.parent)) == 3
    assert "an exact repeat: Soup" in add.report.summary()
    write_recipes("a/r.jsonl", (*SOUP, "salt"), (None, "Toast", "rye bread"))
    found = add(source)
    assert sorted(recipe[1:] for recipe in found) == [("Soup", "2 leeks", "salt"), STEW[1:], ("Toast", "rye bread")]
    assert add(shutil.copy(source, tmp_path / "moved.jsonl")) == add(tmp_path / "book") == found
    assert add(write_recipes("pie.jsonl", PIE), overwrite=True) == [PIE]


def test_ids_that_clash_between_sources_lose_nothing(add, write_recipes, tmp_path):
    clashing = [SOUP, ("1", "Soup", "1 pumpkin"), ("1", "Stew", "beef"), ("1", "Stew", "lamb")]
    sources = [write_recipes(f"{at}.jsonl", recipe) for at, recipe in enumerate(clashing)]
    assert [add(source) for source in sources][-1] == sorted(clashing) == add(*sources, output=tmp_path / "at-once")


def test_a_uuid_names_one_recipe_in_every_export(add, write_recipes):
    uuid = "0b0e7a52-3c1d-4f6e-8a90-1234567890ab"
    add(write_recipes("may.jsonl", (uuid, "Soup", "leek")))
    assert add(write_recipes("june.jsonl", (uuid, "Soup", "leek", "salt"))) == [(uuid, "Soup", "leek", "salt")]


def test_an_output_inside_the_source_folder_is_not_read_back(add, write_recipes):
    folder = write_recipes("mine/r.jsonl", SOUP).parent
    add(folder, output=folder / "book")
    write_recipes("mine/r.jsonl", (*SOUP, "salt"))
    assert add(folder, output=folder / "book") == [(*SOUP, "salt")]
    assert not add.report.skipped


def test_the_output_may_be_the_current_folder(add, write_recipes, tmp_path, monkeypatch):
    (tmp_path / "here" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    add(write_recipes("a.jsonl", SOUP), output=".")
    assert add(write_recipes("b.jsonl", STEW), output=".") == [SOUP, STEW]
    assert {path.name for path in Path.cwd().iterdir()} == {".git", ".dishlens.json", *store.FILES}


@pytest.mark.parametrize("name", ["notes.txt", "index.json", "recipes.parquet"])
def test_a_folder_that_is_not_an_index_is_never_written(add, write_recipes, name):
    source, own = write_recipes("r.jsonl", SOUP), write_recipes(f"book/{name}", STEW)
    before = own.read_bytes()
    for output in (own.parent, own):
        with pytest.raises(DishLensError, match="is not a cookbook index"):
            add(source, output=output, overwrite=True)
        with pytest.raises(DishLensError, match="dishlens index"):
            Cookbook.load(output)
    assert [path.read_bytes() for path in own.parent.iterdir()] == [before]


def test_own_recipes_join_the_starter(add, write_recipes):
    assert len(add(STARTER, write_recipes("r.jsonl", SOUP))) == len(Cookbook(STARTER)) + 1
    assert add.book.model_written


@pytest.mark.parametrize("source", ["my book", "cook/book"])
def test_an_index_that_does_not_fit_gives_a_command_that_works(
    source, make_book, checkpoint, tiny_model, drawn, hub, photo, tmp_path, monkeypatch
):
    backbone = Backbone.pretrained(str(tiny.write_siglip(tmp_path / "other", seed=1)))
    other = replace(checkpoint, backbone=backbone, text=backbone.text_source())
    book = make_book([Recipe("1", "Soup", ("leek",), photo=drawn((99, 99, 99)))], other)
    shutil.copytree(book.folder, hub / source if "/" in source else tmp_path / source)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DishLensError, match=r"another text tower.*another backbone") as caught:
        DishLens.from_pretrained(tiny_model, source)
    command = shlex.split(str(caught.value).partition("To rebuild it: dishlens ")[2])
    assert command[1] == source
    assert main(command) == 0
    lens = DishLens.from_pretrained(tiny_model, command[command.index("--output") + 1])
    assert [recipe.title for recipe in lens(photo, assume_food=True).recipes] == ["Soup"]
    assert list(lens.cookbook) == list(book)


def test_other_heads_search_the_same_index_without_the_towers(
    add, pictured, embedded, checkpoint, tiny_model, tmp_path
):
    add(pictured("red", (200, 30, 30)), pictured("green", (30, 200, 30)))
    weights = shutil.copytree(tiny_model, tmp_path / "tuned") / "model.safetensors"
    tensors = {
        name: t * 1.5 if name.startswith("heads.network.ingredient") else t.clone()
        for name, t in load_file(weights).items()
    }
    weights.unlink()
    save_file(tensors, weights)
    embedded()
    searches = Search(add.book, checkpoint.heads), DishLens.from_pretrained(weights.parent, add.book.folder).search
    before, after = (
        search.scores(Prediction.of(search.heads, torch.ones(32)), "photo").tolist() for search in searches
    )
    assert before != after
    index(add.book.folder, add.book.folder, model=weights.parent)
    assert embedded() == (0, 0)


@pytest.mark.parametrize(
    "table",
    [
        "name,parents,aliases\nkuli kuli,peanut,zzyzx|qwxv\nleek,,poireau\n",
        "\ufeffMy ingredients;;;\r\n;;;\r\nName;PARENTS;Aliases ;\r\n"
        "Kuli Kuli;Peanuts;zzyzx, qwxv;\r\n;;;\r\nleek;;poireau;\r\n",
        'name,parents,aliases\r\nkuli kuli,peanut,"zzyzx\nqwxv"\r\nleek,,poireau\r\n',
    ],
)
def test_own_ingredients_match_filter_and_stay(add, write_recipes, tmp_path, tiny_model, photo, table):
    (own := tmp_path / "own.csv").write_text(table, encoding="utf-8", newline="")
    add(write_recipes("a.jsonl", ("1", "Snack", "2 zzyzx")), ingredients=own)
    add(write_recipes("b.jsonl", ("2", "Treat", "qwxv"), ("3", "Soup", "1 poireau")))
    assert not add.report.unmatched
    lens = DishLens.from_pretrained(tiny_model, add.book.folder)
    assert [(r.id, r.matched + r.missing) for r in lens(photo, assume_food=True, without="peanut").recipes] == [
        ("3", ["leek"])
    ]
    assert {recipe.id for recipe in lens(photo, assume_food=True, containing="kuli kuli").recipes} == {"1", "2"}


def test_a_later_table_of_ingredients_corrects_an_earlier_one(add, write_recipes, tmp_path):
    source, own = write_recipes("a.jsonl", ("1", "Snack", "zzyzx")), tmp_path / "own.csv"
    for name in ("leek", "onion"):
        own.write_text(f"name,aliases\n{name},zzyzx\n")
        add(source, ingredients=own)
        assert add.book.ingredient_names == [name]
    for table, message in (
        ("name\n", "a row for each"),
        ("name,colour\na,b\n", "colour"),
        ("name,parents\na,qq\n", "'qq'"),
    ):
        own.write_text(table)
        with pytest.raises(DishLensError, match=message):
            add(source, ingredients=own)


def test_half_an_emoji_or_a_nul_costs_no_recipe(add, write_recipes, make_book, tiny_model, photo):
    odd = "a\ud83d b\0c"
    assert add(write_recipes("r.jsonl", (odd, odd, f"leek {odd}"))) == [("a? b\0c", "a? b\0c", "leek a? b\0c")]
    lens = DishLens.from_pretrained(tiny_model, add.book.folder)
    assert (
        lens(photo, assume_food=True, title=odd, containing="leek", without="x\ud83d\0").recipes[0].title == "a? b\0c"
    )
    (recipe,) = make_book([Recipe(odd, odd, (odd,), (odd,), (odd,), odd, nutrition={odd: odd})])
    assert (recipe.dish, recipe.nutrition) == ("a? b\0c", {"a? b\0c": "a? b\0c"})


def test_the_report_stays_short_however_much_is_skipped(add, write_recipes):
    add(write_recipes("r.jsonl", SOUP, *((str(at), f"Empty {at}") for at in range(500))))
    assert len(add.report.skipped) == 500
    assert len(add.report.summary().splitlines()) < 30
    assert "and 480 more" in add.report.summary()
