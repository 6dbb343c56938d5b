import json
import shutil

import pytest
from huggingface_hub import SpaceCard

from dishlens import DishLens, DishLensError
from dishlens.cli import main
from dishlens.cookbook import store
from dishlens.hub.publish import check_access, publish
from dishlens.hub.remote import Repository
from dishlens.model.modeling import CODE_FILES
from dishlens.ownership import files_in

MODEL, BOOK, SPACE = ("model", "cook/menu"), ("dataset", "cook/menu-cookbook"), ("space", "cook/page")


@pytest.fixture
def everything(tiny_model, examples):
    return {"model": tiny_model, "cookbook": tiny_model / "cookbook", "space": "cook/page", "examples": examples}


def writes(hub):
    return [line for line in hub.requests if line.startswith(("POST", "PUT"))]


def test_what_is_pushed_loads_by_id_and_answers_the_same(hub, everything, lens, photo, said):
    assert publish("cook/menu", **everything) == {
        "model": f"{hub.address}/cook/menu",
        "cookbook": f"{hub.address}/datasets/cook/menu-cookbook",
        "space": f"{hub.address}/spaces/cook/page",
    }
    assert DishLens.from_pretrained("cook/menu", "cook/menu-cookbook")(photo).to_dict() == lens(photo).to_dict()
    assert [repo.private for repo in hub.repos.values()] == [True] * 3
    for words in ("model.safetensors", "examples/tofu.jpg", "serves the cookbook cook/menu-cookbook", "training data"):
        assert words in said.text


def test_a_lens_pushes_its_model_privately_and_its_cookbook_only_when_asked(hub, lens, photo):
    assert lens.push_to_hub("cook/menu") == f"{hub.address}/cook/menu"
    assert list(hub.repos) == [MODEL] and hub.repos[MODEL].private
    assert not [name for name in hub.repos[MODEL].files if "recipes" in name]
    lens.push_to_hub("cook/open", private=False, cookbook=lens.cookbook.folder)
    assert not hub.repos["model", "cook/open"].private
    assert DishLens.from_pretrained("cook/open", "cook/open-cookbook")(photo) == lens(photo)


def test_the_published_cards_example_runs_by_id(hub, tiny_model, lens, photo, run_python, tmp_path):
    publish("cook/menu", model=tiny_model)
    example = hub.repos[MODEL].files["README.md"].decode().split("```python\n")[1].split("```")[0]
    assert 'model="cook/menu"' in example
    shutil.copyfile(photo, tmp_path / "dinner.jpg")
    printed = run_python("-c", f"import sys; sys.modules['dishlens'] = None\n{example}", cwd=tmp_path).stdout
    assert printed.startswith(f"[{{'label': {lens(photo).categories[0].label!r}")
    assert "'change'" in printed


def test_only_named_files_go_up(hub, tiny_model, tmp_path, said):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    for name in (".env", "notes.py", "heads.py"):
        (folder / name).write_text("a private remark")
    with (folder / "README.md").open("a") as card:
        card.write("\nPhotos by the Lin family.\n")
    publish("cook/menu", model=folder)
    files = hub.repos[MODEL].files
    data = {".gitattributes", "README.md", "config.json", "preprocessor_config.json", "model.safetensors"}
    assert set(files) == {*data, "training.json", "LICENSE", *(f"{name}.py" for name in CODE_FILES)}
    assert list(hub.repos) == [MODEL]
    assert not any(b"a private remark" in content for content in files.values())
    assert "history" not in json.loads(files["training.json"])
    assert b"the Lin family" in files["README.md"]
    assert "is left out" in said.text


def test_a_dry_run_writes_exactly_what_is_uploaded(hub, everything, tmp_path, monkeypatch):
    with monkeypatch.context() as logged_out:
        logged_out.delenv("HF_TOKEN")
        folders = publish("cook/menu", **everything, dry_run=tmp_path / "dry")
    assert not hub.requests
    assert folders == {kind: str(tmp_path / "dry" / kind) for kind in ("model", "cookbook", "space")}
    publish("cook/menu", **everything)
    for kind, key in zip(folders, (MODEL, BOOK, SPACE), strict=True):
        written = {name: file.read_bytes() for name, file in files_in(tmp_path / "dry" / kind).items()}
        assert {**written, ".gitattributes": b""} == hub.repos[key].files
    card = SpaceCard.load(tmp_path / "dry/space/README.md").data
    assert (card.title, card.models, card.datasets) == ("page", ["cook/menu"], ["cook/menu-cookbook"])
    assert not [name for name in hub.repos[SPACE].files if "__pycache__" in name or "assets/model" in name]


