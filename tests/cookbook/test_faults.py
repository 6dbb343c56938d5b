"""`dishlens index` on bad days, and indexes that are damaged."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import save_file

from dishlens.cookbook import store
from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.build import build_index
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError
from dishlens.runtime.tower import Runtime, Tower

OLD = [Recipe("1", "Soup", ("2 leeks",)), Recipe("2", "Stew", ("beef",))]
MANY = [Recipe(f"n{at}", f"Pie {at}", ("apple",)) for at in range(200)]

# One process imports everything. For each point, a fork of it adds recipes and is killed there.
KILLED = """
import os, signal, sys, torch
torch.set_num_threads(1)
from transformers import AutoTokenizer, SiglipTextModel
from dishlens import index
from dishlens.cookbook import build, store
from dishlens.runtime.tower import Tower
source, model, *folders = sys.argv[1:]
points = [(store, "to_table", 2), (Tower, "__call__", 2), (store, "checksums", 2)]
points += [(os, "rename", turn) for turn in (1, 3, 5)]
for folder, (owner, name, turn) in zip(folders, points, strict=True):
    if not (child := os.fork()):
        real, calls = getattr(owner, name), []
        def deadly(*arguments, **options):
            calls.append(1)
            if len(calls) == turn:
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*arguments, **options)
        setattr(owner, name, deadly)
        index(source, folder, model=model)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL, name
