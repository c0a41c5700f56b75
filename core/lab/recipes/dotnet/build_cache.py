"""The Build Cache Service, which keeps the runtime's build of many commits."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import IO, TypeVar

import httpx

from perftriage.core.clock import Clock
from perftriage.core.errors import LabError, OfflineError
from perftriage.core.http import open_client
from perftriage.core.lab.protocols import Observer, Platform
from perftriage.core.model.filing import short_sha
from perftriage.core.settings.lab import Archive

T = TypeVar("T")

_PROBES_AT_ONCE = 8
_TIMEOUT_SECONDS = 20
_DOWNLOAD_SECONDS = 3600
_PAUSES = (1.0, 4.0)
_CHECK_SECONDS = 0.2


class BuildCache:
    def __init__(
        self,
        url: str,
        transport: httpx.BaseTransport | None,
        clock: Clock,
        archive: Archive = "coreclr",
    ) -> None:
        self._archive = archive
        self._url = url.rstrip("/")
        self._transport = transport
        self._clock = clock

    def check(self) -> None:
        """Raises LabError unless this is a build cache, and it answers."""
        with self._client() as client:
            if not self._exists(client, f"{self._url}/latest/main/latestBuilds.json"):
                raise self._unreachable("it lists no builds")

    def having(self, commits: Sequence[str], platform: Platform, observer: Observer) -> list[str]:
        """There is no index, so each commit's archive is asked for."""
        if not _is_served(platform):
            return []
        with self._client() as client, ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
            probes = [
                pool.submit(self._exists, client, self._address(commit, platform))
                for commit in commits
            ]
            try:
                for done, probe in enumerate(probes):
                    observer.doing("Looking for cached builds", done, len(probes))
                    while not wait([probe], _CHECK_SECONDS).done:
                        observer.check()
                    observer.check()
                    probe.result()
            finally:
                pool.shutdown(cancel_futures=True)
        return [commit for commit, probe in zip(commits, probes, strict=True) if probe.result()]

    def download(
        self, commit: str, platform: Platform, into: IO[bytes], observer: Observer
    ) -> bool:
        """False when the cache has no build of this commit."""

        def receive(client: httpx.Client) -> bool:
            into.seek(0)
            into.truncate()
            with client.stream("GET", self._address(commit, platform)) as reply:
                if not _found(reply):
                    return False
                size = reply.headers.get("Content-Length", "")
                total = int(size) if size.isdecimal() else None
                for chunk in reply.iter_bytes():
                    observer.check()
                    into.write(chunk)
                    observer.doing(f"Downloading {short_sha(commit)}", into.tell(), total)
            return True

        with self._client(_DOWNLOAD_SECONDS) as client:
            return _is_served(platform) and self._patiently(partial(receive, client))

    def _exists(self, client: httpx.Client, address: str) -> bool:
        return self._patiently(lambda: _found(client.head(address)))

    def _patiently(self, attempt: Callable[[], T]) -> T:
        """An outage must not pass for a missing build, which would cost an hour of compiling."""
        pauses = iter(_PAUSES)
        while True:
            try:
                return attempt()
            except httpx.HTTPError as error:
                if (pause := next(pauses, None)) is None:
                    raise self._unreachable(_cause(error)) from error
                self._clock.sleep(pause)

    def _address(self, commit: str, platform: Platform) -> str:
        file = f"BuildArtifacts_linux_{platform.arch}_Release_{self._archive}.tar.gz"
        return f"{self._url}/buildArtifacts/{commit}/{self._archive}_{platform.arch}_linux/{file}"

    def _client(self, deadline: float = _TIMEOUT_SECONDS) -> httpx.Client:
        try:
            return open_client(self._transport, timeout=_TIMEOUT_SECONDS, deadline=deadline)
        except OfflineError as error:
            raise LabError(str(error)) from None

    def _unreachable(self, cause: str) -> LabError:
        return LabError(
            f"Cannot use the build cache at {self._url} ({cause}). "
            "Check the network, or [lab.dotnet] build_cache."
        )


def _is_served(platform: Platform) -> bool:
    return platform.os == "Linux" and platform.arch in ("x64", "arm64")


def _found(reply: httpx.Response) -> bool:
    return reply.status_code != httpx.codes.NOT_FOUND and reply.raise_for_status().is_success


def _cause(error: httpx.HTTPError) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return str(error) or type(error).__name__
