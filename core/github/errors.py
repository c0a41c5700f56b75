"""The ways a request fails that only GitHub's callers tell apart."""

from perftriage.core.errors import InputError, ServiceError


class UnclearError(ServiceError):
    """No usable reply. If the request was a write, it may have happened, or may still."""


class TimedOutError(UnclearError):
    """Somebody stopped waiting, and the request may be alive yet."""


class RefusedError(ServiceError):
    """GitHub understood the request and did nothing."""


class AppRefusedError(RefusedError):
    """The token is a GitHub App's, and the app may not do this."""


class RedirectedError(RefusedError):
    """A write met a redirect: its issue has moved, or its repository was renamed."""


class ReadOnlyError(InputError):
    def __init__(self) -> None:
        super().__init__("Nothing is written in read-only mode. Start again without --read-only.")
