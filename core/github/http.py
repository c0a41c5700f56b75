"""Requests and replies: finding the token, where it may go, and what each failure means."""

import email.utils
import os
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx

from perftriage.core.clock import MINUTE, Clock, format_duration
from perftriage.core.errors import (
    AuthError,
    NotFoundError,
    OfflineError,
    RateLimitError,
    ServiceError,
)
from perftriage.core.github.errors import (
    AppRefusedError,
    ReadOnlyError,
    RedirectedError,
    RefusedError,
    TimedOutError,
    UnclearError,
)
from perftriage.core.http import checked_token, open_client, token_from_program
from perftriage.core.secret import Secret
from perftriage.core.text import decode_json, one_line

_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "perftriage",
    "X-GitHub-Api-Version": "2022-11-28",
}
# GitHub itself gives up after 10 s.
_TIMEOUT = httpx.Timeout(20, connect=10)
_DEADLINE_SECONDS = 60
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_REDIRECTS = (301, 302, 303, 307, 308)
_SENT_TOO_FAST = re.compile(r"\babuse\b|too quickly|secondary rate limit", re.IGNORECASE)
_MOST_REDIRECTS = 5
_READ_RETRY_PAUSES = (0.25, 1.0)
_LONGEST_QUOTE = 200
# Of the hourly allowance, what bulk reading leaves for approving and applying.
_RESERVE = 300
_LARGEST_RESERVE_SHARE = 0.2
HOW_TO_SIGN_IN = "Set GH_TOKEN, or run `gh auth login`."
_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 10


