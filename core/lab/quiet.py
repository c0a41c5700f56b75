"""An observer for work that is no job, such as checking a host."""

from typing import TypeVar

from perftriage.core.model.job import Build, Launch, RemoteJob

T = TypeVar("T")


class Quiet:
    def check(self) -> None: ...

    def doing(self, activity: str, done: float = 0, total: float | None = None) -> None: ...

    def log(self, text: str) -> None: ...

    def built(self, build: Build) -> None: ...

    def launched(self, launch: Launch) -> None: ...

    def remote(self, job: RemoteJob) -> None: ...

    def remember(self, name: str, record: object) -> None: ...

    def recall(self, name: str, record_type: type[T]) -> T | None:
        return None
