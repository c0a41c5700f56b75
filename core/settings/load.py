"""Reading config.toml, with errors that name the key."""

import re
import tomllib
from functools import lru_cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import msgspec

from perftriage.core.errors import SettingsError
from perftriage.core.settings import Settings
from perftriage.core.settings.section import REPO_PATTERN, URL_PATTERN
from perftriage.core.text import read_text

_LIMIT_MEGABYTES = 1
_NO_PROFILE = "none"
_EXPECTATIONS = {
    f"`str` matching regex {REPO_PATTERN!r}": '"owner/name"',
    f"`str` matching regex {URL_PATTERN!r}": 'an address such as "https://host"',
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list in [ ]",
    "`object`": "a table",
    "Invalid enum value": "unknown choice",
    "Expected": "expected",
}


def load_settings(config: Path, repo: str | None = None) -> Settings:
    own = _read_table(config) if config.exists() else {}
    profile = _read_profile(own.get("profile", Settings().profile), config)
    table = _overlay(profile, own)
    if repo is not None:
        if not repo or not re.fullmatch(REPO_PATTERN, repo):
            raise SettingsError(f"--repo takes OWNER/NAME, not {repo!r}.")
        table = _overlay(table, {"github": {"issues": repo}})
    try:
        settings = msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(f"{config}: {_explain(str(error), table)}") from error
    # The patterns that we ship are tested, and need not delay every launch.
    if own.keys() & {"ranking", "profile"} and (fault := settings.ranking.fault()):
        raise SettingsError(f"{config}: {fault}. See docs/settings.md.")
    return settings


def _read_profile(name: object, config: Path) -> dict[str, Any]:
    if name == _NO_PROFILE:
        return {}
    if isinstance(name, str):
        if (shipped := Path(__file__).parent / f"{name}.toml").is_file():
            return _parse_table(shipped, shipped.read_text(encoding="utf-8"))
        if (path := config.parent / Path(name).expanduser()).is_file():
            return _read_table(path)
    raise SettingsError(
        f'{config}: profile: {name!r} is not "dotnet", "{_NO_PROFILE}" or a TOML file\'s path.'
    )


def _read_table(path: Path) -> dict[str, Any]:
    return _parse_table(path, read_text(path, _LIMIT_MEGABYTES))


@lru_cache(maxsize=8)
def _parse_table(path: Path, text: str) -> dict[str, Any]:
    """The result is shared between calls, so it must not be changed."""
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise SettingsError(f"{path} is nested too deeply. Flatten it.") from error
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}{_key_at(text, error)}.") from error


def _key_at(text: str, error: ValueError) -> str:
    """The key on the line that the parser stopped at. Never its value, which may be private."""
    lines = text.rstrip("\n").split("\n")
    place = re.search(r"at line (\d+)", str(error))
    line = lines[min(int(place[1]), len(lines)) - 1] if place else lines[-1]
    key = re.match(r"\s*([\w.-]+)\s*[=:]", line)
    return f"; check the key {key[1]}" if key else ""


def _overlay(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in top.items():
        under = base.get(key)
        both_tables = isinstance(value, dict) and isinstance(under, dict)
        merged[key] = _overlay(base[key], value) if both_tables else value
    return merged


def _explain(message: str, table: dict[str, Any]) -> str:
    problem, _, key = message.removesuffix("`").partition(" - at `$.")
    if "[...]" in key:  # msgspec leaves out a name that the user chose
        path = key.partition("[...]")[0].split(".")
        entries = reduce(getitem, path, table).items()
        name = next((n for n, one in entries if _error_alone([*path, n], one) == message), "*")
        key = key.replace("[...]", f".{name}", 1)
    if unknown := re.search(r"unknown field `([^`]*)", problem):
        name = f"{key}.{unknown[1]}".lstrip(".")
        return f"{name} is not a setting. Check its spelling against docs/settings.md."
    problem = problem.partition(", got ")[0]
    for jargon, words in _EXPECTATIONS.items():
        problem = problem.replace(jargon, words)
    return f"{key}: {problem}. See docs/settings.md." if key else problem


def _error_alone(path: list[str], value: Any) -> str | None:
    try:
        msgspec.convert(reduce(lambda inner, key: {key: inner}, reversed(path), value), Settings)
    except (msgspec.ValidationError, SettingsError) as error:
        return str(error)
    return None
