"""Just enough of the Hub, on the loopback address, for the real client to push to and pull from one repository."""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repo, self.files, self.commits = None, {}, []

    @property
    def head(self):
        return f"{len(self.commits):040}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            hub.repo = hub.repo or json.loads(body)
            self.reply({"url": f"{hub.url}/{hub.repo['organization']}/{hub.repo['name']}"})
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.reply({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
        else:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    hub.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del hub.files[line["value"]["path"]]
            hub.commits.append(dict(hub.files))
            self.reply({"commitUrl": f"{hub.url}/me/triage/commit/{hub.head}", "commitOid": hub.head})

    def do_GET(self):
        hub, path = self.server, self.path.split("?")[0]
        if "/me/triage" not in path:
            self.reply({}, status=404, **{"X-Error-Code": "RepoNotFound"})
        elif "/resolve/" in path:
            content = hub.files[path.rsplit("/", 1)[1]]
            self.reply(content, ETag=f'"{digest(content)}"', **{"X-Repo-Commit": hub.head})
        elif "/tree/" in path:
            files = hub.files.items()
            self.reply([{"type": "file", "path": name, "size": len(data), "oid": digest(data)} for name, data in files])
        else:
            self.reply({"id": "me/triage", "sha": hub.head})

    do_HEAD = do_GET

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


def digest(content):
    return hashlib.sha1(content).hexdigest()
