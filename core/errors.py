"""Expected failures. Each message is one line that names the cause and the remedy.

PerftriageError            exit status 1
├── InputError             bad usage or input; exit status 2
│   └── SettingsError
├── StoreError
│   └── CacheRebuiltError
├── GitError
├── LabError
└── ServiceError           GitHub, Kusto or Helix said no
    ├── OfflineError
    ├── AuthError
    ├── NotFoundError
    └── RateLimitError
"""


class PerftriageError(Exception):
    exit_status = 1


class InputError(PerftriageError):
    exit_status = 2


class SettingsError(InputError):
    pass


class StoreError(PerftriageError):
    pass


class CacheRebuiltError(StoreError):
    """What was under way is lost, and can simply be done again."""


class GitError(PerftriageError):
    pass


class LabError(PerftriageError):
    pass


class ServiceError(PerftriageError):
    pass


class OfflineError(ServiceError):
    pass


class AuthError(ServiceError):
    pass


class NotFoundError(ServiceError):
    pass


class RateLimitError(ServiceError):
    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after
