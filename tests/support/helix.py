"""A Helix and its blob storage. A work item's command really runs, on a machine of some speed."""

import io
import itertools
import json
import os
import re
import subprocess
import uuid
import zipfile
from dataclasses import dataclass, field

import httpx

TOKEN = "helix-secret-token"
SIGNATURE = "secret-signature"
QUEUE = "Ubuntu.2204.Amd64.Demo.Perf"
PUBLIC_QUEUE = "Ubuntu.2204.Amd64.Demo.Open"
MACHINES = {"quick-1": 1.0, "slow-2": 1.9, "middling-3": 1.4}

_READ, _WRITE, _RESULTS = (f"sv=1&sp={right}&sig={SIGNATURE}{right}" for right in "rwl")


def refusal(status, message):
    return httpx.Response(status, json={"Message": message, "ActivityId": "1", "Errors": []})


class FakeStorage(httpx.BaseTransport):
    def __init__(self):
        self.url = ""
        self.blobs = {}
        self.requests = []
        self.lost_answers = 0

    def handle_request(self, request):
        self.requests.append(request)
        path, query = request.url.path, request.url.query.decode()
        if "Authorization" in request.headers:
            return httpx.Response(400)
        if request.method == "GET":
            if query != (_RESULTS if path.startswith("/results/") else _READ):
                return httpx.Response(403)
            found = path in self.blobs
            return httpx.Response(200 if found else 404, content=self.blobs.get(path))
        if query != _WRITE or request.headers.get("x-ms-blob-type") != "BlockBlob":
            return httpx.Response(403)
        if path in self.blobs:
            return httpx.Response(409)
        self.blobs[path] = request.read()
        if self.lost_answers:
            self.lost_answers -= 1
            raise httpx.ReadError("the answer was lost")
        return httpx.Response(201)

    def fetch(self, address):
        reply = self.handle_request(httpx.Request("GET", address))
        assert reply.status_code == 200, address
        return reply.content


@dataclass
class FakeJob:
    name: str
    source: str
    entry: dict
    fate: str
    state: str = "Waiting"
    exit_code: int | None = None
    machine: str | None = None
    files: list = field(default_factory=list)
    cancelled: bool = False


