"""Comparing labels and logins as GitHub does, without regard to case."""

from collections.abc import Iterable


def among(names: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """In the spelling of `others`."""
    spelling = {other.lower(): other for other in others}
    return tuple(spelling[name.lower()] for name in names if name.lower() in spelling)


def outside(names: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    known = {other.lower() for other in others}
    return tuple(name for name in names if name.lower() not in known)
