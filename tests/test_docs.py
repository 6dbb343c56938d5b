"""Runs the `sh` and `python` examples of the manual, with the tiny model in place of the built-in one."""

import re
import shlex
import shutil
from unittest.mock import Mock

import pytest

import tiny
from conftest import ROOT
from dishlens.cli import main
from dishlens.cli.arguments import parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def home(tmp_path, monkeypatch, tiny_model, menu, photo):
    """A folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name in ("built-in", "built-in-small"):
        shutil.copytree(tiny_model, tmp_path / ".models" / name)
    monkeypatch.setattr("dishlens.runtime.checkpoint.BUILT_IN_MODELS", tmp_path / ".models")
    monkeypatch.setattr("dishlens.quiet.set_up", lambda: None)
    monkeypatch.setattr("dishlens.demo.serve", Mock())  # It would block. The page has tests of its own.
    for name in ("lunch.jpg", "dinner.jpg"):
        shutil.copy(photo, name)
    shutil.copytree(menu, "menu")
    shutil.copytree(tiny_model, "you/menu")
    tiny.write_folders(tmp_path / "my-cuisine", 4)
    (tmp_path / "my-recipes").mkdir()
    for title in ("Tofu stew", "Garlic rice"):
        text = f"# {title}\n\n## Ingredients\n\n- {title.split()[0]}\n- 1 egg\n\n## Steps\n\n1. Cook it.\n"
        (tmp_path / "my-recipes" / f"{title}.md").write_text(text)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name)
def test_the_examples_run(page, home, lens):
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python" and "127.0.0.1:7860" in code:
            from dishlens.demo import Page

            with Page(lens) as served:
                exec(code.replace("http://127.0.0.1:7860", served.url), {})
        elif language == "python":
            exec(code, {})
        for words in (shlex.split(line, comments=True) for line in code.splitlines() if language == "sh"):
            if words[:2] == ["dishlens", "publish"]:  # tests/hub runs it against a stand-in for the Hub.
                assert parser().parse_args(words[1:]).space
            elif words[:1] == ["dishlens"]:
                assert main(words[1:]) == 0, words


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
