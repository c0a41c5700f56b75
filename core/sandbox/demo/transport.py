"""The demo's network."""

from pathlib import Path

import httpx
import msgspec

from perftriage.core.clock import Clock
from perftriage.core.sandbox.demo import places
from perftriage.core.sandbox.github.api import SimulatedGitHub
from perftriage.core.sandbox.github.commits import CommitRoutes, People


class DemoTransport(httpx.BaseTransport):
    def __init__(self, sandbox: Path, clock: Clock) -> None:
        self._sandbox = sandbox
        self._github = SimulatedGitHub(sandbox / places.GITHUB, clock)
        people = msgspec.json.decode((sandbox / places.PEOPLE).read_bytes(), type=dict[int, People])
        self._commits = (
            CommitRoutes(places.CODE, sandbox / places.CODE_CLONE, people),
            CommitRoutes(places.BENCHMARKS, sandbox / places.BENCHMARKS_CLONE, {}),
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if origin == places.HISTORY_ORIGIN:
            return self._page(request.url.path)
        if origin != places.API_URL:
            raise httpx.ConnectError(f"The demo has no network, so {origin} is out of reach.")
        for commits in self._commits:
            if (reply := commits.handle(request)) is not None:
                return reply
        return self._github.handle(request)

    def _page(self, path: str) -> httpx.Response:
        file = places.page_file(self._sandbox, path)
        if not file.exists():
            return httpx.Response(404, html="<h1>The requested content does not exist.</h1>")
        return httpx.Response(200, html=file.read_text(encoding="utf-8"))
