"""The guard that every record passes on its way to the team's record, whatever its type.

A field that is named for a machine, a folder, a command or a log loses its text. Every other text
loses the tokens, logs, paths and machines' names in it, so a new field is guarded from the start.
A commit's title is known already, and stays.
"""

import re
from collections.abc import Callable, Collection
from typing import Any

from msgspec import Struct, structs, to_builtins

from perftriage.core.privacy import A_MACHINE

_MACHINE = re.compile(r"(\w+_)?(host|hostname|machine|ssh|destination)s?")
_WITHHELD = re.compile(r"(\w+_)?(dir|folder|clone|command|log|output|stderr|env|password|secret)s?")
_PERSON = ("by", "user")


class Guard(Struct, frozen=True):
    account: str  # on GitHub
    logins: Collection[str]  # of the same person on this machine
    scrub: Callable[[str], str]


def public_record(record: object, guard: Guard) -> Any:
    """As JSON's types, and without the fields that have their defaults."""
    value = to_builtins(record, str_keys=True)
    if isinstance(record, Struct) and isinstance(value, dict):
        for field in structs.fields(record):
            if getattr(record, field.name) == field.default:
                value.pop(field.encode_name, None)
    return _guarded(value, "", guard)


def _guarded(value: Any, name: str, guard: Guard) -> Any:
    if isinstance(value, dict):
        inherited = name if _is_private(name) else ""
        fields = {
            guard.scrub(key): _guarded(one, inherited or key, guard) for key, one in value.items()
        }
        is_commit = not inherited and {"sha", "title"} <= value.keys()
        return fields | {"title": value["title"]} if is_commit else fields
    if isinstance(value, list | tuple):
        return [_guarded(one, name, guard) for one in value]
    if not (value and isinstance(value, str)):
        return value
    if name in _PERSON and value in guard.logins:
        return guard.account
    if _is_private(name):
        return A_MACHINE if _MACHINE.fullmatch(name) else ""
    return guard.scrub(value)


def _is_private(name: str) -> bool:
    return bool(_MACHINE.fullmatch(name) or _WITHHELD.fullmatch(name))
