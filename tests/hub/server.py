"""Enough of the Hub, on the loopback address, for the real client to push to and pull from."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import yaml

USER, TOKEN = "me", "hf_test"
# Faults: the connection is closed with no answer, or halfway through a download; the model needs permission.
DROP, CUT, GATED = "drop", "cut", "gated"


@dataclass
class Repo:
    private: bool = False
    branches: dict = field(default_factory=dict)  # name -> commit
    commits: dict = field(default_factory=dict)  # commit -> path -> content

    def __post_init__(self):
        self.commit({})  # As on the Hub, a new repository has a first commit.

    def commit(self, files, branch="main", commit=None):
        commit = commit or digest(repr((len(self.commits), sorted(map(digest, files.values())))).encode())
        self.commits[commit], self.branches[branch] = files, commit
        return commit

    def files(self, branch="main"):
        return self.commits[self.branches[branch]]


class Hub(ThreadingHTTPServer):
    """`faults` has a status or another fault for each request whose path holds the key."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.faults, self.requests = {}, {}, {}, []

    def add(self, repo_id, folder, private=False, commit=None, under=""):
        """Put a folder's files there, as someone else might have."""
        files = {
            f"{under}{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*") if path.is_file()
        }
        return self.repos.setdefault(repo_id, Repo(private)).commit(files, commit=commit)


class Refusal(Exception):
    """Its arguments are the status, the message and perhaps the Hub's error code."""


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        hub, path = self.server, self.path.split("?")[0]
        self.body, self.extra = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
        hub.requests.append(path)
        try:
            self.fault = next((fault for part, fault in hub.faults.items() if part in path), None)
            if self.fault == DROP:
                return
            if self.fault == GATED:
                raise Refusal(403, "Access to this model is restricted", "GatedRepo")
            if self.fault and self.fault != CUT:
                raise Refusal(self.fault, "A fault")
            for pattern, route in ROUTES.items():
                if match := re.fullmatch(pattern.replace("REPO", "([^/]+/[^/]+)"), f"{self.command} {path}"):
                    return route(self, *map(unquote, match.groups("main")))
            raise Refusal(404, "No such page", "RepoNotFound")
        except Refusal as refusal:
            status, message, *code = refusal.args
            self.reply({"error": message}, status, **({"X-Error-Code": code[0]} if code else {}), **self.extra)

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    def create(self):
        request = json.loads(self.body)
        repo_id = f"{request['organization'] or USER}/{request['name']}"
        self.check_writer(repo_id)
        status = 409 if repo_id in self.server.repos else 200
        self.server.repos.setdefault(repo_id, Repo(private=request.get("visibility") == "private"))
        self.reply({"url": f"{self.server.url}/{repo_id}"}, status)

    def branch(self, repo_id, name):
        self.check_writer(repo_id)
        repo, head = self.find(repo_id, "main")
        if name in repo.branches:
            raise Refusal(409, "Reference already exists")
        repo.branches[name] = head
        self.reply({})

    def validate(self):
        header = re.match(r"---\n(.*?)\n---\n", json.loads(self.body)["content"], re.DOTALL)
        try:
            yaml.safe_load(header[1] if header else "")
        except yaml.YAMLError as error:
            return self.reply({"errors": [{"message": str(error)}]}, 400)
        self.reply({})

    def choose_modes(self, repo_id, revision):
        self.find(repo_id, revision)
        files = json.loads(self.body)["files"]
        for file in files:
            file.update(uploadMode="lfs" if file["path"].endswith(".safetensors") else "regular", shouldIgnore=False)
        self.reply({"files": files})

    def offer_storage(self, repo_id):
        self.check_writer(repo_id)
        objects = json.loads(self.body)["objects"]
        for item in objects:
            item["actions"] = {"upload": {"href": f"{self.server.url}/storage/{item['oid']}"}}
        self.reply({"objects": objects})

    def store(self, oid):
        self.server.large_files[oid] = self.body
        self.reply({})

    def commit(self, repo_id, branch):
        self.check_writer(repo_id)
        repo, head = self.find(repo_id, branch)
        files = dict(repo.commits[head])
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        commit = repo.commit(files, branch)
        self.reply({"commitUrl": f"{self.server.url}/{repo_id}/commit/{commit}", "commitOid": commit})

    def describe(self, repo_id, revision):
        repo, commit = self.find(repo_id, revision)
        siblings = [{"rfilename": path} for path in repo.commits[commit]]
        self.reply({"id": repo_id, "sha": commit, "private": repo.private, "siblings": siblings})

    def tree(self, repo_id, revision, folder):
        repo, commit = self.find(repo_id, revision)
        files = [item for item in repo.commits[commit].items() if f"/{item[0]}".startswith(f"{folder.rstrip('/')}/")]
        self.reply([{"type": "file", "path": path, "size": len(data), "oid": digest(data)} for path, data in files])

    def download(self, repo_id, revision, path):
        repo, commit = self.find(repo_id, revision)
        self.extra = {"X-Repo-Commit": commit}
        if path not in repo.commits[commit]:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        self.reply(content := repo.commits[commit][path], ETag=f'"{digest(content)}"', **self.extra)

    def find(self, repo_id, revision):
        repo = self.server.repos.get(repo_id)
        if repo is None or (repo.private and not self.knows_user):
            raise Refusal(404 if self.knows_user else 401, "Repository not found", "RepoNotFound")
        if (commit := repo.branches.get(revision, revision)) not in repo.commits:
            raise Refusal(404, "Invalid rev id", "RevisionNotFound")
        return repo, commit

    def check_writer(self, repo_id):
        if not self.knows_user:
            raise Refusal(401, "Invalid credentials in Authorization header")
        if not repo_id.startswith(f"{USER}/"):
            raise Refusal(403, "You don't have the rights to create a model under this namespace")

    @property
    def knows_user(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        kind = "application/octet-stream" if isinstance(content, bytes) else "application/json"
        for name, value in (headers | {"Content-Type": kind, "Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if self.fault == CUT else body)

    def log_message(self, *args):
        pass


ROUTES = {
    "POST /api/repos/create": Handler.create,
    "POST /api/validate-yaml": Handler.validate,
    "POST /api/models/REPO/branch/(.+)": Handler.branch,
    "POST /api/models/REPO/preupload/(.+)": Handler.choose_modes,
    "POST /REPO.git/info/lfs/objects/batch": Handler.offer_storage,
    "PUT /storage/(.+)": Handler.store,
    "POST /api/models/REPO/commit/(.+)": Handler.commit,
    "GET /api/models/REPO(?:/revision/(.+))?": Handler.describe,
    "GET /api/models/REPO/tree/([^/]+)(.*)": Handler.tree,
    "(?:GET|HEAD) /REPO/resolve/([^/]+)/(.+)": Handler.download,
}


def digest(content):
    return hashlib.sha1(content).hexdigest()
