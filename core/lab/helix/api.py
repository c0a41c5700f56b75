"""The calls of Helix's REST API that a job needs."""

import io
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, TypeVar
from urllib.parse import quote

import msgspec

from perftriage.core.errors import AuthError, NotFoundError, ServiceError
from perftriage.core.lab.helix.http import BRIEF, NO_TOKEN, HelixSession
from perftriage.core.secret import Secret
from perftriage.core.text import decode

T = TypeVar("T")

ITEM = "round"
_TYPE = "test/perftriage"
_KEEP_DAYS = 30
_ENDED = ("finished", "failed", "timedout")


class _Reply(msgspec.Struct, frozen=True, rename="pascal"):
    pass


class QueueInfo(_Reply, frozen=True):
    is_available: bool | None = None
    is_internal_only: bool | None = None
    operating_system_group: str | None = None
    architecture: str | None = None


class JobReceipt(_Reply, frozen=True):
    name: str  # the job's id
    cancellation_token: str | None = None


class WorkItem(_Reply, frozen=True):
    name: str = ITEM
    state: str | None = None
    exit_code: int | None = None
    machine_name: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.exit_code is not None or (self.state or "").lower() in _ENDED


class _Problem(_Reply, frozen=True):
    message: str | None = None


class Details(_Reply, frozen=True):
    finished: str | None = None
    errors: list[_Problem] | None = None


class _Container(_Reply, frozen=True):
    storage_account_name: str
    container_name: str
    read_token: str
    write_token: str


class _File(_Reply, frozen=True):
    name: str
    link: str


class _Results(_Reply, frozen=True):
    signature: str | None = msgspec.field(default=None, name="ResultsUriRSAS")


class HelixApi:
    def __init__(self, session: HelixSession, queue: str) -> None:
        self._session = session
        self._queue = queue
        self._container: tuple[str, Secret, Secret] | None = None  # address, to read, to write
        self._credentials = session.credentials
        # Most public queues are named like Ubuntu.2204.Amd64.Open.
        self._credentials.is_public = "open" in queue.lower().split(".")

    def queue(self) -> QueueInfo:
        """What Helix knows of the queue. Its word on whether that is public outranks the name."""
        try:
            reply = self._session.call("GET", _path("info", "queues", self._queue), pauses=BRIEF)
        except NotFoundError:
            self._require_token()  # Helix may hide internal queues from strangers
            raise NotFoundError(
                f"Helix has no queue {self._queue!r}. Check the host's helix_queue."
            ) from None
        queue = _read(reply, QueueInfo)
        if queue.is_internal_only is not None:
            self._credentials.is_public = not queue.is_internal_only
        self._require_token()
        return queue

    def upload(self, source: IO[bytes], name: str = "{}.zip") -> Secret:
        """The address from which Helix can read it."""
        address, read, write = self._container = self._container or self._new_container()
        blob = f"{address}/{name.format(uuid.uuid4())}"
        self._session.upload(_signed(blob, write.reveal()), source)
        return _signed(blob, read.reveal())

    def submit(
        self, key: str, command: str, payload: Secret, shared: Sequence[Secret], seconds: float
    ) -> JobReceipt:
        """One job of one work item. Helix makes only one job for a key."""
        entry = {
            "WorkItemId": ITEM,
            "Command": command,
            "PayloadUri": payload.reveal(),
            "TimeoutInSeconds": max(round(seconds), 1),
            "CorrelationPayloadUrisWithDestinations": {url.reveal(): "" for url in shared},
        }
        listing = self.upload(io.BytesIO(msgspec.json.encode([entry])), "job-list-{}.json")
        job = {
            "Type": _TYPE,
            "QueueId": self._queue,
            "QueueAlias": self._queue,
            "DockerTag": "",
            "ListUri": listing.reveal(),
            "Source": _source(key),
            "Properties": {},
        }
        if self._credentials.is_public:
            job["Creator"] = self._credentials.user
        reply = self._session.call("POST", "jobs", body=job, headers={"Idempotency-Key": key})
        return _read(reply, JobReceipt)

    def find(self, key: str) -> JobReceipt | None:
        """The job that was submitted with this key, if the request ever arrived."""
        query = {"Source": _source(key), "count": "1"}
        reply = self._session.call("GET", "jobs", query=query, pauses=BRIEF)
        return next(iter(_read(reply, list[JobReceipt])), None)

    def details(self, job: str) -> Details:
        return _read(self._session.call("GET", _path("jobs", job, "details")), Details)

    def item(self, job: str) -> WorkItem | None:
        """The work item, or None until Helix has queued it."""
        with suppress(NotFoundError):
            return _read(self._session.call("GET", _path("jobs", job, "workitems", ITEM)), WorkItem)
        return None

    def result(self, job: str, name: str) -> bytes | None:
        """A file that the work item's last attempt left."""
        path = _path("jobs", job, "workitems", ITEM, "files")
        with suppress(NotFoundError):
            files = _read(
                self._session.call("GET", path, query={"latestOnly": "true"}), list[_File]
            )
            for file in files:
                if file.name.replace("\\", "/").rpartition("/")[2] == name:
                    return self._session.download(self._readable(job, file.link))
        return None

    def console(self, job: str) -> str:
        with suppress(ServiceError):
            path = _path("jobs", job, "workitems", ITEM, "console")
            return self._session.redact(decode(self._session.call("GET", path, pauses=BRIEF)))
        return ""

    def cancel(self, receipt: JobReceipt) -> None:
        token = receipt.cancellation_token
        query = {"jobCancellationToken": token} if token else {}
        with suppress(NotFoundError):
            self._session.call(
                "POST", _path("jobs", receipt.name, "cancel"), query=query, pauses=BRIEF
            )

    def _require_token(self) -> None:
        if not (self._credentials.is_public or self._credentials.header()):
            raise AuthError(f"Helix knows no public queue {self._queue!r}. {NO_TOKEN}")

    def _readable(self, job: str, link: str) -> Secret:
        results = _read(self._session.call("GET", _path("jobs", job, "results")), _Results)
        return _signed(link, results.signature) if results.signature else Secret(link)

    def _new_container(self) -> tuple[str, Secret, Secret]:
        wanted = {
            "DesiredName": f"helix-job-{uuid.uuid4()}",
            "ExpirationInDays": _KEEP_DAYS,
            "TargetQueue": self._queue,
        }
        made = _read(self._session.call("POST", "storage", body=wanted), _Container)
        address = self._session.container_url(made.storage_account_name, made.container_name)
        return address, Secret(made.read_token), Secret(made.write_token)


def _path(*segments: str) -> str:
    return "/".join(quote(segment, safe="") for segment in segments)


def _source(key: str) -> str:
    return f"perftriage/{key}"


def _signed(url: str, signature: str) -> Secret:
    return Secret(f"{url.partition('?')[0]}?{signature.lstrip('?')}")


def _read(reply: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ServiceError(
            f"Helix's answer cannot be read ({error}). Check [lab.helix] url."
        ) from None
