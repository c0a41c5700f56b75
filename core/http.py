"""The one way to open an HTTP client, and to obtain and check a token for it."""

import re
import ssl
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import httpx

from perftriage.core.errors import AuthError, OfflineError
from perftriage.core.secret import Secret

# When this thread's current reply is due, and how many seconds it was given.
_due: ContextVar[tuple[float, float]] = ContextVar("due")


def open_client(
    transport: httpx.BaseTransport | None,
    *,
    timeout: float | httpx.Timeout,
    deadline: float,
    headers: Mapping[str, str] | None = None,
    auth: Callable[[httpx.Request], httpx.Request] | None = None,
    certificates: Callable[[], ssl.SSLContext] | None = None,
) -> httpx.Client:
    """Opens a client whose every reply, headers included, must be whole within `deadline` seconds.

    `timeout` is httpx's own, and limits only each silence. A reply that is still arriving at
    the deadline raises httpx.ReadTimeout. Raises OfflineError if the environment's proxy or
    certificates cannot be used. Loading those is slow, so many clients can share `certificates`.
    """

    def start_deadline(request: httpx.Request) -> None:
        _due.set((time.monotonic() + deadline, deadline))
        request.extensions["trace"] = _watch_new_connections

    try:
        return httpx.Client(
            transport=transport,
            timeout=timeout,
            headers=headers,
            auth=auth,
            verify=certificates() if certificates and transport is None else True,
            event_hooks={"request": [start_deadline]},
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        # The message is left out: a proxy's address can hold a password.
        raise OfflineError(
            f"Cannot set up HTTP ({type(error).__name__}). "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        ) from None


def _watch_new_connections(event: str, details: dict[str, Any]) -> None:
    """Checks the deadline at each read of the socket: httpx offers no hook between headers."""
    if not event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        return
    stream = details["return_value"]
    read = stream.read

    def read_in_time(max_bytes: int, timeout: float | None = None) -> Any:
        due, allowed = _due.get()
        if time.monotonic() > due:
            raise httpx.ReadTimeout(f"the reply was not complete after {allowed:g} s")
        return read(max_bytes, timeout)

    stream.read = read_in_time


def checked_token(token: Secret, origin: str) -> Secret | None:
    """Returns the token, or None if it is empty. Raises AuthError if no header can hold it."""
    # The HTTP library would quote an illegal header, token and all, in its own error.
    if not re.fullmatch("[!-~]*", token.reveal()):
        raise AuthError(f"The token from {origin} has a space or an odd character. Copy it again.")
    return token if token.reveal() else None


def token_from_program(
    command: Sequence[str], seconds: float, environment: Mapping[str, str] | None = None
) -> Secret | None:
    """Returns the token that a program prints, or None if it is missing, fails or hangs."""
    try:
        printed = Secret(
            subprocess.check_output(
                command,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment,
                timeout=seconds,
                errors="replace",
            ).strip()
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return checked_token(printed, f"`{' '.join(command[:3])}`")
