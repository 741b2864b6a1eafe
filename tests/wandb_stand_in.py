"""Reads what the real wandb client writes: to its offline record, or to a loopback server."""

import gzip
import json
import os
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def offline_run(folder):
    """The record is a LevelDB log of protobuf messages."""
    (file,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    data, at, pending, records = file.read_bytes(), HEADER, b"", []
    while at + HEADER <= len(data):
        if (left := BLOCK - at % BLOCK) < HEADER:
            at += left
            continue
        _, size, part = struct.unpack_from("<IHB", data, at)
        pending += data[at + HEADER : at + HEADER + size]
        at += HEADER + size
        if part in (1, 4):  # a whole record, or its last part
            records.append(Record.FromString(pending))
            pending = b""

    def of(kind):
        return [getattr(r, kind) for r in records if r.WhichOneof("record_type") == kind]

    def values(items):
        return {i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in items}

    run = of("run")[0]
    return {
        "name": run.display_name,
        "group": run.run_group,
        "config": values(run.config.update),
        "history": [values(row.item) for row in of("history")],
        "summary": values(item for record in of("summary") for item in record.update),
        "exit_code": of("exit")[0].exit_code,
    }


class StandIn(ThreadingHTTPServer):
    """Enough of W&B's server for runs, files, artifacts, views and an agent.

    After `lifetime` streams of data it answers the stream with `refusal`.
    """

    def __init__(self, lifetime=float("inf"), refusal=503):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lifetime, self.refusal = lifetime, refusal
        self.runs, self.streams, self.files, self.artifacts, self.views = {}, {}, {}, [], {}
        self.sweep, self.commands = "", []  # its YAML, and what an agent is told to do

    def history(self, run):
        return self._stream(run, "wandb-history.jsonl")

    def summary(self, run):
        return self._stream(run, "wandb-summary.json")[-1]

    def config(self, run):
        return {key: own["value"] for key, own in json.loads(self.runs[run]["config"]).items()}

    def _stream(self, run, name):
        return [json.loads(line) for _, line in sorted(self.streams.get((run, name), {}).items())]

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that was killed
            super().handle_error(request, address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.server.files[unquote(self.path.removeprefix("/up/"))] = self._body()
        self._reply({})

    def do_POST(self):
        request, server = json.loads(self._body()), self.server
        if not self.path.endswith("file_stream"):
            self._reply({"data": self._graphql(request["query"], request.get("variables") or {})})
            return
        server.lifetime -= 1
        if server.lifetime < 0:
            self.send_error(server.refusal)
            return
        for name, part in request.get("files", {}).items():
            lines = server.streams.setdefault((self.path.split("/")[-2], name), {})
            lines |= dict(enumerate(part["content"], part["offset"]))
        self._reply({"exitcode": None, "limits": {}})

    def _graphql(self, query, given):
        for word, answer in ANSWERS.items():
            if word in query:
                return answer(self.server, given)
        viewer = {"id": "v", "entity": "team", "username": "user", "flags": "{}", "name": "user"}
        return {"viewer": viewer | {"email": "", "teams": {"edges": []}}}

    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _reply(self, data):
        body = json.dumps(data).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *message):
        pass


def _upsert_run(server, given):
    name = given.get("name") or given["id"]
    (run := server.runs.setdefault(name, {})).update({k: v for k, v in given.items() if v})
    project = {"id": "p", "name": run["project"], "entity": {"id": "e", "name": "team"}}
    bucket = {"id": name, "name": name, "displayName": run.get("displayName"), "project": project}
    return {"upsertBucket": {"bucket": bucket, "inserted": True}}


def _resume_status(server, given):
    if (name := given["name"]) not in server.runs:
        return {"model": {"id": "p", "name": "navsim", "bucket": None}}
    history = server.history(name)
    bucket = {
        "id": name,
        "name": name,
        "config": server.runs[name].get("config", "{}"),
        "historyLineCount": len(history),
        "logLineCount": 0,
        "eventsLineCount": 0,
        "historyTail": json.dumps([json.dumps(row) for row in history[-1:]]),
        "eventsTail": "[]",
        "summaryMetrics": "{}",
        "wandbConfig": '{"t": 1}',
        "tags": [],
    }
    return {"model": {"id": "p", "name": "navsim", "bucket": bucket}}


def _run_files(server, given):
    files = [
        {"name": f, "uploadUrl": f"{server.url}/up/{given['run']}/{f}"} for f in given["files"]
    ]
    return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}


def _artifact(server, given):
    server.artifacts.append(given.get("input", given))
    sequence = {"latestArtifact": None}
    artifact = {"id": str(len(server.artifacts)), "state": "PENDING", "artifactSequence": sequence}
    return {"createArtifact": {"artifact": artifact}}


def _manifest(server, given):
    file = {"id": "f", "uploadUrl": f"{server.url}/up/manifest", "uploadHeaders": []}
    manifest = {"artifactManifest": {"id": "m", "file": file}}
    return {"createArtifactManifest": manifest, "updateArtifactManifest": manifest}


def _artifact_files(server, given):
    nodes = [
        {
            "uploadUrl": f"{server.url}/up/artifact/{f['name']}",
            "uploadHeaders": [],
            "artifact": {"id": "1"},
        }
        for f in given["input"]["artifactFiles"]
    ]
    return {"createArtifactFiles": {"files": {"edges": [{"node": node} for node in nodes]}}}


def _upsert_view(server, given):
    key = given.get("id") or f"view {len(server.views)}"
    server.views[key] = view = given | {"id": key, "updatedAt": None}
    return {"upsertView": {"view": view, "inserted": "id" not in given}}


def _find_view(server, given):
    views = [view for view in server.views.values() if view["name"] == given["viewName"]]
    return {"project": {"allViews": {"edges": [{"node": view} for view in views]}}}


def _sweep(server, given):
    sweep = {"id": "s", "name": "s", "state": "RUNNING", "config": server.sweep}
    return {"project": {"sweep": sweep | {"runs": {"edges": []}}}}


def _heartbeat(server, given):
    commands, server.commands = server.commands, []
    return {"agentHeartbeat": {"agent": {"id": "a"}, "commands": json.dumps(commands)}}


ANSWERS = {
    "upsertBucket": _upsert_run,
    "RunResumeStatus": _resume_status,
    "createRunFiles": _run_files,
    "ArtifactManifest(": _manifest,
    "createArtifactFiles": _artifact_files,
    "createArtifact(": _artifact,
    "commitArtifact": lambda *_: {"commitArtifact": {"artifact": {"id": "1", "digest": ""}}},
    "query ArtifactType": lambda *_: {"project": {"artifact": None}},
    "upsertView": _upsert_view,
    "allViews": _find_view,
    "sweep(": _sweep,
    "createAgent": lambda *_: {"createAgent": {"agent": {"id": "a"}}},
    "agentHeartbeat": _heartbeat,
}


KEY = "k" * 40


def logged_in(url):
    return {"WANDB_MODE": None, "WANDB_BASE_URL": url, "WANDB_API_KEY": KEY}


def curves(history):
    return [
        {k: v for k, v in row.items() if k[0] != "_"}
        for row in history
        if any(k.startswith("learner/") for k in row)
    ]


def shell(command, env):
    """With this Python's programs first on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {k: v for k, v in (os.environ | {"PATH": path} | env).items() if v is not None}
    subprocess.run(command, shell=True, check=True, timeout=180, env=env, stdin=subprocess.DEVNULL)


def sync(said, env):
    shell(said.partition("To upload: ")[2].splitlines()[0], env)
