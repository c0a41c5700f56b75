"""Histories from the page that each row links to."""

import re
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import httpx
from msgspec.structs import replace

from perftriage.core.clock import MINUTE, Clock
from perftriage.core.errors import OfflineError
from perftriage.core.history.pages.parse import not_understood, parse_page
from perftriage.core.http import open_client
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import Failure, History, NoHistory, PageVersion, Series
from perftriage.core.settings.history import HistorySettings
from perftriage.core.text import MEGABYTE, decode, one_line
from perftriage.core.units import NANOSECONDS

_FAILURES_TO_REST = 3
_REST_SECONDS = 30
LIMIT_MEGABYTES = 20
_TIMEOUT = httpx.Timeout(20, connect=5)
_LONGEST_DOWNLOAD_SECONDS = 120
_MOST_REDIRECTS = 5
_SHARED_FOR = 5 * MINUTE  # a long run of the outbox must still see new points
_ANSWERS_IN_MEMORY = 512  # older ones have reached the cache
_TRY_LATER = frozenset((408, 425, 429))
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_OLD_HOST = re.compile(r"([a-z0-9]+)\.blob\.core\.windows\.net")
_STOPPED = NoHistory("The history was not fetched before the program stopped.", transient=True)

_Origin = tuple[str, str, int | None]


