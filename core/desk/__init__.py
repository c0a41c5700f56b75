"""The use cases that both front ends call, and the Desk that they work on.

A function that may use the network starts with `fetch`, `sync`, `apply` or `execute`, or has an
`online` argument. That does not hold in `jobs`, `sources` and `doctor`.
"""

from __future__ import annotations

import getpass
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.home import Home
from perftriage.core.secret import Secret
from perftriage.core.settings import Settings
from perftriage.core.settings.load import load_settings
from perftriage.core.store.cache import Cache
from perftriage.core.store.journal import Journal, network_warning

if TYPE_CHECKING:
    import httpx

    from perftriage.core.github.client import GitHub
    from perftriage.core.github.http import GitHubSession


class Desk:
    """Settings, the two stores and the outside world. Opening one touches no network."""

    def __init__(
        self,
        home: Home,
        *,
        repo: str | None = None,
        read_only: bool = False,
        clock: Clock | None = None,
        transport: httpx.BaseTransport | None = None,
        say_waiting: Callable[[str], None] = lambda line: None,
        settings: Settings | None = None,
    ) -> None:
        self.home = home
        self.say_waiting = say_waiting  # told what this process waits for, when it meets a lock
        self.read_only = read_only
        self.clock = clock or Clock()
        self.settings: Settings = settings or load_settings(home.config, repo)
        self.journal = Journal(home.journal, lambda: (self.user, self.clock.now()))
        self.cache = Cache(home.cache)
        self._transport = transport

    def use_clone(self, folder: str) -> None:
        """Stand this clone in for `code.clone`, unless it is empty."""
        if folder:
            self.settings = replace(self.settings, code=replace(self.settings.code, clone=folder))

    def is_repository(self, scope: str) -> bool:
        """Whether the scope is the repository that a sync lists, and not files or drafts."""
        return scope == self.settings.github.issues

    @cached_property
    def notices(self) -> list[str]:
        """What a person should know about the stores."""
        return list(filter(None, (self.cache.notice, network_warning(self.home.journal))))

    @cached_property
    def transport(self) -> httpx.BaseTransport | None:
        """What every HTTP client must be built on. None is the real network."""
        if self._transport is None and self.home.simulated:
            from perftriage.core.sandbox.demo import demo_transport

            return demo_transport(self.home, self.clock)
        return self._transport

    @cached_property
    def github(self) -> GitHub:
        """Can only read. The outbox alone opens a session that writes."""
        from perftriage.core.github.client import GitHub

        return GitHub(self.github_session(writable=False), self.cache)

    def github_session(self, *, writable: bool) -> GitHubSession:
        from perftriage.core.github.http import GitHubSession, find_token

        api_url = self.settings.github.api_url

        def token() -> Secret | None:
            return Secret("simulated-token") if self.home.simulated else find_token(api_url)

        writable = writable and not self.read_only
        return GitHubSession(api_url, token, self.transport, self.clock, writable=writable)

    @cached_property
    def user(self) -> str:
        """Whose decisions these are: the account on this machine, known even offline."""
        try:
            return "demo-triager" if self.home.simulated else getpass.getuser()
        except (KeyError, OSError):
            return "unknown"
