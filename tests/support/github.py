"""The simulated GitHub with rate limits, planned faults, other people and a log of requests."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import TypeVar

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import HOUR, MINUTE
from perftriage.core.model.issue import Comment, Issue, IssueRef
from perftriage.core.sandbox.github.api import FILER, TRIAGER, SimulatedGitHub, _ref
from perftriage.core.sandbox.github.replies import Call, RefusalError, reply
from perftriage.core.sandbox.github.routes import answer, graphql_error
from perftriage.core.sandbox.github.state import GitHubState

T = TypeVar("T")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, record BLOB);
CREATE TABLE IF NOT EXISTS requests (
    id INTEGER PRIMARY KEY, at REAL, method TEXT, path TEXT, query TEXT, body TEXT, login TEXT,
    status INTEGER
);
CREATE INDEX IF NOT EXISTS writes_by_time ON requests (at) WHERE method != 'GET';
"""


class _State(GitHubState):
    def __init__(self, path, clock):
        super().__init__(path, clock)
        self._db.executescript(_SCHEMA)

    def members(self, repo):
        """Its own, and whoever has written with a token."""
        writers = self.rows("SELECT DISTINCT login FROM requests WHERE method != 'GET'")
        return {*repo.members, *(login for (login,) in writers)}

    def fact(self, name: str, record_type: type[T], default: T) -> T:
        found = self.rows("SELECT record FROM facts WHERE name = ?", name)
        return msgspec.msgpack.decode(found[0][0], type=record_type) if found else default

    def set_fact(self, name: str, record: object) -> None:
        self.rows("REPLACE INTO facts VALUES (?, ?)", name, msgspec.msgpack.encode(record))

    def edit_comment(self, comment_id: int, body: str) -> None:
        """Leaves the issue's own time of change alone, which is the harder case for a client."""
        self.rows("UPDATE comments SET body = ? WHERE id = ?", body, comment_id)
        self.rows("REPLACE INTO comment_edits VALUES (?, ?)", comment_id, self.now())


class LoggedRequest(Struct, frozen=True):
    at: float
    method: str
    path: str
    query: str
    body: str
    login: str  # "" without a token
    status: int | None  # None when no reply arrived


class Fault(StrEnum):
    OFFLINE = "offline"  # the request never leaves
    LOST_REQUEST = "lost request"  # it times out, and never takes effect
    LOST_REPLY = "lost reply"  # it takes effect, and the connection drops
    LATE = "late"  # it times out, and takes effect `seconds` later
    BAD_GATEWAY = "bad gateway"  # 502, without effect
    BAD_GATEWAY_AFTER = "bad gateway after"  # 502, although it took effect
    RATE_LIMIT = "rate limit"  # Retry-After is `seconds`
    SPAM = "spam"  # a rate limit that comes as 422, with only a code
    FORBIDDEN = "forbidden"
    GRAPHQL_ERROR = "graphql error"  # status 200 with a generic error, without effect


class PlannedFault(Struct, frozen=True):
    fault: Fault
    pattern: str
    skip: int
    times: int
    seconds: float


class RateLimits(Struct, frozen=True):
    writes_per_minute: int = 80
    writes_per_hour: int = 500
    requests_per_hour: int | None = None  # None is as on Enterprise Server: no limit, no headers


def plan_fault(state: _State, planned: PlannedFault) -> None:
    state.set_fact("faults", [*_planned_faults(state), planned])


def land_late_writes(state: _State) -> None:
    late, now = _late_writes(state), state.clock.now()
    if due := [call for moment, call in late if moment <= now]:
        state.set_fact("late", [(moment, call) for moment, call in late if moment > now])
        for call in due:
            answer(state, call)


