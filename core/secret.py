"""A credential that cannot leak through a log line or a crash report's local variables."""

from collections.abc import Callable


class Secret:
    __slots__ = ("_reveal",)

    def __init__(self, value: str) -> None:
        self._reveal: Callable[[], str] = lambda: value

    def reveal(self) -> str:
        """Call this inside the expression that needs it; never keep the result in a variable."""
        return self._reveal()

    def __repr__(self) -> str:
        return "Secret(****)"
