"""A small Hugging Face Hub on loopback: as much of its HTTP API as the real client needs to push and to load."""

import base64
import hashlib
import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

ROLES = {"write-token": "write", "read-token": "read"}  # Both are the user cook's.
REPO = r"(?P<name>[^/]+/[^/]+)"
API = rf"/api/(?P<type>model|dataset|space)s/{REPO}"
SITE = rf"/(?:(?P<type>dataset|space)s/)?{REPO}"


@dataclass
class Repo:
    private: bool = False
    hardware: str | None = None
    commits: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        self.commits[hashlib.sha1(repr((len(self.commits), sorted(files.items()))).encode()).hexdigest()] = files
        return self.head


class RefusalError(Exception):
    """Its arguments are the status, the message and the Hub's error code."""


class Hub(ThreadingHTTPServer):
    """`repos` is keyed by (type, name). A request that matches a pattern in `broken` gets that status, or is cut.

    `sent` counts the bytes of each file name's answers. Its long answers are cut once that reaches its `allowance`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large, self.broken, self.requests, self.paid = {}, {}, {}, [], True
        self.sent, self.allowance, self.ranges = Counter(), {}, True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, name, files, type="model", private=False):
        repo = self.repos[type, name] = Repo(private)
        repo.commit(files)
        return repo

    def stop(self):
        self.shutdown()
        self.server_close()


def blob_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        address = urlsplit(self.path)
        line = f"{self.command} {unquote(address.path)}"
        self.server.requests.append(line)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query, self.extra, status = parse_qs(address.query), {}, 200
        self.role = ROLES.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        fault = next((fault for pattern, fault in self.server.broken.items() if re.search(pattern, line)), None)
        try:
            if isinstance(fault, int):
                raise RefusalError(fault, "Out of order", "")
            reply = self.route(line)
        except RefusalError as refusal:
            status, message, code = refusal.args
            reply, self.extra = {"error": message}, {**self.extra, "X-Error-Message": message, "X-Error-Code": code}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(206 if "Content-Range" in self.extra else status)
        for name, value in {"Content-Length": len(data), "Content-Type": "application/json", **self.extra}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            name = address.path.rpartition("/")[2]
            if name in self.server.allowance and len(data) > 10_000:
                data = data[: max(self.server.allowance[name] - self.server.sent[name], 0)]
            data = b"" if fault == "cut" else data
            self.server.sent[name] += len(data)
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def route(self, line):
        for pattern, action in (
            ("GET /api/whoami-v2", self.whoami),
            ("POST /api/repos/create", self.create),
            ("POST /api/validate-yaml", self.validate),
            (r"PUT /large/(?P<oid>\w+)", lambda oid: self.server.large.update({oid: self.body})),
            (rf"GET {API}/auth-check/write", lambda **at: self.writable(**at) and {}),
            (rf"GET {API}(?:/revision/(?P<revision>.+))?", self.info),
            (rf"GET {API}/tree/(?P<revision>[^/]+)(?:/(?P<path>.*))?", self.tree),
            (rf"POST {API}/paths-info/(?P<revision>.+)", self.paths),
            (rf"POST {API}/preupload/main", self.preupload),
            (rf"POST {API}/commit/main", self.commit),
            (rf"POST {API}/secrets", self.secret),
            (rf"POST {SITE}\.git/info/lfs/objects/batch", self.batch),
            (rf"(?:GET|HEAD) {SITE}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", self.resolve),
        ):
            if match := re.fullmatch(pattern, line):
                return action(**match.groupdict())
        raise RefusalError(404, "No such route", "")

    def readable(self, type, name, revision=None):
        repo = self.server.repos.get((type or "model", name))
        if repo is None or (repo.private and not (self.role and name.startswith("cook/"))):
            raise RefusalError(404 if self.role else 401, "Repository not found", "RepoNotFound")
        commit = repo.head if revision in (None, "main") else revision
        if commit not in repo.commits:
            raise RefusalError(404, "Invalid revision", "RevisionNotFound")
        self.extra["X-Repo-Commit"] = commit
        return repo, commit

    def writable(self, type, name):
        repo, _ = self.readable(type, name)
        if self.role != "write" or not name.startswith("cook/"):
            raise RefusalError(403, "No write access", "")
        return repo

    def whoami(self):
        if not self.role:
            raise RefusalError(401, "Invalid credentials in Authorization header", "")
        return {"name": "cook", "orgs": [], "auth": {"accessToken": {"role": self.role}}}

    def create(self):
        asked = json.loads(self.body)
        type, name = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        if self.role != "write" or asked["organization"] != "cook":
            raise RefusalError(403, "No right to create a repository there", "")
        if (type, name) in self.server.repos:
            raise RefusalError(409, "Already exists", "")
        if type == "space" and not self.server.paid and asked.get("hardware") != "zero-a10g":
            raise RefusalError(402, "A subscription is needed", "")
        files = {".gitattributes": b"", **({"README.md": b"---\nsdk: gradio\n---\n"} if type == "space" else {})}
        self.server.add(name, files, type, asked["visibility"] == "private").hardware = asked.get("hardware")
        return {"url": f"{self.server.address}/{'' if type == 'model' else type + 's/'}{name}"}

    def validate(self):
        yaml.safe_load(json.loads(self.body)["content"].split("\n---\n")[0])
        return {}

    def info(self, type, name, revision):
        repo, commit = self.readable(type, name, revision)
        files = [{"rfilename": path, "size": len(data)} for path, data in repo.commits[commit].items()]
        return {"id": name, "sha": commit, "private": repo.private, "siblings": files}

    def entries(self, type, name, revision):
        repo, commit = self.readable(type, name, revision)
        found = {}
        for path, data in repo.commits[commit].items():
            for slash in re.finditer("/", path):
                found[path[: slash.start()]] = {"type": "directory", "path": path[: slash.start()], "oid": commit}
            found[path] = {"type": "file", "path": path, "size": len(data), "oid": blob_id(data)}
        return found

    def tree(self, type, name, revision, path):
        entries, prefix = self.entries(type, name, revision), f"{path}/" if path else ""
        deep = self.query.get("recursive", [""])[0].lower() == "true"
        found = [v for k, v in entries.items() if k.startswith(prefix) and (deep or "/" not in k[len(prefix) :])]
        if not found:
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        return found

    def paths(self, **at):
        entries = self.entries(**at)
        return [entries[path] for path in parse_qs(self.body.decode())["paths"] if path in entries]

    def resolve(self, type, name, revision, path):
        repo, commit = self.readable(type, name, revision)
        if path not in repo.commits[commit]:
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        data = repo.commits[commit][path]
        self.extra["ETag"] = f'"{blob_id(data)}"'
        if self.server.ranges and (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            first, last = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
            self.extra["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
            return data[first : last + 1]
        return data

    def preupload(self, **at):
        files, replies = self.writable(**at).files, []
        for path in (file["path"] for file in json.loads(self.body)["files"]):
            is_large = path.endswith((".safetensors", ".parquet", ".jpg"))
            old = files.get(path)
            oid = None if old is None else hashlib.sha256(old).hexdigest() if is_large else blob_id(old)
            mode = "lfs" if is_large else "regular"
            replies.append({"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": oid})
        return {"files": replies}

    def batch(self, **at):
        self.writable(**at)
        objects = json.loads(self.body)["objects"]
        for one in objects:
            if one["oid"] not in self.server.large:
                one["actions"] = {"upload": {"href": f"{self.server.address}/large/{one['oid']}"}}
        return {"objects": objects}

    def commit(self, **at):
        repo = self.writable(**at)
        files = dict(repo.files)
        for step in map(json.loads, self.body.splitlines()):
            value = step["value"]
            if step["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif step["key"] == "lfsFile":
                files[value["path"]] = self.server.large[value["oid"]]
            elif step["key"] == "deletedFile":
                del files[value["path"]]
        commit = repo.commit(files)
        return {"commitUrl": f"{self.server.address}/{at['name']}/commit/{commit}", "commitOid": commit}

    def secret(self, **at):
        asked = json.loads(self.body)
        self.writable(**at).secrets[asked["key"]] = asked["value"]