class Outages:
    """Remembers the hosts that failed in one run. Thread-safe.

    Waiting for a host that hangs is costly, so it is given up for the run. One that refuses
    connections fails at once, and is only left alone for a while.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._replies: Counter[str] = Counter()
        self._failures: dict[str, tuple[int, float]] = {}  # how many in a row, and the last when
        self._hanging: set[str] = set()

    def is_down(self, host: str) -> bool:
        count, when = self._failures.get(host, (0, 0.0))
        is_resting = count >= _FAILURES_TO_REST and 0 <= self._clock.now() - when < _REST_SECONDS
        return is_resting or host in self._hanging

    def replies(self, host: str) -> int:
        return self._replies[host]

    def record_reply(self, host: str) -> None:
        with self._lock:
            self._replies[host] += 1
            self._failures.pop(host, None)
            self._hanging.discard(host)

    def record_failure(self, host: str) -> int:
        """Returns how many requests have failed in a row."""
        with self._lock:
            count = self._failures.get(host, (0, 0.0))[0] + 1
            self._failures[host] = (count, self._clock.now())
            return count

    def record_timeout(self, host: str, replies_before: int) -> None:
        """If the host answered other requests meanwhile, only this one may have been slow."""
        if self.record_failure(host) >= _FAILURES_TO_REST or self.replies(host) == replies_before:
            self._hanging.add(host)


def _origin(url: httpx.URL) -> _Origin:
    return url.scheme, url.raw_host.decode(), url.port


def _parse(address: str) -> httpx.URL | None:
    try:
        return httpx.URL(address)
    except (httpx.InvalidURL, ValueError):
        return None


def allowed_link(settings: HistorySettings, address: str) -> str:
    """A row's link, normalised, if it leads to one of the lab's own sites. Otherwise ""."""
    url, sites = _parse(address), filter(None, map(_parse, settings.origins))
    is_plain = url is not None and bool(url.raw_host) and not url.userinfo
    return str(url) if url and is_plain and _origin(url) in map(_origin, sites) else ""


class _Page(NamedTuple):
    content: bytes | None  # None: it has not changed
    address: str
    condition: tuple[str, str] | None


class PageSource:
    """Fetches pages for one run. Thread-safe: all callers share `settings.connections` threads.

    `recall` gives the stored series of a link, so that an unchanged page is not downloaded.
    `keep_sample` is given the run's first page that is not understood.
    """

    def __init__(
        self,
        settings: HistorySettings,
        transport: httpx.BaseTransport | None,
        clock: Clock | None = None,
        *,
        recall: Callable[[str], Series | None] = lambda link: None,
        keep_sample: Callable[[bytes], None] = lambda page: None,
    ) -> None:
        self._origins = {_origin(url) for url in map(_parse, settings.origins) if url and url.host}
        self._transport = transport
        self._clock = clock or Clock()
        self._recall, self._keep_sample = recall, keep_sample
        self._has_sample = False
        self._outages = Outages(self._clock)
        self._pool = ThreadPoolExecutor(settings.connections, thread_name_prefix="history")
        self._lock = threading.Lock()
        self._clients: dict[int, httpx.Client] = {}
        self._certificates = cache(httpx.create_ssl_context)
        self._asked_at: dict[str, float] = {}
        self._answers: OrderedDict[str, Future[History]] = OrderedDict()

    def fetch(self, tests: Sequence[FiledTest]) -> list[History]:
        targets = [self._target(test) for test in tests]
        urls = dict.fromkeys(target for target in targets if isinstance(target, httpx.URL))
        pending = {url: self._submit(url) for url in urls}
        return [
            target if isinstance(target, NoHistory) else _result(pending[target])
            for target in targets
        ]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        # A transport that was handed in is shared with other clients.
        if self._transport is None:
            for client in list(self._clients.values()):
                client.close()

    def _submit(self, url: httpx.URL) -> Future[History] | None:
        """Starts a fetch, unless another issue has just asked for the same page."""
        link, now = str(url), self._clock.now()
        with self._lock:
            is_shared = link in self._asked_at and 0 <= now - self._asked_at[link] < _SHARED_FOR
            if is_shared and link in self._answers:
                return self._answers[link]
            if not is_shared:
                self._asked_at[link] = now
            try:
                answer = self._pool.submit(self._history, url, is_shared)
            except RuntimeError:  # closed
                return None
            self._answers[link] = answer
            if len(self._answers) > _ANSWERS_IN_MEMORY:
                self._answers.popitem(last=False)
            return answer

    def _target(self, test: FiledTest) -> httpx.URL | NoHistory:
        if not test.history_url:
            return NoHistory("The row has no link to a history page.")
        if test.counter or test.baseline.unit not in (NANOSECONDS, None):
            counter = one_line(test.counter or test.baseline.unit or "")
            return NoHistory(
                f"Only durations can be read from a history page, not {counter}.",
                brief="other counter",
            )
        return self._allowed(_parse(test.history_url), "link")

    def _allowed(self, url: httpx.URL | None, what: str) -> httpx.URL | NoHistory:
        if url is None or not url.raw_host or url.userinfo:
            return NoHistory(f"The history {what} is not a plain web address.", brief="bad link")
        if _origin(url) not in self._origins:
            place = one_line(f"{url.scheme}://{url.netloc.decode()}"[:120])
            return NoHistory(
                f"The history {what} leads to {place}, not in [history] origins.",
                brief="other site",
            )
        return url

    def _history(self, url: httpx.URL, is_shared: bool) -> History:
        link = str(url)
        stored = self._recall(link)
        if is_shared and stored and stored.fetched_at >= self._asked_at[link]:
            return stored
        known = stored.page if stored else None
        page = self._page(url, known)
        if isinstance(page, NoHistory) and (moved := self._on_new_host(url)):
            revived = self._page(moved, known)
            page = revived if isinstance(revived, _Page) or revived.transient else page
        if isinstance(page, NoHistory):
            return replace(page, page=link)
        if stored and page.content is None:
            return replace(stored, fetched_at=0.0, kept_because=None)
        return self._read(page, link)

    def _read(self, page: _Page, link: str) -> History:
        content = page.content or b""
        history = parse_page(decode(content))
        if isinstance(history, Series):
            return replace(history, page=PageVersion(link, page.address, page.condition))
        with self._lock:
            if history.failure is Failure.NOT_UNDERSTOOD and not self._has_sample:
                self._has_sample = True
                self._keep_sample(content)
        return replace(history, page=link)

    def _on_new_host(self, url: httpx.URL) -> httpx.URL | None:
        """Old links name a storage account's blob host; its web host now serves the pages."""
        if account := _OLD_HOST.fullmatch(_origin(url)[1]):
            for scheme, host, port in sorted(self._origins, key=str):
                if host.startswith(account[1] + ".") and host.endswith(".web.core.windows.net"):
                    return url.copy_with(scheme=scheme, host=host, port=port)
        return None

    def _page(self, url: httpx.URL, known: PageVersion | None) -> _Page | NoHistory:
        for _ in range(_MOST_REDIRECTS + 1):
            answer = self._ask(
                url, known.condition if known and known.address == str(url) else None
            )
            if not isinstance(answer, httpx.URL):
                return answer
            target = self._allowed(answer, "page's redirect")
            if isinstance(target, NoHistory):
                return _refused(target.reason, "redirected")
            url = target
        return _refused("The history page redirects without end.", "redirected")

    def _ask(
        self, url: httpx.URL, condition: tuple[str, str] | None, again: bool = True
    ) -> _Page | httpx.URL | NoHistory:
        host = url.netloc.decode()
        unreachable = NoHistory(
            f"{_origin(url)[1]} cannot be reached. Check the network.", True, brief="no reply"
        )
        if self._outages.is_down(host):
            return unreachable
        replies = self._outages.replies(host)
        try:
            answer = self._download(url, condition)
        except httpx.TimeoutException:
            self._outages.record_timeout(host, replies)
            return unreachable
        except (httpx.ConnectError, httpx.ProxyError):
            self._outages.record_failure(host)
            return unreachable
        except httpx.TransportError:
            # A server may drop an idle connection just as it is reused.
            dropped = NoHistory(
                f"{_origin(url)[1]} dropped the connection.", True, brief="no reply"
            )
            return self._ask(url, condition, again=False) if again else dropped
        except (httpx.DecodingError, httpx.InvalidURL, ValueError):
            return not_understood("the reply is damaged")
        except OfflineError as error:
            return NoHistory(str(error), transient=True)
        except RuntimeError:  # the client was closed
            return _STOPPED
        self._outages.record_reply(host)
        return answer

    def _download(
        self, url: httpx.URL, condition: tuple[str, str] | None
    ) -> _Page | httpx.URL | NoHistory:
        headers = [condition] if condition else []
        with self._connect().stream("GET", url, headers=headers) as response:
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LIMIT_MEGABYTES * MEGABYTE:
                    return _refused(
                        f"The history page is over the limit of {LIMIT_MEGABYTES} MB.", "too large"
                    )
        if response.next_request is not None:
            return response.next_request.url
        status = response.status_code
        if status == httpx.codes.OK:
            return _Page(bytes(content), str(url), _condition(response))
        if status == httpx.codes.NOT_MODIFIED and condition:
            return _Page(None, str(url), condition)
        if status == httpx.codes.NOT_FOUND:
            return _refused("The history page does not exist (HTTP 404).", "HTTP 404")
        transient = status >= 500 or status in _TRY_LATER
        brief = f"HTTP {status}"
        return NoHistory(
            f"The history page answered {brief}.", transient, Failure.REFUSED, brief=brief
        )

    def _connect(self) -> httpx.Client:
        """A client for each thread: a shared pool polls all its sockets under one lock."""
        thread = threading.get_ident()
        with self._lock:
            if thread not in self._clients:
                self._clients[thread] = open_client(
                    self._transport,
                    timeout=_TIMEOUT,
                    deadline=_LONGEST_DOWNLOAD_SECONDS,
                    certificates=self._certificates,
                )
            return self._clients[thread]


def _refused(reason: str, brief: str) -> NoHistory:
    return NoHistory(reason, failure=Failure.REFUSED, brief=brief)


def _condition(response: httpx.Response) -> tuple[str, str] | None:
    """Returns the header that asks whether this page has changed since."""
    for validator, header in _CONDITIONS.items():
        if (value := response.headers.get(validator)) and value.isascii():
            return header, value
    return None


def _result(future: Future[History] | None) -> History:
    try:
        return _STOPPED if future is None else future.result()
    except CancelledError:
        return _STOPPED
