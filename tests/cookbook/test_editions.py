"""An index follows its sources, and several indexes serve as one."""

import json
import shutil

import pytest

from dishlens import DishLens, index, train
from dishlens.cli import main
from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.joining import starter_folder
from dishlens.hub.publish import publish

SATAY, SOUP = ("chicken", "oil"), ("leek", "salt")


@pytest.fixture
def add(tmp_path, tiny_model):
    """Index into one book, and give its recipes as (title, ingredient...)."""

    def run(*sources, output=tmp_path / "book", **options):
        run.report = index(sources, output, model=tiny_model, **options)
        return sorted((recipe.title, *recipe.ingredients) for recipe in Cookbook(output))

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, *lines, title=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        listed = "".join(f"- {line}\n" for line in lines)
        path.write_text(f"# {title or path.stem}\n## Ingredients\n{listed}## Method\nCook the {path.stem}.\n")
        return path

    return write


@pytest.mark.parametrize("way", ["file", "parent", "renamed", "file in renamed", "copied"])
def test_an_edited_recipe_has_one_edition_by_any_path(way, add, write, tmp_path):
    write("all/mine/Soup.md", *SOUP)
    folder = write("all/mine/Satay.md", *SATAY).parent
    add(folder)
    if "renamed" in way or way == "copied":
        folder = (shutil.copytree if way == "copied" else shutil.move)(folder, tmp_path / "other")
    path = write(folder / "Satay.md", *SATAY, "peanuts")
    source = path if "file" in way else folder.parent if way == "parent" else folder
    assert add(source, prune=True) == [("Satay", *SATAY, "peanuts"), ("Soup", *SOUP)]
    assert (add.report.added, add.report.changed, add.report.gone) == ([], ["Satay"], [])


def test_what_is_gone_from_a_renamed_folder_can_be_pruned_later(add, write, tmp_path):
    write("mine/Soup.md", *SOUP)
    add(write("mine/Satay.md", *SATAY).parent)
    folder = (tmp_path / "mine").rename(tmp_path / "ours")
    (folder / "Soup.md").unlink()
    assert (len(add(folder)), add.report.gone) == (2, ["Soup"])
    assert add(folder, prune=True) == [("Satay", *SATAY)]


def test_renumbered_rows_replace_by_title(add, write_recipes):
    add(write_recipes("r.jsonl", (1, "Satay", "chicken"), (2, "Soup", "leek"), (3, "Soup", "peas"), (4, "Tea", "tea")))
    source = write_recipes("r.jsonl", (1, "Soup", "peas"), (2, "Satay", "nuts"), (3, "Soup", "leek"), (4, "Pie", "fig"))
    assert add(source) == [("Pie", "fig"), ("Satay", "nuts"), ("Soup", "leek"), ("Soup", "peas"), ("Tea", "tea")]
    summary = add.report.summary()
    assert "Added: 1 (Pie)\nChanged: 1 (Satay)\nUnchanged: 2\n" in summary
    assert "but kept (--prune removes them): 1 (Tea)" in summary


def test_a_new_title_is_a_new_edition(add, write):
    add(write("mine/a.md", *SATAY, title="Skewers").parent)
    assert add(write("mine/a.md", *SATAY, "nuts", title="Satay").parent) == [("Satay", *SATAY, "nuts")]


def test_two_cooks_versions_both_stay(add, write):
    add(write("ada/Satay.md", *SATAY).parent)
    assert len(add(write("bo/Satay.md", *SATAY, "peanuts").parent, prune=True)) == 2


def test_pruning_spares_other_sources_and_unreadable_files(add, write, tmp_path, tiny_model):
    soup, tea, satay = write("mine/Soup.md", *SOUP), write("mine/Tea.md", "tea"), write("mine/Satay.md", *SATAY)
    add(soup.parent, write("other/Pie.md", "fig").parent)
    add(soup)
    soup.unlink()
    tea.write_bytes(b"# Th\xe9")
    command = ["index", str(satay.parent), "--output", str(tmp_path / "book"), "--model", str(tiny_model), "--prune"]
    assert main(command) == 0
    assert sorted(recipe.title for recipe in Cookbook(tmp_path / "book")) == ["Pie", "Satay", "Tea"]
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in (tmp_path / "book").iterdir())


def test_the_report_counts_what_recipes_lack(add, tmp_path):
    rows = "title,ingredients,method,image,cost\nRice,,Boil.,,1\nSoup,leek,,,2\nTea,tea,,gone.jpg,3\n"
    (tmp_path / "r.csv").write_text(rows)
    add(tmp_path / "r.csv")
    lines = add.report.summary().splitlines()
    assert lines[1:3] == [
        "Without ingredients, so never shown as free of anything: 1 (Rice)",
        "Without steps: 2 (Soup, Tea)",
    ]
    assert "r.csv: cost." in lines[3] and lines[4].startswith("Without their photo: 1 (")


@pytest.fixture
def books(add, write, tmp_path):
    for name, lines in (("Soup", SOUP), ("Satay", SATAY)):
        add(write(f"{name}.md", *lines), output=tmp_path / name)
    return [str(tmp_path / "Soup"), str(tmp_path / "Satay")]


def test_cookbooks_are_joined_once_from_their_vectors(books, tiny_model, embedded, add, write, tmp_path):
    embedded()
    book = DishLens.from_pretrained(tiny_model, books).cookbook
    written = (book.folder / "index.json").stat().st_mtime_ns
    assert [recipe.title for recipe in book] == ["Soup", "Satay"]
    assert (DishLens.from_pretrained(tiny_model, books).cookbook.folder / "index.json").stat().st_mtime_ns == written
    assert embedded() == (0, 0)
    add(write("Soup.md", *SOUP, "nuts"), output=tmp_path / "Soup")
    assert DishLens.from_pretrained(tiny_model, books).cookbook[0].ingredients == (*SOUP, "nuts")


def test_starter_names_the_built_in_cookbook(books, tiny_model, photo, capsys):
    command = ["predict", str(photo), "--model", str(tiny_model), "--json", "--assume-food", "--top-recipes", "9999"]
    assert main([*command, "--cookbook", books[1], "--cookbook", "starter"]) == 0
    titles = {recipe["title"] for recipe in json.loads(capsys.readouterr().out)["recipes"]}
    assert {"Satay", Cookbook(starter_folder())[0].title} < titles
    book = DishLens.from_pretrained(tiny_model, [books[1], "starter"]).cookbook
    assert (book[0].title, len(book), book.model_written) == ("Satay", len(Cookbook(starter_folder())) + 1, True)


def test_training_and_publishing_take_several(books, tiny_backbone, tiny_model, menu, write, tmp_path):
    given = [books[0], write("Tea.md", "tea")]
    record = train(menu, tmp_path / "model", backbone=str(tiny_backbone), width=8, epochs=1, cookbook=given)
    assert {"Soup", "Tea"} < {recipe.title for recipe in Cookbook(tmp_path / "model" / "cookbook")}
    assert "--cookbook Soup --cookbook Tea.md" in record["command"]
    publish("ada/menu", model=tiny_model, cookbook=books, dry_run=tmp_path / "dry")
    assert [recipe.title for recipe in Cookbook(tmp_path / "dry" / "cookbook")] == ["Soup", "Satay"]
