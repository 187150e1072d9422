"""A stand-in for W&B's server on 127.0.0.1, written from the requests that the real client sends."""

import gzip
import json
import re
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

ENTITY = "lab"
API_KEY = "0123456789" * 4
SWEEP_ID = "sweep1"
LONGEST = {"jobType": 64, "groupName": 128, "displayName": 128}
HISTORY, SUMMARY = "wandb-history.jsonl", "wandb-summary.json"

Json = dict[str, Any]


class RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Run:
    """What the server knows of a run. ``exit_code`` is None until the client says that it has ended."""

    fields: Json = field(default_factory=dict)
    lines: dict[int, str] = field(default_factory=dict)
    summary: Json = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    exit_code: int | None = None

    @property
    def config(self) -> Json:
        return {key: entry["value"] for key, entry in json.loads(self.fields["config"]).items()}

    def steps_of(self, key: str) -> list[int]:
        rows = [json.loads(self.lines[number]) for number in sorted(self.lines)]
        return [row["trainer/global_step"] for row in rows if key in row]


class WandbServer(ThreadingHTTPServer):
    """Serves inside a ``with`` block.

    Attributes:
        requests: The operation or path of everything that has arrived, answered or not.
        trouble: None, ``"fail"`` to answer with 500, or ``"stall"`` to answer nothing.
        troubled: The trouble is only with requests whose operation or path holds this.
        deleted: The ids of deleted runs, which can't be used again.
        trials: The arguments of the runs that agents are yet to be given.
    """

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        self.trouble: str | None = None
        self.troubled = ""
        self.runs: dict[str, Run] = {}
        self.deleted: set[str] = set()
        self.views: list[Json] = []
        self.sweep = ""
        self.trials: list[Json] = []
        self.closing = threading.Event()
        self.lock = threading.Lock()

    def __enter__(self) -> "WandbServer":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def environment(self, home: Path) -> dict[str, str]:
        """Variables that point the client here, and keep it away from the user's own login and files."""
        folders = {f"WANDB_{name}_DIR": str(home / name.lower()) for name in ("CONFIG", "CACHE", "DATA", "ARTIFACT")}
        return folders | {
            "HOME": str(home),
            "NETRC": str(home / "netrc"),
            "WANDB_BASE_URL": self.url,
            "WANDB_ERROR_REPORTING": "false",
            "NO_PROXY": "127.0.0.1",
        }

    def delete(self, run_id: str) -> None:
        del self.runs[run_id]
        self.deleted.add(run_id)

    def graphql(self, operation: str, variables: Json) -> Json:
        answers: dict[str, Callable[[Json], Json]] = {
            "Viewer": self._viewer,
            "RunResumeStatus": self._resume_status,
            "UpsertBucket": self._upsert_run,
            "CreateRunFiles": self._create_files,
            "RunStoppedStatus": lambda _: {"project": {"run": {"stopped": False}}},
            "ServerFeaturesQuery": lambda _: {"serverInfo": {"features": []}},
            "OrganizationCoreWeaveOrganizationID": lambda _: {"entity": {"organization": None}},
            "ArtifactType": lambda _: {"project": {"artifact": None}},
            # A table is sent both as a file and as an artifact. The client skips an artifact that is committed.
            "CreateArtifact": lambda _: {"createArtifact": {"artifact": {"id": "table", "state": "COMMITTED"}}},
            "UpsertView2": self._upsert_view,
            "UpsertSweep": self._upsert_sweep,
            "SweepWithRuns": lambda _: {"project": {"sweep": {"config": self.sweep, "runs": {"edges": []}}}},
            "CreateAgent": lambda _: {"createAgent": {"agent": {"id": "agent"}}},
            "Heartbeat": self._hand_out_trial,
        }
        if operation not in answers:
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"The stand-in does not know {operation}.")
        return {"data": answers[operation](variables)}

    def stream(self, run_id: str, body: Json) -> Json:
        run = self.runs[run_id]
        files = body.get("files", {})
        if HISTORY in files:
            run.lines |= dict(enumerate(files[HISTORY]["content"], files[HISTORY]["offset"]))
        if SUMMARY in files:
            run.summary = json.loads(files[SUMMARY]["content"][-1])
        if body.get("complete"):
            run.exit_code = body["exitcode"]
        return {"exitcode": None, "limits": {}}

    def _viewer(self, _: Json) -> Json:
        return {"viewer": {"id": "user", "entity": ENTITY, "username": ENTITY, "flags": "{}", "teams": {"edges": []}}}

    def _resume_status(self, variables: Json) -> Json:
        run = self.runs.get(variables["name"])
        bucket = run and {
            "id": variables["name"],
            "name": variables["name"],
            "config": run.fields["config"],
            "summaryMetrics": json.dumps(run.summary),
            "historyLineCount": len(run.lines),
            "historyTail": json.dumps([run.lines[max(run.lines)]] if run.lines else []),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": json.dumps({"t": 1}),
        }
        return {"model": {"id": "project", "name": variables["project"], "entity": {"name": ENTITY}, "bucket": bucket}}

    def _upsert_run(self, variables: Json) -> Json:
        run_id = variables.get("name") or variables["id"]
        if run_id in self.deleted:
            raise RefusedError(HTTPStatus.GONE, f"run {run_id} was previously created and deleted")
        for name, length in LONGEST.items():
            if len(variables.get(name) or "") > length:
                raise RefusedError(HTTPStatus.BAD_REQUEST, f"{name} is over {length} characters")
        run = self.runs.setdefault(run_id, Run())
        run.fields |= {name: value for name, value in variables.items() if value is not None}
        bucket = {
            "id": run_id,
            "name": run_id,
            "displayName": run.fields.get("displayName"),
            "sweepName": run.fields.get("sweep"),
            "historyLineCount": len(run.lines),
            "project": {"id": "project", "name": run.fields["project"], "entity": {"id": "entity", "name": ENTITY}},
        }
        return {"upsertBucket": {"bucket": bucket}}

    def _create_files(self, variables: Json) -> Json:
        run_id = variables["run"]
        files = [{"name": name, "uploadUrl": f"{self.url}/upload/{run_id}/{name}"} for name in variables["files"]]
        return {"createRunFiles": {"runID": run_id, "uploadHeaders": [], "files": files}}

    def _upsert_view(self, variables: Json) -> Json:
        self.views.append(variables)
        return {"upsertView": {"view": {"id": "view", "name": variables["name"]}, "inserted": True}}

    def _upsert_sweep(self, variables: Json) -> Json:
        """Takes a grid over one parameter."""
        self.sweep = variables["config"]
        ((name, choices),) = yaml.safe_load(self.sweep)["parameters"].items()
        self.trials = [{name: {"value": value}} for value in choices["values"]]
        project = {"name": variables["projectName"], "entity": {"name": ENTITY}}
        return {"upsertSweep": {"sweep": {"name": SWEEP_ID, "project": project}}}

    def _hand_out_trial(self, variables: Json) -> Json:
        is_busy = any(json.loads(variables["runState"]).values())
        commands = []
        if self.trials and not is_busy:
            run_id = f"trial{len(self.trials)}"
            commands.append({"type": "run", "run_id": run_id, "program": "", "args": self.trials.pop(0)})
        return {"agentHeartbeat": {"commands": json.dumps(commands)}}