def deliver(state: _State, call: Call) -> httpx.Response | httpx.TransportError:
    """What the client gets."""
    if planned := _take_fault(state, call):
        return _suffer(state, call, planned)
    limits = state.fact("limits", RateLimits, RateLimits())
    if call.method != "GET" and (seconds := _write_wait(state, limits)):
        return _secondary_limit(call, seconds)
    if limits.requests_per_hour is None:
        return answer(state, call)
    return _within_primary_limit(state, call, limits.requests_per_hour)


def _planned_faults(state: _State) -> list[PlannedFault]:
    return state.fact("faults", list[PlannedFault], [])


def _late_writes(state: _State) -> list[tuple[float, Call]]:
    return state.fact("late", list[tuple[float, Call]], [])


def _take_fault(state: _State, call: Call) -> PlannedFault | None:
    faults = _planned_faults(state)
    for index, planned in enumerate(faults):
        if planned.times and re.search(planned.pattern, f"{call.method} {call.path}"):
            if planned.skip:
                faults[index] = replace(planned, skip=planned.skip - 1)
            else:
                faults[index] = replace(planned, times=planned.times - 1)
            state.set_fact("faults", faults)
            return None if planned.skip else planned
    return None


def _suffer(
    state: _State, call: Call, planned: PlannedFault
) -> httpx.Response | httpx.TransportError:
    if planned.fault in (Fault.LOST_REPLY, Fault.BAD_GATEWAY_AFTER):
        answer(state, call)
    if planned.fault is Fault.LATE:
        state.set_fact("late", [*_late_writes(state), (state.clock.now() + planned.seconds, call)])
    match planned.fault:
        case Fault.OFFLINE:
            return httpx.ConnectError("Network is unreachable")
        case Fault.LOST_REQUEST | Fault.LATE:
            return httpx.ReadTimeout("timed out")
        case Fault.LOST_REPLY:
            return httpx.RemoteProtocolError("Server disconnected without sending a response.")
        case Fault.BAD_GATEWAY | Fault.BAD_GATEWAY_AFTER:
            return httpx.Response(502, html="<h1>Bad Gateway</h1>")
        case Fault.RATE_LIMIT:
            return _secondary_limit(call, planned.seconds)
        case Fault.SPAM:
            error = {"resource": "IssueComment", "code": "abuse", "field": "base"}
            return reply(422, {"message": "Validation Failed", "errors": [error]})
        case Fault.FORBIDDEN:
            return RefusalError(403, "Resource not accessible by personal access token").reply
        case Fault.GRAPHQL_ERROR:
            return graphql_error("", "Something went wrong while executing your query.")


def _write_wait(state: _State, limits: RateLimits) -> float:
    now = state.clock.now()
    sql = (
        "SELECT at FROM requests WHERE method != 'GET' AND at > ? AND status < 300 "
        "ORDER BY at DESC LIMIT 1 OFFSET ?"
    )
    windows = ((MINUTE, limits.writes_per_minute), (HOUR, limits.writes_per_hour))
    waits = [at + span - now for span, n in windows for (at,) in state.rows(sql, now - span, n - 1)]
    return max(waits, default=0.0)


def _secondary_limit(call: Call, seconds: float) -> httpx.Response:
    message = "You have exceeded a secondary rate limit. Please wait a few minutes."
    graphql = call.path == "/graphql"
    limited = (
        graphql_error("RATE_LIMITED", message) if graphql else RefusalError(403, message).reply
    )
    limited.headers["Retry-After"] = str(math.ceil(seconds))
    return limited


def _within_primary_limit(state: _State, call: Call, limit: int) -> httpx.Response:
    start = state.clock.now() // HOUR * HOUR
    sql = "SELECT count(*) FROM requests WHERE at >= ? AND status NOT IN (304, 403)"
    used = state.rows(sql, start)[0][0]
    if used >= limit:
        response = reply(403, {"message": "API rate limit exceeded."})
    else:
        response = answer(state, call)
        used += response.status_code != 304
    response.headers["X-RateLimit-Limit"] = str(limit)
    response.headers["X-RateLimit-Remaining"] = str(max(limit - used, 0))
    response.headers["X-RateLimit-Reset"] = str(int(start + HOUR))
    return response