def test_a_dry_run_replaces_only_a_dry_run(everything, tiny_model, tmp_path, examples):
    with pytest.raises(DishLensError, match="not an earlier dry run"):
        publish("cook/menu", model=tiny_model, dry_run=examples)
    publish("cook/menu", **everything, dry_run=tmp_path / "dry")
    publish("cook/menu", model=tiny_model, dry_run=tmp_path / "dry")
    assert [path.name for path in (tmp_path / "dry").glob("[!.]*")] == ["model"]


def test_a_second_dry_run_leaves_what_the_user_put_there(tiny_model, tmp_path):
    dry = tmp_path / "dry"
    publish("cook/menu", model=tiny_model, dry_run=dry)
    shutil.copytree(tiny_model / "cookbook", dry / "cookbook")
    (dry / "model/notes.txt").write_text("mine")
    before = {name: file.read_bytes() for name, file in files_in(dry).items()}
    publish("cook/menu", model=tiny_model, dry_run=dry)
    assert {name: file.read_bytes() for name, file in files_in(dry).items()} == before


def test_the_licence_file_follows_the_owners_choice_and_an_outdated_card_stays_home(tiny_model, tmp_path):
    folder, licence = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "dry/model/LICENSE"
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    publish("cook/menu", model=folder, dry_run=tmp_path / "dry")
    assert not licence.exists()
    (folder / "LICENSE").write_text("My terms")
    publish("cook/menu", model=folder, dry_run=tmp_path / "dry")
    assert licence.read_text() == "My terms"
    (folder / "README.new.md").write_text("The card of the model that is there now")
    with pytest.raises(DishLensError, match="describes an earlier model"):
        publish("cook/menu", model=folder, dry_run=tmp_path / "dry")


def test_only_roles_that_write_may_create_under_an_organisation(hub):
    roles = ("admin", "write", "contributor", "read", "no_access")
    account = {"name": "cook", "orgs": [{"name": role, "roleInOrg": role} for role in roles]}
    Repository("model", "contributor/menu").check(account, None)
    with pytest.raises(DishLensError, match=r"you can write under cook, admin, write, contributor$"):
        Repository("model", "no_access/menu").check(account, None)


def test_a_cookbook_goes_up_alone_and_is_then_served_from_there(hub, everything, tiny_model):
    assert (
        main(["publish", "cook/recipes", "--cookbook-only", f"--cookbook={tiny_model / 'cookbook'}", "--public"]) == 0
    )
    book = hub.repos.get(("dataset", "cook/recipes"))
    assert (len(hub.repos), book.private, set(book.files)) == (1, False, {*store.FILES, "README.md", ".gitattributes"})
    assert list(publish("cook/menu", **{**everything, "cookbook": "cook/recipes"})) == ["model", "space"]
    assert json.loads(hub.repos[SPACE].files["space.json"])["cookbook"] == "cook/recipes"


def test_a_space_gets_a_token_only_when_asked(hub, everything, said, monkeypatch):
    publish("cook/menu", **everything)
    assert hub.repos[SPACE].secrets == {}
    assert f"{hub.address}/spaces/cook/page/settings" in said.text
    assert not any(b"write-token" in data for repo in hub.repos.values() for data in repo.files.values())
    monkeypatch.setenv("FOR_THE_PAGE", "read-token")
    publish("cook/menu", **everything, space_token="FOR_THE_PAGE")
    assert hub.repos[SPACE].secrets == {"HF_TOKEN": "read-token"}


def test_a_free_account_gets_zero_gpu(hub, everything, said):
    hub.paid = False
    publish("cook/menu", **everything, public=True)
    assert (hub.repos[SPACE].hardware, hub.repos[SPACE].private) == ("zero-a10g", False)
    assert "HF_TOKEN" not in said.text


