"""Reads what the real wandb client writes: to its offline record, or to a loopback server."""

import gzip
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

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
    """Enough of W&B's server to take a run. After `lifetime` streams of data it only fails."""

    def __init__(self, lifetime=float("inf")):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lifetime, self.runs, self.lines = lifetime, {}, {}

    def history(self, run):
        return [json.loads(line) for _, line in sorted(self.lines.get(run, {}).items())]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        self._body()
        self._reply({})

    def do_POST(self):
        request = json.loads(self._body())
        self.server.lifetime -= self.path.endswith("file_stream")
        if self.server.lifetime < 0:
            self.send_error(503)
        elif self.path.endswith("file_stream"):
            if part := request.get("files", {}).get("wandb-history.jsonl"):
                lines = self.server.lines.setdefault(self.path.split("/")[-2], {})
                lines |= dict(enumerate(part["content"], part["offset"]))
            self._reply({"exitcode": None, "limits": {}})
        else:
            self._reply({"data": self._graphql(request["query"], request.get("variables") or {})})

    def _graphql(self, query, variables):
        if "upsertBucket" in query:
            name = variables.get("name") or variables["id"]
            self.server.runs.setdefault(name, {}).update({k: v for k, v in variables.items() if v})
            project = {"id": "p", "name": "navsim", "entity": {"id": "e", "name": "team"}}
            bucket = {"id": name, "name": name, "displayName": name, "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "createRunFiles" in query:
            files = [{"name": f, "uploadUrl": f"{self.server.url}/up"} for f in variables["files"]]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        return {"viewer": {"id": "v", "entity": "team", "username": "user", "flags": "{}"}}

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