class ControlledGitHub(SimulatedGitHub):
    def __init__(self, path, clock):
        self._state = _State(path, clock)

    def transport(self) -> httpx.BaseTransport:
        return httpx.MockTransport(self.handle)

    def handle(self, request: httpx.Request) -> httpx.Response:
        body = request.read()
        with self._now() as state:
            login = self._login(request)
            call = Call.of(request, login or "")
            refused = RefusalError(401, "Bad credentials").reply if login is None else None
            outcome = refused or deliver(state, call)
            state.rows(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                *(state.clock.now(), call.method, call.path, request.url.query.decode()),
                *(body.decode(errors="replace"), call.login, getattr(outcome, "status_code", None)),
            )
        if isinstance(outcome, httpx.TransportError):
            raise outcome
        return outcome

    def add_issue(
        self,
        repo: str,
        title: str,
        body: str = "",
        *,
        number: int | None = None,
        labels: Sequence[str] = (),
        author: str = FILER,
        created_at: float = 0.0,
    ) -> IssueRef:
        issue = Issue("", title, body, number=number, author=author, labels=tuple(labels))
        return self.add_issues(repo, [replace(issue, created_at=created_at)])[0]

    # What other people do.

    def add_comment(self, ref: IssueRef, author: str, body: str) -> Comment:
        with self._now() as state:
            return state.add_comment(self._entry(ref), author, body)

    def edit_comment(self, comment_id: int, body: str) -> None:
        with self._now() as state:
            state.edit_comment(comment_id, body)

    def delete(self, ref: IssueRef) -> None:
        with self._now() as state:
            state.save(replace(self._entry(ref), deleted=True))

    # Trouble.

    def set_token(self, token: str, login: str | None) -> None:
        """With no login, the token is refused. A login that ends in [bot] is an app's."""
        with self._now() as state:
            state.set_fact("tokens", {**self._tokens(), token: login})

    def set_limits(self, limits: RateLimits) -> None:
        self._state.set_fact("limits", limits)

    def fail(
        self, fault: Fault, pattern: str = "", *, skip: int = 0, times: int = 1, seconds: float = 5
    ) -> None:
        """Spoil coming requests. The regular expression is searched for in "METHOD /path"."""
        with self._now() as state:
            plan_fault(state, PlannedFault(fault, pattern, skip, times, seconds))

    # Inspection.

    def issues(self, repo: str) -> list[Issue]:
        """Open and closed, with their comments, by number. Pull requests are left out."""
        with self._now() as state:
            entries = state.entries("repo = ? AND state != 'gone' ORDER BY number", repo)
            return [replace(e.issue, comments=state.comments(e)) for e in entries if not e.is_pull]

    def original_of(self, duplicate: IssueRef) -> IssueRef | None:
        originals = self._state.entries("id = ?", self._entry(duplicate).duplicate_of)
        return _ref(originals[0]) if originals else None

    def labels(self, repo: str) -> tuple[str, ...]:
        return self._repo(repo).labels

    def requests(self) -> list[LoggedRequest]:
        sql = "SELECT at, method, path, query, body, login, status FROM requests ORDER BY id"
        return [LoggedRequest(*row) for row in self._state.rows(sql)]

    def writes(self) -> list[LoggedRequest]:
        return [request for request in self.requests() if request.method != "GET"]

    @contextmanager
    def _now(self) -> Iterator[GitHubState]:
        with self._state.transaction():
            land_late_writes(self._state)
            yield self._state

    def _tokens(self) -> dict[str, str | None]:
        return self._state.fact("tokens", dict[str, str | None], {})

    def _login(self, request: httpx.Request) -> str | None:
        token = request.headers.get("authorization", "").partition(" ")[2]
        return self._tokens().get(token, TRIAGER) if token else ""
