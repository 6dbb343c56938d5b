"""One repository on the Hub: whether it may be written, and the writing. Every failure becomes one line."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceHardware, get_token
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

from .. import __version__
from ..cookbook import store
from ..errors import DishLensError
from ..ownership import files_in
from .card import CARD, is_hub_name
from .folders import SPACE_PACKAGE
from .space_settings import EXAMPLES, SETTINGS

log = logging.getLogger(__name__)

# The Hub's type for each kind, and the files by which a repository is known to be one of ours.
KINDS = {
    "model": ("model", {"config.json", "heads.py", "crf.py"}),
    "cookbook": ("dataset", set(store.FILES)),
    "space": ("space", {SETTINGS, f"{SPACE_PACKAGE}/__init__.py"}),
}
_WRITING_ROLES = ("admin", "write", "contributor", None)  # Where the Hub states no role, creating finds out.
_BLANK_CARD = 400  # Bytes. The Hub puts a short card into a new Space, and into a repository that is given a licence.


@contextmanager
def one_line(doing: str) -> Iterator[None]:
    try:
        yield
    except DishLensError:
        raise
    except Exception as error:  # The client passes on the errors of its HTTP library, of its uploader and its own.
        cause = error.__cause__ if isinstance(error.__cause__, HfHubHTTPError) and _status(error) is None else error
        said = " ".join(str(getattr(cause, "server_message", None) or cause).split())[:300]
        fix = {
            401: "The Hub does not accept your token: log in again with `hf auth login`, or correct HF_TOKEN.",
            402: "Your account's plan does not allow it.",
            403: "You lack the permission: use a token with write access, under a name of your own.",
            None: "Check the network, and run the same command again.",
        }.get(_status(cause), "Run the same command again to finish.")
        raise DishLensError(f"could not {doing} ({said}). {fix}") from error


def _status(error: BaseException) -> int | None:
    return error.response.status_code if isinstance(error, HfHubHTTPError) else None


def log_in() -> dict[str, Any]:
    """The account behind the user's token, which must be able to write."""
    if not get_token():
        raise DishLensError("not logged in to the Hub: run `hf auth login`, or set HF_TOKEN, with a write token")
    with one_line("log in to the Hub"):
        account = HfApi().whoami()
    token = account.get("auth", {}).get("accessToken", {})
    scopes = token.get("fineGrained", {}).get("scoped")
    rights = [right for scope in scopes or () for right in scope.get("permissions", ())]
    if token.get("role") == "read" or (scopes is not None and not any("write" in right for right in rights)):
        raise DishLensError("your Hub token can only read: log in with one that has write access (`hf auth login`)")
    return account


@dataclass
class Repository:
    """`kind` is one of `KINDS`. `private` and `files` (with their sizes) are known after `look`, where it exists."""

    kind: str
    name: str
    private: bool | None = None
    files: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "/" not in self.name or not is_hub_name(self.name):
            raise DishLensError(
                f"expected the {self.kind}'s repository as owner/name, in letters, digits, '-', '_' and '.', "
                f"found {self.name!r}"
            )
        self.type, self._own_files = KINDS[self.kind]
        self._api = HfApi()

    @property
    def address(self) -> str:
        return f"{self._api.endpoint}/{'' if self.type == 'model' else f'{self.type}s/'}{self.name}"

    @property
    def is_ours(self) -> bool:
        return self._own_files <= self.files.keys()

    def look(self) -> None:
        with one_line(f"look up {self.name}"):
            try:
                info: Any = self._api.repo_info(self.name, repo_type=self.type, files_metadata=True)
            except RepositoryNotFoundError:
                return
        self.private, self.files = bool(info.private), {file.rfilename: file.size or 0 for file in info.siblings or ()}

    def check(self, account: dict[str, Any], public: bool | None) -> None:
        """Refuse what would fail, replace something else or be seen by the wrong people. `None` allows either."""
        self.look()
        if self.private is None:
            teams = [org for org in account.get("orgs", ()) if org.get("roleInOrg") in _WRITING_ROLES]
            owners = [account["name"], *(org["name"] for org in teams)]
            if self.name.partition("/")[0].lower() not in map(str.lower, owners):
                raise DishLensError(f"no permission to create {self.name}: you can write under {', '.join(owners)}")
            return
        with one_line(f"write to {self.name}, which already exists"):
            self._api.auth_check(self.name, repo_type=self.type, write=True)
        is_blank = self.files.keys() <= {".gitattributes", CARD} and self.files.get(CARD, 0) <= _BLANK_CARD
        if not is_blank and not self.is_ours:
            raise DishLensError(
                f"the name {self.name} is taken by a {self.type} that is not a dishlens {self.kind}. Choose another."
            )
        if public is False and not self.private:
            raise DishLensError(
                f"{self.name} exists and is public. Add --public to upload to it, or choose a new name."
            )
        if public and self.private:
            raise DishLensError(
                f"{self.name} exists and is private, and --public would open its history too. "
                f"Make it public at {self.address}/settings first, or leave out --public."
            )

    def create(self, public: bool) -> None:
        if self.private is not None:
            return
        options: dict[str, Any] = {"repo_type": self.type, "private": not public}
        if self.kind == "space":
            options["space_sdk"] = "gradio"
        with one_line(f"create the {self.type} {self.name}"):
            try:
                self._api.create_repo(self.name, **options)
            except HfHubHTTPError as error:
                if _status(error) == 409:
                    raise DishLensError(
                        f"the name {self.name} is taken by a {self.type} that your token cannot see. Choose another."
                    ) from error
                if self.kind != "space" or _status(error) != 402:
                    raise
                log.info("Your plan has no CPU Spaces, so %s runs on ZeroGPU.", self.name)
                self._api.create_repo(self.name, space_hardware=SpaceHardware.ZERO_A10G, **options)
        self.private = not public

    def set_token(self, token: str) -> None:
        with one_line(f"store the secret of {self.name}"):
            self._api.add_space_secret(self.name, "HF_TOKEN", token)

    def upload(self, folder: Path) -> None:
        """One commit, so a failure leaves the repository as it was. Files that the Hub already has are not resent."""
        new = files_in(folder)
        replaced = tuple(f"{name}/" for name in (SPACE_PACKAGE, EXAMPLES) if (folder / name).is_dir())
        stale = [CommitOperationDelete(name) for name in self.files if name.startswith(replaced) and name not in new]
        with one_line(f"upload to {self.name}"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "It seems that you are about to commit a data file")  # The starter index.
            self._api.create_commit(
                self.name,
                [*stale, *(CommitOperationAdd(name, file) for name, file in new.items())],
                repo_type=self.type,
                commit_message=f"Publish with dishlens {__version__}",
            )