class _Handler(BaseHTTPRequestHandler):
    server: WandbServer

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        name = self.path
        if self.path == "/graphql":
            name = re.findall(r"(?:query|mutation)\s+(\w+)", json.loads(body)["query"])[0]
        self.server.requests.append(name)
        trouble = self.server.trouble if self.server.troubled in name else None
        if trouble == "stall":
            self.server.closing.wait()
            return
        try:
            if trouble == "fail":
                raise RefusedError(HTTPStatus.INTERNAL_SERVER_ERROR, "the server is down")
            with self.server.lock:
                status, answer = HTTPStatus.OK, self._answer(name, body)
        except RefusedError as error:
            status, answer = error.status, {"errors": [{"message": str(error)}]}
        content = json.dumps(answer).encode()
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST

    def log_message(self, *_: Any) -> None:
        """Silent, since tests read what the command prints."""

    def _answer(self, name: str, body: bytes) -> Json:
        if upload := re.fullmatch(r"/upload/([^/]+)/(.+)", self.path):
            self.server.runs[upload[1]].files[unquote(upload[2])] = body
            return {}
        if self.headers.get("Authorization") != f"Basic {b64encode(f'api:{API_KEY}'.encode()).decode()}":
            raise RefusedError(HTTPStatus.UNAUTHORIZED, "user is not logged in")
        if self.path == "/graphql":
            return self.server.graphql(name, json.loads(body).get("variables") or {})
        if stream := re.fullmatch(r"/files/[^/]+/[^/]+/([^/]+)/file_stream", self.path):
            return self.server.stream(stream[1], json.loads(body))
        raise RefusedError(HTTPStatus.NOT_FOUND, f"The stand-in does not know {self.path}.")