"""


@pytest.fixture(scope="module")
def original(make_book):
    book = make_book(OLD)
    (book.folder / "notes.txt").write_text("mine")
    return book.folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "book")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(folder, **changes):
    manifest = {**json.loads((folder / store.MANIFEST).read_bytes()), **changes}
    (folder / store.MANIFEST).write_text(json.dumps({k: v for k, v in manifest.items() if v is not ...}))


def test_an_interrupted_build_changes_nothing_and_resumes(folder, original, checkpoint, embedded, monkeypatch):
    run, calls = Tower.__call__, []

    def interrupted(self, inputs):
        calls.append(len(inputs))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run(self, inputs)

    monkeypatch.setattr(Tower, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build_index(MANY, folder, checkpoint, Runtime())
    assert contents(folder) == contents(original)
    assert build_index(MANY, folder, checkpoint, Runtime()).total == 202
    assert embedded() == (200, 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_a_killed_build_leaves_a_whole_index(original, tiny_model, checkpoint, write_recipes, run_python, tmp_path):
    source = write_recipes("r.jsonl", *((str(at), f"Killed {at}", "apple") for at in range(200)))
    folders = [shutil.copytree(original, tmp_path / "books" / str(at)) for at in range(6)]
    run_python("-c", KILLED, source, tiny_model, *folders)
    assert all(contents(folder) == contents(original) for folder in folders[:4])
    for folder, count in zip(folders, (2, 2, 2, 2, 202, 202), strict=True):
        assert len(list(Cookbook.load(folder))) == count
        assert build_index(MANY[:1], folder, checkpoint, Runtime()).total == count + 1
        assert (folder / "notes.txt").read_text() == "mine"
    assert sorted((tmp_path / "books").iterdir()) == folders


@pytest.mark.parametrize("room", [100, 14_000], ids=["recipes", "vectors"])
def test_a_full_disk_is_reported_and_changes_nothing(folder, original, checkpoint, make_book, room):
    resource = pytest.importorskip("resource")
    make_book(MANY)  # The feature cache then needs no room.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(DishLensError, match=r"could not write the cookbook.*free space"):
            build_index(MANY, folder, checkpoint, Runtime())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert contents(folder) == contents(original)
    assert list(folder.parent.iterdir()) == [folder]


def test_a_source_that_fails_or_is_empty_does_not_overwrite(folder, original, checkpoint):
    def failing():
        yield from MANY
        raise DishLensError("unreadable")

    for recipes, message in ((failing(), "unreadable"), ([], "found none")):
        with pytest.raises(DishLensError, match=message):
            build_index(recipes, folder, checkpoint, Runtime(), overwrite=True)
    assert contents(folder) == contents(original)


def test_builds_at_once_all_count_and_an_open_book_stays_usable(folder, checkpoint, make_book):
    make_book(MANY)
    opened = Cookbook(folder)
    with ThreadPoolExecutor(3) as pool:
        totals = pool.map(lambda at: build_index(MANY[at:30:3], folder, checkpoint, Runtime()).total, range(3))
        assert sorted(totals) == [12, 22, 32]
    assert {recipe.id for recipe in Cookbook(folder)} == {recipe.id for recipe in OLD + MANY[:30]}
    assert list(opened) == OLD


def test_a_book_that_is_replaced_while_it_opens_is_opened_again(folder, checkpoint, monkeypatch):
    checksums = store.checksums

    def replacing(path):
        monkeypatch.setattr(store, "checksums", checksums)
        build_index(MANY[:1], folder, checkpoint, Runtime())
        return checksums(path)

    monkeypatch.setattr(store, "checksums", replacing)
    assert len(list(Cookbook(folder))) == 3


@pytest.mark.parametrize("name", store.FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "flipped", "another's"])
def test_a_damaged_file_is_refused_and_can_be_overwritten(folder, checkpoint, make_book, name, damage):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage == "another's":
        shutil.copy(make_book(MANY[:1] + OLD[:1]).folder / name, folder)
    elif damage != "missing":
        flipped = data[:-20] + bytes([data[-20] ^ 0xFF]) + data[-19:]
        (folder / name).write_bytes({"empty": b"", "cut": data[:-9], "flipped": flipped}[damage])
    for attempt in (lambda: Cookbook.load(folder), lambda: build_index(OLD, folder, checkpoint, Runtime())):
        with pytest.raises(DishLensError, match=r"is damaged.*--overwrite"):
            attempt()
    build_index(OLD, folder, checkpoint, Runtime(), overwrite=True)
    assert list(Cookbook(folder)) == OLD
    assert (folder / "notes.txt").read_text() == "mine"


def test_damage_deep_in_the_recipes_shows_when_they_are_read(make_book, drawn):
    book = make_book(Recipe(str(at), "Pie", (), photo=drawn((99, 99, 99), at)) for at in range(80))
    with (book.folder / store.RECIPES).open("rb+") as file:
        file.seek(20_000)
        file.write(b"damage")
    damaged = Cookbook(book.folder)
    with pytest.raises(DishLensError, match="is damaged"):
        damaged[0]


def test_an_index_without_checksums_opens_and_is_still_checked(folder):
    edit_manifest(folder, checksums=...)
    tensors = {name: tensor.clone() for name, tensor in Cookbook(folder).tensors.items()}
    for change in ({"text": tensors["text"][:1]}, {"members": torch.tensor([0, 99], dtype=torch.int32)}):
        save_file({**tensors, **change}, folder / store.VECTORS)
        with pytest.raises(DishLensError, match="is damaged"):
            Cookbook(folder)


@pytest.mark.parametrize("change", [{"text_key": ...}, {"ingredients": 3}, {"own_ingredients": [3]}])
def test_a_manifest_with_a_bad_entry_is_refused(folder, change):
    edit_manifest(folder, **change)
    with pytest.raises(DishLensError, match="is damaged"):
        Cookbook(folder)


def test_a_newer_format_is_neither_read_nor_added_to(folder, checkpoint):
    edit_manifest(folder, format_version=store.FORMAT_VERSION + 1)
    before = contents(folder)
    for attempt in (lambda: Cookbook.load(folder), lambda: build_index(OLD, folder, checkpoint, Runtime())):
        with pytest.raises(DishLensError, match=rf"format version {store.FORMAT_VERSION + 1}.*Upgrade dishlens"):
            attempt()
    assert contents(folder) == before
