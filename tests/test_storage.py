import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import Timeout
from hypothesis import given, settings
from hypothesis import strategies as st

from dishlens.errors import DishLensError
from dishlens.ownership import WRITTEN, files_in
from dishlens.storage import beside, cache_folder, is_occupied, locked, recover, staged, staged_file

OWN = ()
WROTE = {"a": "old", "gone": "old", "inner/x": "old"}
OLD = {**WROTE, "b": "mine", "mine/notes": "mine"}
NEW = {"a": "new", "b": "new", "inner/y": "new", "kept-1/b": "mine", "mine/notes": "mine"}
INDEX = ("index.json", "recipes.parquet", "vectors.safetensors")

# Replaces the folder, and is killed just before its Nth change to the file system.
KILLED = """
import itertools, os, pathlib, signal, sys
from dishlens.storage import staged
changes = itertools.count()
def hook(event, _):
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") and next(changes) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
with staged(pathlib.Path(sys.argv[1]), ()) as new:
    (new / "inner").mkdir()
    for name in ("a", "b", "inner/y"):
        (new / name).write_text("new")
"""


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {name: file.read_text() for name, file in files_in(folder).items() if file.name != WRITTEN}


def write(folder, files, own=OWN):
    with staged(folder, own) as new:
        fill(new, files)
    return folder


def earlier(folder):
    return fill(write(folder, WROTE), OLD)


def test_replacing_keeps_the_folder_itself_and_the_users_files_and_leaves_no_litter(tmp_path, monkeypatch):
    folder = earlier(tmp_path / "out")
    inode = (folder / "mine/notes").stat().st_ino
    monkeypatch.chdir(folder)
    with staged(Path(), OWN) as new:
        fill(new, {"a": "new", "b": "new", "inner/y": "new"})
        assert contents(folder) == OLD
    assert contents(Path()) == contents(folder) == NEW
    assert (folder / "mine/notes").stat().st_ino == inode
    assert list(tmp_path.iterdir()) == [folder]


def test_without_own_names_everything_is_replaced_also_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(fill(tmp_path / "out", OLD))
    with staged(tmp_path / "link") as new:
        fill(new, {"a": "new"})
    assert contents(tmp_path / "out") == {"a": "new"}
    assert (tmp_path / "link").is_symlink()


def test_an_edited_document_stays_and_gets_a_new_edition_only_when_there_is_news(tmp_path):
    folder = fill(write(tmp_path / "out", {"README.md": "1"}), {"README.md": "mine"})
    assert contents(write(folder, {"README.md": "1"})) == {"README.md": "mine"}
    for text in "233":
        assert contents(write(folder, {"README.md": text})) == {"README.md": "mine", "README.new.md": text}
    (folder / "README.new.md").replace(folder / "README.md")
    assert contents(write(folder, {"README.md": "4"})) == {"README.md": "4"}


def test_an_index_that_the_user_added_to_is_theirs_as_a_whole(tmp_path):
    first, second = ({f"cookbook/{name}": text for name in INDEX} for text in "12")
    folder = write(tmp_path / "out", first)
    theirs = contents(fill(folder, {"cookbook/recipes.parquet": "more"}))
    assert contents(write(folder, theirs)) == contents(write(folder, {})) == theirs
    assert contents(write(folder, second)) == second | {f"kept-1/{name}": text for name, text in theirs.items()}


def test_a_folder_without_a_record_loses_only_its_weights(tmp_path):
    own = ["model.safetensors", "README.md", "config.json", "curves.png"]
    folder = fill(tmp_path / "out", dict.fromkeys([*own, "cookbook/soup.md"], "old"))
    new = {"model.safetensors": "new", "README.md": "new", "config.json": "old"}
    left = dict.fromkeys(["kept-1/README.md", "kept-1/curves.png", "cookbook/soup.md"], "old")
    assert contents(write(folder, new, own)) == new | left
    assert contents(write(folder, {}, own)) == left


def test_nothing_outside_the_folder_is_touched(tmp_path):
    folder = write(tmp_path / "out", {"inner/x": "old"})
    (folder / "inner").rename(tmp_path / "elsewhere")
    (folder / "inner").symlink_to(tmp_path / "elsewhere")
    (folder / WRITTEN).write_text((folder / WRITTEN).read_text().replace("inner/", "../elsewhere/"))
    write(folder, {"inner/x": "new"})
    assert contents(tmp_path / "elsewhere") == {"x": "old"}
    assert (folder / "inner/x").read_text() == "new" and (folder / "kept-1/inner").is_symlink()