@pytest.mark.parametrize("step", ["PUT /large", "POST /api/datasets/.*/commit", "POST /api/spaces/.*/commit"])
def test_running_again_finishes_the_job(hub, everything, step):
    hub.broken[step] = 500
    with pytest.raises(DishLensError, match=r"^could not upload to cook/.*Out of order.*again to finish\.$"):
        publish("cook/menu", **everything)
    hub.broken.clear()
    publish("cook/menu", **everything)
    assert [len(hub.repos[key].commits) for key in (MODEL, BOOK, SPACE)] == [2, 2, 2]
    assert "app.py" in hub.repos[SPACE].files


def test_an_update_restarts_the_space_and_drops_only_what_it_replaces(hub, everything, tmp_path, said):
    publish("cook/menu", **everything)
    space = hub.repos[SPACE]
    before = space.files["space.json"]
    space.commit({**space.files, "modeling/dishlens/old.py": b"", "examples/old.jpg": b"", "notes.txt": b"mine"})
    changed = shutil.copytree(everything["model"], tmp_path / "changed")
    (changed / "README.md").write_text("---\nlicense: mit\n---\n")
    publish("cook/menu", **{**everything, "model": changed})
    assert {"modeling/dishlens/old.py", "examples/old.jpg", "notes.txt"} & set(space.files) == {"notes.txt"}
    assert space.files["space.json"] != before
    assert "replacing its earlier version" in said.text


def unrelated(name, type="model", private=True, files=("weights.bin",)):
    return lambda hub, env: hub.add(name, dict.fromkeys(files, b"x" * 500), type, private)


@pytest.mark.parametrize(
    ("arrange", "words", "expected"),
    [
        (lambda hub, env: env.delenv("HF_TOKEN"), ["cook/menu"], "not logged in"),
        (lambda hub, env: env.setenv("HF_TOKEN", "expired"), ["cook/menu"], "does not accept your token"),
        (lambda hub, env: env.setenv("HF_TOKEN", "read-token"), ["cook/menu"], "can only read"),
        (lambda hub, env: hub.stop(), ["cook/menu"], "Check the network"),
        (None, ["rival/menu"], "no permission to create rival/menu: you can write under cook"),
        (unrelated("rival/menu", private=False), ["rival/menu"], "You lack the permission"),
        (unrelated("cook/menu"), ["cook/menu"], "cook/menu is taken"),
        (unrelated("cook/menu", files=["README.md"]), ["cook/menu"], "cook/menu is taken"),
        (unrelated("cook/page", "space", files=["app.py"]), ["cook/menu", "--space=cook/page"], "cook/page is taken"),
        (unrelated("cook/menu", private=False, files=()), ["cook/menu"], "exists and is public"),
        (unrelated("cook/menu", files=()), ["cook/menu", "--public"], "exists and is private"),
        (None, ["menu"], "as owner/name"),
        (None, ["cook/my menu"], "as owner/name"),
        (None, ["cook/menu", "--examples=photos"], "add --space"),
        (None, ["cook/menu", "--cookbook=typo"], "typo, which is no folder"),
        (None, ["cook/menu", "--cookbook-only"], "needs --cookbook"),
        (None, ["cook/menu", "--space=cook/page", "--space-token=hf_pasted"], "an environment variable"),
        (None, ["cook/menu", "--space=cook/page"], "local text tower"),
    ],
)
def test_each_refusal_is_one_line_and_changes_nothing(hub, tiny_model, monkeypatch, capsys, arrange, words, expected):
    if arrange:
        arrange(hub, monkeypatch)
    capsys.readouterr()
    assert main(["publish", *words, f"--model={tiny_model}"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert expected in line
    assert "hf_pasted" not in line
    assert not writes(hub)


def test_checking_access_creates_nothing(hub):
    check_access("cook/menu")
    assert hub.requests
    assert not writes(hub)


def test_train_checks_the_login_first_and_pushes_afterwards(hub, menu, tiny_model, tmp_path, monkeypatch, capsys):
    words = ["train", str(menu), f"--model={tiny_model}", "--epochs=1", f"--output={tmp_path / 'out'}"]
    with monkeypatch.context() as logged_out:
        logged_out.delenv("HF_TOKEN")
        assert main([*words, "--push-to-hub=cook/menu"]) == 1
    assert not (tmp_path / "out").exists()
    assert main([*words, "--push-to-hub=cook/menu"]) == 0
    assert f"model: {hub.address}/cook/menu" in capsys.readouterr().out
    assert list(hub.repos) == [MODEL]
    assert hub.repos[MODEL].files["model.safetensors"] == (tmp_path / "out/model.safetensors").read_bytes()