class GitHubSession:
    """Talks to one API origin. Unless it is made writable, it sends nothing but GET."""

    def __init__(
        self,
        api_url: str,
        find_token: Callable[[], Secret | None],
        transport: httpx.BaseTransport | None,
        clock: Clock,
        *,
        writable: bool = False,
    ) -> None:
        self.api_url = api_url.rstrip("/")
        self._find_token = find_token
        self._transport = transport
        self._clock = clock
        self._writable = writable
        self._lock = threading.Lock()
        self._tokens: list[Secret | None] = []  # empty until the token has been looked for
        self._client: httpx.Client | None = None
        self._limited_since = self._limited_until = 0.0
        self._low_until = 0.0  # until then, only the reserve is left

    @property
    def token(self) -> Secret | None:
        with self._lock:
            if not self._tokens:
                self._tokens.append(self._find_token())
            return self._tokens[0]

    @property
    def graphql_url(self) -> str:
        return re.sub("/api/v3$", "/api", self.api_url) + "/graphql"

    def url(self, path: str, params: Mapping[str, Any] | None = None) -> str:
        url = f"{self.api_url}/{path.lstrip('/')}"
        return f"{url}?{httpx.QueryParams(params)}" if params else url

    def get(self, url: str, etag: str = "") -> httpx.Response:
        """Follows redirects within the API. The reply's `history` holds them."""
        redirects: list[httpx.Response] = []
        while len(redirects) <= _MOST_REDIRECTS:
            reply = self._get_patiently(url, {"If-None-Match": etag} if etag else {})
            if reply.status_code not in _REDIRECTS:
                reply.history = redirects
                return reply
            if not (location := reply.headers.get("location")):
                raise NotFoundError(f"{_subject(reply.url)} has moved. Sync, and try again.")
            redirects.append(reply)
            url = resolve_link(reply, location)
        raise RefusedError(f"{self.api_url} redirects in a circle. Check github.api_url.")

    def write(self, method: str, url: str, document: object = None) -> httpx.Response:
        """Sent once. Redirects are not followed: the write would become a GET, and be lost."""
        reply = self._send(method, url, {}, document)
        if reply.status_code in _REDIRECTS:
            raise RedirectedError(
                f"{_subject(reply.url)} has moved. If its repository was renamed, "
                "put the new name in the settings."
            )
        return reply

    def check_reserve(self) -> None:
        """Raises RateLimitError if the last reply showed that only the reserve is left."""
        if (left := self._low_until - self._clock.now()) > 0:
            raise RateLimitError(
                "The rest of GitHub's hourly rate limit is kept for approving and applying. "
                f"Reading goes on in {format_duration(left)}.",
                left,
            )

    def quote(self, text: object) -> str:
        """A server's or a library's words, fit for an error message."""
        words = one_line(str(text))
        if token := self.token:
            words = words.replace(token.reveal(), "****") if len(token.reveal()) > 3 else words
        return words[:_LONGEST_QUOTE].rstrip(". ")

    def rate_limit(self, reply: httpx.Response) -> RateLimitError:
        """Until the limit is over, requests fail here: pressing on risks a ban."""
        seconds = _retry_after(reply.headers, self._clock.now())
        self._limited_since = self._clock.now()
        self._limited_until = self._limited_since + seconds
        return self._limit_error(seconds)

    def _limit_error(self, seconds: float) -> RateLimitError:
        remedy = "" if self.token else ", or set GH_TOKEN for a higher limit"
        return RateLimitError(
            f"GitHub's rate limit is used up. Try again in {format_duration(seconds)}{remedy}.",
            seconds,
        )

    def _get_patiently(self, url: str, headers: dict[str, str]) -> httpx.Response:
        for pause in _READ_RETRY_PAUSES:
            try:
                return self._send("GET", url, headers)
            except UnclearError:
                self._clock.sleep(pause)
        return self._send("GET", url, headers)

    def _send(
        self, method: str, url: str, headers: dict[str, str], document: object = None
    ) -> httpx.Response:
        if method != "GET" and not self._writable:
            raise ReadOnlyError
        host = self._check_origin(url)
        # A clock that is set back must not prolong a limit.
        if self._limited_since <= (now := self._clock.now()) < self._limited_until:
            raise self._limit_error(self._limited_until - now)
        try:
            reply = self._http().request(method, url, headers=headers, json=document)
        except _NEVER_SENT as error:
            raise OfflineError(
                f"Cannot reach {host}: {self.quote(error) or 'timed out'}. "
                "Check the network and github.api_url."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            kind = TimedOutError if isinstance(error, httpx.TimeoutException) else UnclearError
            raise kind(
                f"No reply from {host}: {self.quote(error) or 'timed out'}. "
                "Check the network, and try again."
            ) from None
        self._note_allowance(reply.headers)
        if reply.status_code >= 400:
            raise self._failure(reply)
        return reply

    def _note_allowance(self, headers: httpx.Headers) -> None:
        told = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        # Without a token nothing can be approved, so nothing is kept back.
        if self.token and all(map(str.isdecimal, told)):
            limit, remaining, reset = map(int, told)
            is_low = 0 < remaining <= min(_RESERVE, limit * _LARGEST_RESERVE_SHARE)
            self._low_until = reset if is_low else 0.0

    def _check_origin(self, url: str) -> str:
        try:
            wanted, api = httpx.URL(url), httpx.URL(self.api_url)
        except httpx.InvalidURL as error:
            raise RefusedError(f"{self.quote(error)}. Check github.api_url.") from None
        if (wanted.scheme, wanted.netloc) != (api.scheme, api.netloc):
            raise RefusedError(
                f"{self.api_url} pointed to another server, {self.quote(wanted.host)}, which was "
                "not followed. If that is your API, put it in github.api_url."
            )
        return api.netloc.decode()

    def _http(self) -> httpx.Client:
        with self._lock:
            if self._client is None:
                self._client = open_client(
                    self._transport,
                    timeout=_TIMEOUT,
                    deadline=_DEADLINE_SECONDS,
                    headers=_HEADERS,
                    auth=self._authorize,
                )
            return self._client

    def _authorize(self, request: httpx.Request) -> httpx.Request:
        if token := self.token:
            request.headers["Authorization"] = f"Bearer {token.reveal()}"
        return request

    def _failure(self, reply: httpx.Response) -> ServiceError:
        status, said = reply.status_code, self.quote(_message(reply))
        subject = _subject(reply.url)
        if status >= 500 or status == 408:
            kind = TimedOutError if status in (408, 504) else UnclearError
            return kind(f"GitHub failed with status {status}. Try again in a moment.")
        if status == 429 or (status == 403 and _is_limit(reply.headers, said)):
            return self.rate_limit(reply)
        if status == 422 and _SENT_TOO_FAST.search(said):
            return self.rate_limit(reply)
        if status == 401:
            cause = "GitHub refused the token" if self.token else "GitHub needs a token for this"
            return AuthError(f"{cause} ({said}). {HOW_TO_SIGN_IN}")
        if status == 410:
            return NotFoundError(f"{subject} was deleted or disabled ({said}). Check it on GitHub.")
        if status == 404:
            hint = "that the token can see it" if self.token else "set GH_TOKEN if it is private"
            return NotFoundError(f"{subject} was not found on GitHub. Check the name, and {hint}.")
        if status == 403 and (needed := reply.headers.get("x-accepted-github-permissions")):
            remedy = f"Use a token that has {self.quote(needed)}."
        else:
            remedy = "Check your access to it." if status == 403 else "Check it on GitHub."
        by_app = status == 403 and "by integration" in said
        return (AppRefusedError if by_app else RefusedError)(
            f"GitHub refused the request for {subject} ({status}: {said}). {remedy}"
        )


def resolve_link(reply: httpx.Response, link: str) -> str:
    try:
        return str(reply.url.join(link))
    except (httpx.InvalidURL, ValueError):
        raise RefusedError("GitHub sent a broken link. Check github.api_url.") from None


def parse_json(content: bytes) -> Any:
    try:
        # One bad byte in one title must not hide the whole page.
        return decode_json(content.decode(errors="replace"))
    except ValueError:
        raise UnclearError(
            "GitHub's reply is not JSON. Check github.api_url, and any proxy in between."
        ) from None


def _subject(url: httpx.URL) -> str:
    """What a request is about, as people would call it."""
    found = re.search(r"/repos/([^/]+/[^/]+)(?:/issues/(\d+)|/(?:issues|labels)$|(/.*))?", url.path)
    if found is None:
        return one_line(url.path)
    repo, number, rest = found.groups()
    return one_line(f"{repo}#{number}" if number else repo + (rest or ""))


def _message(reply: httpx.Response) -> str:
    try:
        document = parse_json(reply.content)
        details = [
            error if isinstance(error, str) else error.get("message") or error.get("code")
            for error in document.get("errors") or ()
        ]
        return "; ".join(filter(None, [document["message"], *details]))
    except (UnclearError, AttributeError, KeyError, TypeError):
        return reply.reason_phrase


def _is_limit(headers: httpx.Headers, message: str) -> bool:
    return (
        "retry-after" in headers
        or headers.get("x-ratelimit-remaining") == "0"
        or re.search("rate limit|abuse detection", message, re.IGNORECASE) is not None
    )


def _retry_after(headers: httpx.Headers, now: float) -> float:
    # GitHub's times are on its own clock, and ours may be wrong.
    if sent := email.utils.parsedate_tz(headers.get("date", "")):
        now = email.utils.mktime_tz(sent)
    told, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", told):
        return max(float(told), 1)
    if date := email.utils.parsedate_tz(told):
        return max(email.utils.mktime_tz(date) - now, 1)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - now, 0) + 1
    return MINUTE


def find_token(api_url: str) -> Secret | None:
    """From where the `gh` command would find it."""
    host = urlsplit(api_url).netloc.lower()
    if host == "api.github.com" or host.endswith(".ghe.com"):
        return _from_variables(_VARIABLES) or _from_gh(host.removeprefix("api."))
    # gh keeps GH_TOKEN for github.com. Here it serves a server that has no token of its own.
    return _from_variables(_ENTERPRISE_VARIABLES) or _from_gh(host) or _from_variables(_VARIABLES)


def _from_variables(names: tuple[str, ...]) -> Secret | None:
    tokens = (checked_token(Secret(os.environ.get(name, "").strip()), name) for name in names)
    return next(filter(None, tokens), None)


def _from_gh(host: str) -> Secret | None:
    # Only the saved login is wanted, whatever this version of gh makes of the variables.
    environment = {name: value for name, value in os.environ.items() if name not in _VARIABLES}
    return token_from_program(["gh", "auth", "token", "--hostname", host], _GH_SECONDS, environment)