class FakeHelix(httpx.BaseTransport):
    """Each poll of a job moves it on by one state.

    `fates` are those of the next jobs: "run", "hold" (it waits until that is changed), "twice"
    (Helix repeats it), "dead letter" or "error". `faults` maps a call, such as "POST jobs", to
    what goes wrong with its next requests: a response, "lost answer", or a function to call
    between serving and answering.
    """

    def __init__(self, folder, storage):
        self.folder = folder
        self.storage = storage
        self.queues = {QUEUE: ("linux", "AMD64")}
        self.public = set()  # of the queues
        self.authorizations = {f"token {TOKEN}"}
        self.jobs = {}
        self.fates = []
        self.faults = {}
        self.requests = []
        self.shows_running = False
        self.link_origin = ""
        self._keys = {}
        self._machines = itertools.cycle(MACHINES)

    def count(self, call):
        return sum(f"{r.method} {r.url.path}" == call.replace(" ", " /api/") for r in self.requests)

    def handle_request(self, request):
        self.requests.append(request)
        given = request.headers.get("Authorization")
        if given not in self.authorizations and (given or not self.public):
            return refusal(401, "Authorization has been denied.")
        if request.url.params.get("api-version") != "2019-06-17":
            return refusal(400, "An API version is required.")
        call = f"{request.method} {request.url.path.removeprefix('/api/')}"
        planned = (faults for name, faults in self.faults.items() if re.fullmatch(name, call))
        fault = next((faults.pop(0) for faults in planned if faults), None)
        if isinstance(fault, httpx.Response):
            return fault
        reply = self._serve(call, request)
        if fault == "lost answer":
            raise httpx.ReadError("the answer was lost")
        if fault:
            fault()
        return reply if isinstance(reply, httpx.Response) else httpx.Response(200, json=reply)

    def _serve(self, call, request):
        if call.startswith("GET info/queues/"):
            return self._queue(call.rpartition("/")[2])
        if call == "POST storage":
            assert json.loads(request.content)["TargetQueue"] in self.queues
            return {
                "StorageAccountName": "helixdemo",
                "ContainerName": f"given-{uuid.uuid4()}",
                "ReadToken": f"?{_READ}",
                "WriteToken": _WRITE,
            }
        if call == "POST jobs":
            body, anonymous = json.loads(request.content), "Authorization" not in request.headers
            if not anonymous == bool(body.get("Creator")) == (body["QueueId"] in self.public):
                return refusal(400, "Public queues, and only they, take anonymous creators.")
            return self._create(body, request.headers["Idempotency-Key"])
        if call == "GET jobs":
            source = request.url.params["Source"]
            return [{"Name": job.name} for job in self.jobs.values() if job.source == source]
        _, name, rest = call.split("/", 2)
        if name not in self.jobs:
            return refusal(404, "No such job.")
        return self._about(self.jobs[name], rest, request)

    def _queue(self, name):
        if name not in self.queues:
            return refusal(404, "No such queue.")
        system, arch = self.queues[name]
        return {
            "IsAvailable": True,
            "IsInternalOnly": name not in self.public,
            "OperatingSystemGroup": system,
            "Architecture": arch,
        }

    def _create(self, body, key):
        assert re.fullmatch("[0-9a-f]{32}", key) and body["Type"]
        if key not in self._keys:
            (entry,) = json.loads(self.storage.fetch(body["ListUri"]))
            assert isinstance(entry["TimeoutInSeconds"], int) and body["QueueId"] in self.queues
            fate = self.fates.pop(0) if self.fates else "run"
            job = self._keys[key] = FakeJob(str(uuid.uuid4()), body["Source"], entry, fate)
            self.jobs[job.name] = job
        name = self._keys[key].name
        return {"Name": name, "CancellationToken": f"cancel-{name}", "QueueStats": None}

    def _about(self, job, rest, request):
        item = f"workitems/{job.entry['WorkItemId']}"
        results = f"/results/{job.name}"
        if rest == "cancel":
            if request.url.params.get("jobCancellationToken") not in (None, f"cancel-{job.name}"):
                return refusal(403, "That is another job's token.")
            before, job.cancelled, job.state = job.cancelled, True, "Failed"
            return httpx.Response(304 if before else 204)
        if rest == "details":
            self._advance(job)
            errors = [{"Message": f"Cannot read {job.entry['PayloadUri']}"}] * (job.fate == "error")
            ended = job.state not in ("Waiting", "Running")
            return {"Finished": "2026-06-11T09:00:00Z" if ended else None, "Errors": errors}
        if rest == item:
            return {"State": job.state, "ExitCode": job.exit_code, "MachineName": job.machine}
        if rest == f"{item}/files":
            origin = self.link_origin or self.storage.url
            return [{"Name": name, "Link": f"{origin}{results}/{name}?old"} for name in job.files]
        if rest == f"{item}/console":
            console = f"Downloading {job.entry['PayloadUri']}\nThe disk is full\n"
            self.storage.blobs[f"{results}/console"] = console.encode()
            location = f"{self.storage.url}{results}/console?{_RESULTS}"
            return httpx.Response(302, headers={"Location": location})
        assert rest == "results", rest
        return {"ResultsUri": self.storage.url + results, "ResultsUriRSAS": f"?{_RESULTS}"}

    def _advance(self, job):
        if job.state not in ("Waiting", "Running") or job.fate in ("hold", "error"):
            return
        job.machine = job.machine or next(self._machines)
        if job.fate == "dead letter":
            job.state = "Failed"
        elif self.shows_running and job.state == "Waiting":
            job.state = "Running"
        else:
            self._run(job)

    def _run(self, job):
        root, shared, upload = (self.folder / job.name / name for name in ("w", "p", "u"))
        upload.mkdir(parents=True)
        payloads = job.entry["CorrelationPayloadUrisWithDestinations"].items()
        places = [(job.entry["PayloadUri"], root), *((url, shared / to) for url, to in payloads)]
        for address, place in places:
            zipfile.ZipFile(io.BytesIO(self.storage.fetch(address))).extractall(place)
        environment = {
            "PATH": os.environ["PATH"],
            "HELIX_WORKITEM_ROOT": str(root),
            "HELIX_CORRELATION_PAYLOAD": str(shared),
            "HELIX_WORKITEM_UPLOAD_ROOT": str(upload),
            "MACHINE_FACTOR": str(MACHINES[job.machine]),
        }
        for _ in range(2 if job.fate == "twice" else 1):
            done = subprocess.run(
                job.entry["Command"], shell=True, cwd=root, env=environment, capture_output=True
            )
        for file in upload.iterdir():
            job.files.append(file.name)
            self.storage.blobs[f"/results/{job.name}/{file.name}"] = file.read_bytes()
        job.state, job.exit_code = "Finished", done.returncode
