"""What the team's record holds. These types are stored, in the record and in the journal."""

from msgspec import Struct


class Fact(Struct, frozen=True, gc=False):
    """One row of a journal. Of two in one place, the one with the higher `rank` stands."""

    issue: str
    kind: str
    subject: str
    record: str | None  # JSON; None once it was taken back
    id: str
    author: str
    at: float

    @property
    def place(self) -> tuple[str, str]:
        """Within its issue."""
        return self.kind, self.subject

    @property
    def rank(self) -> tuple[float, str]:
        return self.at, self.id


class Hold(Struct, frozen=True):
    """The issues that a running investigation is measuring, or that an outbox is writing to."""

    by: str
    until: float
    issues: tuple[str, ...]
    is_writing: bool = False


class RecordStatus(Struct, frozen=True):
    """How the last exchange with the record went."""

    received: int = 0  # facts
    sent: int = 0
    notices: tuple[str, ...] = ()  # of what was skipped
    error: str = ""
