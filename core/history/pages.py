"""Histories from the page that each row links to."""

import re
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cached_property

import httpx

from perftriage.core.clock import Clock
from perftriage.core.history.page_format import parse_page
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import History, NoHistory
from perftriage.core.settings.history import HistorySettings
from perftriage.core.text import MEGABYTE, decode, one_line
from perftriage.core.units import NANOSECONDS

LIMIT_MEGABYTES = 20
_TIMEOUT = httpx.Timeout(20, connect=5)
_LONGEST_DOWNLOAD_SECONDS = 120
_MOST_REDIRECTS = 5
_FAILURES_TO_REST = 3
_REST_SECONDS = 30
_TRY_LATER = frozenset((408, 425, 429))
_OLD_HOST = re.compile(r"([a-z0-9]+)\.blob\.core\.windows\.net")
_STOPPED = NoHistory("The history was not fetched before the program stopped.", transient=True)

_Origin = tuple[str, str, int | None]


def _origin(url: httpx.URL) -> _Origin:
    return url.scheme, url.raw_host.decode(), url.port


def _parse(address: str) -> httpx.URL | None:
    try:
        return httpx.URL(address)
    except (httpx.InvalidURL, ValueError):
        return None


class _Outages:
    """After a few failures in a row a host is left alone, so that a sync does not wait on it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._failures: dict[_Origin, tuple[int, float]] = {}

    def is_down(self, origin: _Origin) -> bool:
        count, when = self._failures.get(origin, (0, 0.0))
        return count >= _FAILURES_TO_REST and self._clock.now() - when < _REST_SECONDS

    def record(self, origin: _Origin, reached: bool) -> None:
        with self._lock:
            count, _ = self._failures.pop(origin, (0, 0.0))
            if not reached:
                self._failures[origin] = (count + 1, self._clock.now())


class PageSource:
    """Thread-safe. All callers share one pool of `settings.connections` threads."""

    def __init__(
        self,
        settings: HistorySettings,
        transport: httpx.BaseTransport | None,
        clock: Clock | None = None,
    ) -> None:
        self._origins = {_origin(url) for url in map(_parse, settings.origins) if url and url.host}
        self._transport = transport
        self._clock = clock or Clock()
        self._outages = _Outages(self._clock)
        self._pool = ThreadPoolExecutor(settings.connections, thread_name_prefix="history")
        self._lock = threading.Lock()
        self._clients: dict[int, httpx.Client] = {}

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
        try:
            return self._pool.submit(self._history, url)
        except RuntimeError:  # closed
            return None

    def _target(self, test: FiledTest) -> httpx.URL | NoHistory:
        if not test.history_url:
            return NoHistory("The row has no link to a history page.")
        if test.counter or test.baseline.unit not in (NANOSECONDS, None):
            counter = one_line(test.counter or test.baseline.unit or "")
            return NoHistory(f"Only durations can be read from a history page, not {counter}.")
        return self._allowed(_parse(test.history_url), "link")

    def _allowed(self, url: httpx.URL | None, what: str) -> httpx.URL | NoHistory:
        if url is None or not url.raw_host or url.userinfo:
            return NoHistory(f"The history {what} is not a plain web address.")
        if _origin(url) not in self._origins:
            place = one_line(f"{url.scheme}://{url.netloc.decode()}"[:120])
            return NoHistory(f"The history {what} leads to {place}, not in [history] origins.")
        return url

    def _history(self, url: httpx.URL) -> History:
        page = self._page(url)
        if isinstance(page, NoHistory) and (moved := self._on_new_host(url)):
            revived = self._page(moved)
            page = revived if isinstance(revived, bytes) or revived.transient else page
        return page if isinstance(page, NoHistory) else parse_page(decode(page))

    def _on_new_host(self, url: httpx.URL) -> httpx.URL | None:
        """Old links name a storage account's blob host; its web host now serves the pages."""
        if account := _OLD_HOST.fullmatch(_origin(url)[1]):
            for scheme, host, port in sorted(self._origins, key=str):
                if host.startswith(account[1] + ".") and host.endswith(".web.core.windows.net"):
                    return url.copy_with(scheme=scheme, host=host, port=port)
        return None

    def _page(self, url: httpx.URL) -> bytes | NoHistory:
        for _ in range(_MOST_REDIRECTS + 1):
            answer = self._ask(url)
            if not isinstance(answer, httpx.URL):
                return answer
            target = self._allowed(answer, "page's redirect")
            if isinstance(target, NoHistory):
                return target
            url = target
        return NoHistory("The history page redirects without end.")

    def _ask(self, url: httpx.URL, again: bool = True) -> bytes | httpx.URL | NoHistory:
        origin = _origin(url)
        unreachable = NoHistory(f"{origin[1]} cannot be reached. Check the network.", True)
        if self._outages.is_down(origin):
            return unreachable
        try:
            answer = self._download(url)
        except (httpx.ConnectError, httpx.TimeoutException, httpx.ProxyError):
            self._outages.record(origin, reached=False)
            return unreachable
        except httpx.TransportError:
            # A server may drop an idle connection just as it is reused.
            dropped = NoHistory(f"{origin[1]} dropped the connection.", transient=True)
            return self._ask(url, again=False) if again else dropped
        except (httpx.DecodingError, httpx.InvalidURL, ValueError):
            return NoHistory("The history page was not understood: the reply is damaged.")
        except RuntimeError:  # the client was closed
            return _STOPPED
        self._outages.record(origin, reached=True)
        return answer

    def _download(self, url: httpx.URL) -> bytes | httpx.URL | NoHistory:
        deadline = self._clock.now() + _LONGEST_DOWNLOAD_SECONDS
        with self._connect().stream("GET", url) as response:
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LIMIT_MEGABYTES * MEGABYTE:
                    return NoHistory(f"The history page is over the limit of {LIMIT_MEGABYTES} MB.")
                if self._clock.now() > deadline:
                    return NoHistory("The history page took too long to arrive.", transient=True)
        if response.next_request is not None:
            return response.next_request.url
        status = response.status_code
        if status == httpx.codes.OK:
            return bytes(content)
        if status == httpx.codes.NOT_FOUND:
            return NoHistory("The history page does not exist (HTTP 404).")
        transient = status >= 500 or status in _TRY_LATER
        return NoHistory(f"The history page answered HTTP {status}.", transient)

    def _connect(self) -> httpx.Client:
        """A client for each thread: a shared pool polls all its sockets under one lock."""
        thread = threading.get_ident()
        with self._lock:
            if thread not in self._clients:
                self._clients[thread] = httpx.Client(
                    transport=self._transport, timeout=_TIMEOUT, verify=self._certificates
                )
            return self._clients[thread]

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """Loaded on first use, and once, since it takes a while."""
        return httpx.create_ssl_context()


def _result(future: Future[History] | None) -> History:
    try:
        return _STOPPED if future is None else future.result()
    except CancelledError:
        return _STOPPED
