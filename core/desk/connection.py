"""The desk's way to GitHub. `desk.github` can only read; the outbox alone gets a writer."""

from perftriage.core.desk import Desk
from perftriage.core.github.client import GitHub
from perftriage.core.github.tokens import find_token
from perftriage.core.github.wire import Wire
from perftriage.core.github.writing import Writer
from perftriage.core.secret import Secret


def connect(desk: Desk) -> GitHub:
    return GitHub(_wire(desk, writable=False), desk.cache)


def connect_outbox(desk: Desk) -> tuple[GitHub, Writer]:
    """Both use one token, so the login that is checked is the login that writes."""
    wire = _wire(desk, writable=not desk.read_only)
    return GitHub(wire, desk.cache), Writer(wire)


def _wire(desk: Desk, *, writable: bool) -> Wire:
    api_url = desk.settings.github.api_url

    def token() -> Secret | None:
        return Secret("simulated-token") if desk.home.simulated else find_token(api_url)

    return Wire(api_url, token, desk.transport, desk.clock, writable=writable)
