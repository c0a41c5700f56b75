"""What goes wrong between a client and the simulated GitHub: rate limits and planned faults."""

import math
import re
from enum import StrEnum

import httpx
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import HOUR, MINUTE
from perftriage.core.sandbox.github.replies import Call, RefusalError, reply
from perftriage.core.sandbox.github.routes import answer
from perftriage.core.sandbox.github.state import GitHubState
from perftriage.core.sandbox.github.transfer import graphql_error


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


def plan_fault(state: GitHubState, planned: PlannedFault) -> None:
    state.set_fact("faults", [*_planned_faults(state), planned])


def land_late_writes(state: GitHubState) -> None:
    late, now = _late_writes(state), state.clock.now()
    if due := [call for moment, call in late if moment <= now]:
        state.set_fact("late", [(moment, call) for moment, call in late if moment > now])
        for call in due:
            answer(state, call)


def deliver(state: GitHubState, call: Call) -> httpx.Response | httpx.TransportError:
    """What the client gets."""
    if planned := _take_fault(state, call):
        return _suffer(state, call, planned)
    limits = state.fact("limits", RateLimits, RateLimits())
    if call.method != "GET" and (seconds := _write_wait(state, limits)):
        return _secondary_limit(call, seconds)
    if limits.requests_per_hour is None:
        return answer(state, call)
    return _within_primary_limit(state, call, limits.requests_per_hour)


def _planned_faults(state: GitHubState) -> list[PlannedFault]:
    return state.fact("faults", list[PlannedFault], [])


def _late_writes(state: GitHubState) -> list[tuple[float, Call]]:
    return state.fact("late", list[tuple[float, Call]], [])


def _take_fault(state: GitHubState, call: Call) -> PlannedFault | None:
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
    state: GitHubState, call: Call, planned: PlannedFault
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


def _write_wait(state: GitHubState, limits: RateLimits) -> float:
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


def _within_primary_limit(state: GitHubState, call: Call, limit: int) -> httpx.Response:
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
