"""What the page's script asks of the server, without a browser."""

import json
import secrets
import time

import httpx


class Refused(Exception):
    pass


class Client:
    def __init__(self, url, key):
        self.http = httpx.Client(
            base_url=f"{url}api/", headers={"X-Key": key}, trust_env=False, verify=False, timeout=60
        )

    def send(self, path, **options):
        if (response := self.http.post(path, **options)).is_error:
            raise Refused(f"{response.json()['detail']} ({response.status_code})")
        return response

    def ask(self, path, **body):
        return self.send(f"files/{self.file}/{path}", json=body).json()

    def files(self):
        return self.http.get("home").json()["files"]

    def load(self, name, content):
        self.file = self.send("files", params={"name": name}, content=content).json()["id"]
        return self

    def load_codebook(self, content):
        headers = {"Content-Type": "application/octet-stream"}
        self.send(f"files/{self.file}/classes", params={"name": "codes.csv"}, content=content, headers=headers)

    def edit(self, action, **details):
        return self.ask("edit", **{"action": action, "token": secrets.token_hex()} | details)

    def label(self, place, label, **details):
        return self.edit("label", place=place, label=label, **details)

    def view(self, until=None):
        """With the first 200 places, once the work is at that stage."""
        deadline, pause = time.monotonic() + 120, 0.02
        while until and (progress := self.ask("view")["progress"])["stage"] != until:
            assert progress["stage"] != "failed", progress
            assert time.monotonic() < deadline
            time.sleep(pause := min(1.5 * pause, 0.3))  # Asking takes the processor from the work that is awaited.
        return self.ask("view", places=list(range(200)))

    def labels(self):
        """By place, as they are named now. Several are joined."""
        view = self.view()
        names = {own["id"]: own["name"] for own in view["classes"]}
        return {it["place"]: ";".join(map(names.get, it["label"])) for it in view["rows"] if it["label"] is not None}

    def classes(self):
        return [(own["name"], own["examples"]) for own in self.view()["classes"]]

    def find(self, **query):
        return self.ask("rows", **query)["places"]

    def download(self, path, **body):
        """The content. Its name and notes are then in `about`."""
        self.view(until="ready" if body.get("guesses", True) else None)
        response = self.send(f"files/{self.file}/{path}", json=body)
        self.about = json.loads(response.headers["X-Download"])
        return response.content