PATHS = st.sampled_from(["a", "b/c", "b/d.md", "README.md", "README.new.md", "c/index.json", "c/recipes.parquet"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sets(PATHS), st.sets(PATHS)), max_size=4))
def test_whatever_the_user_writes_outlives_every_replacement(tmp_path_factory, rounds):
    folder = write(tmp_path_factory.mktemp("rounds") / "out", {})
    for number, (users, ours) in enumerate(rounds):
        fill(folder, {name: f"mine {number} {name}" for name in users})
        before = {text for text in contents(folder).values() if text.startswith("mine")}
        new = {name: f"ours {number} {name}" for name in ours - {"README.new.md"}}
        assert set(contents(write(folder, new)).values()) >= before | set(new.values())


def test_a_lone_file_is_replaced_only_while_it_is_as_it_was_written(tmp_path):
    def draw(text, **options):
        with staged_file(tmp_path / "map.png", **options) as new:
            new.write_text(text)

    draw("1")
    draw("2")
    assert contents(tmp_path) == {"map.png": "2"}
    (tmp_path / "map.png").write_text("mine")
    with pytest.raises(DishLensError, match="--overwrite"):
        draw("3")
    draw("3", overwrite=True)
    assert contents(tmp_path) == {"map.png": "3", "map.kept-1.png": "mine"}


def test_a_failure_changes_nothing(tmp_path):
    folder = fill(tmp_path / "out", OLD)
    for target in (folder, tmp_path / "other"):
        with pytest.raises(KeyboardInterrupt), staged(target, OWN) as new:
            fill(new, {"a": "new"})
            raise KeyboardInterrupt
    assert contents(folder) == OLD
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_at_any_step_leaves_the_old_folder_or_the_new_one(tmp_path):
    outcomes = []
    for step in itertools.count():
        folder = earlier(tmp_path / str(step) / "out")
        status = subprocess.run([sys.executable, "-c", KILLED, folder, str(step)]).returncode
        hidden = not folder.exists()
        assert hidden or contents(folder) in (OLD, NEW)
        recover(folder)
        assert contents(folder) in (OLD, NEW)
        outcomes.append("hidden" if hidden else contents(folder)["a"])
        with staged(folder, OWN) as new:
            fill(new, {"a": "next"})
        assert contents(folder)["mine/notes"] == "mine"
        assert list(folder.parent.iterdir()) == [folder]
        if status != -signal.SIGKILL:
            break
    assert status == 0
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == ["old", "hidden", "new"]


def test_a_folder_that_a_kill_left_aside_is_never_deleted(tmp_path):
    folder = fill(tmp_path / "out", {"made": "since"})
    aside = fill(beside(folder, "old"), OLD)
    with pytest.raises(DishLensError, match=r"\.out\.old"), staged(folder, OWN):
        pass
    assert contents(aside) == OLD
    (folder / "made").unlink()
    recover(folder)
    assert contents(folder) == OLD


def test_the_lock_nests_and_keeps_others_out_although_its_file_comes_and_goes(tmp_path):
    folder, count = tmp_path / "out", tmp_path / "count"
    with locked(folder), ThreadPoolExecutor(1) as pool:
        with locked(folder):
            pass
        with pytest.raises(Timeout):
            pool.submit(lambda: locked(folder).acquire(timeout=0)).result()
    count.write_text("0")
    script = """
import pathlib, sys
from dishlens.storage import locked
folder, count = map(pathlib.Path, sys.argv[1:])
for _ in range(200):
    with locked(folder).acquire(poll_interval=1e-4):
        count.write_text(str(int(count.read_text()) + 1))
"""
    runs = [subprocess.Popen([sys.executable, "-c", script, folder, count]) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert contents(tmp_path) == {"count": "600"}


def test_a_mount_point_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path.resolve())
    with pytest.raises(DishLensError, match="a folder inside it"):
        locked(tmp_path)


def test_hidden_files_do_not_occupy_a_folder(tmp_path):
    assert not is_occupied(fill(tmp_path, {".DS_Store": "", ".git/HEAD": ""}))
    assert is_occupied(fill(tmp_path, {"notes": ""}))
    assert is_occupied(tmp_path / "notes")


def test_the_cache_follows_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("DISHLENS_CACHE", str(tmp_path / "own"))
    assert cache_folder() == tmp_path / "own"
    monkeypatch.delenv("DISHLENS_CACHE")
    assert cache_folder() == tmp_path / "dishlens"
