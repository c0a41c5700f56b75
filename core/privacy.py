"""The one rule for text that leaves this machine: no login, machine's name, path or token.

Compose text without them: `measured_on` says where a job ran, and `public_config` and
`public_test` give a series a name that can be filed. `without_private_names` is the last guard,
for what errors and tools wrote. It runs before a person reads the text, and never on their own.
"""

import hashlib
import os
import platform
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import replace

from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import Config
from perftriage.core.model.job import LOCAL_HOST
from perftriage.core.settings import Settings

A_MACHINE, _A_PATH, _A_SECRET = "a lab machine", "(local path)", "(secret)"
_MARKS = r"[\\\u200b]*"  # what safe Markdown puts into a name
_IN_NAME = r"[\w.+~@\\\u200b-]"
_REST_OF_PATH = rf"(?:{_IN_NAME}|/)*(?<!\.)"
_PATH_START = r"(?:(?<![^\s`'\"(=,;])|(?<=\w:)(?!//)|file:\u200b?//)"
# The system's own folders are the same on every machine.
_ROOTS = (
    rf"/(?!\u200b?(?:proc|sys|dev|etc|usr|bin|lib|src)/){_IN_NAME}+/(?=[\w.\\])"
    r"|\\?~[\w-]*/|[A-Za-z]:(?:\\|/(?!/))"
)
# Narrower, as a test's name may hold a route, such as /api/users.
_PATH_IN_TEST = re.compile(
    rf"{_PATH_START}(?:/(?:home|Users|root|tmp|private|var|mnt|media|opt|srv|scratch|Volumes)/"
    rf"(?={_IN_NAME}*[/.])|[A-Za-z]:\\){_REST_OF_PATH}"
)
# Where a name that is also a plain word, such as "box" or "test", can only be the machine's.
_BEFORE_MACHINE = ("on", "reach", "host", "hostname", "onnection to", "onnect to")
_PRIVATE_LABEL = re.compile(
    r"(?:ci|build)?[_ -]?(machine|host|node|runner|agent|computer|server|user|login|folder|file"
    r"|path|dir)(?:[_ -]?(?:name|id))?",
    re.IGNORECASE,
)
_PUBLIC_VALUE = re.compile(
    r"v?\d+(?:\.\d+){0,2}|(?:(?:none|true|false|linux|ubuntu|windows|macos|x64|x86|x86_64|amd64"
    r"|arm64|aarch64|gcc|clang|msvc|jdk|python|debug|release|latest)[\d.]*(?:[-_/ ][\d.]*|$))+",
    re.IGNORECASE,
)
_PATH_AS_NAME = "existing-py"  # asv names such an environment after its interpreter's path
_TOKEN = re.compile(r"\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{16,}|\beyJ[\w-]{8,}\.[\w.-]{16,}")
_CREDENTIALS = re.compile(r"(?:(?<=://)|(?<=:\u200b//))[^/\s]+(?=@)")
_SECRET = re.compile(
    rf"{_TOKEN.pattern}|{_CREDENTIALS.pattern}"
    r"|(?:(?<=TOKEN=)|(?<=SECRET=)|(?<=PASSWORD=)|(?<=_KEY=))(?![$\"])(?:'[^'`\n]*'|[^\s`]*[^\s`.,])"
)
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8


def measured_on(system: str, processor: str) -> str:
    """A host as others may know it: "Linux/x64 (AMD EPYC 9124)"."""
    return (system or A_MACHINE) + (f" ({processor})" if processor else "")


def is_private_label(name: str, value: str) -> bool:
    """Whether a column or an option of a result file may name a machine, a person or a folder."""
    is_private = _PRIVATE_LABEL.fullmatch(name) and not _PUBLIC_VALUE.fullmatch(value)
    return bool(is_private or _PATH_IN_TEST.search(value) or value.startswith(_PATH_AS_NAME))


def alias(kind: str, name: str) -> str:
    """The same on every machine, so that a filed series can be found again."""
    return f"{kind.lower()}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def public_config(config: Config, machines: Iterable[str] = ()) -> Config:
    """A series' configuration as it is filed. Its `machines` show whether its queue is one."""
    options = tuple((k, alias(k, v) if is_private_label(k, v) else v) for k, v in config.options)
    is_machine = config.queue and any(f"{m} ".startswith(f"{config.queue} ") for m in machines)
    queue = alias("machine", config.queue) if is_machine else config.queue
    return replace(config, queue=queue, options=options)


def public_test(name: str) -> str:
    """A series' name as it is filed. A timed command may be named by its path."""

    def shortened(path: re.Match[str]) -> str:
        *folders, last = re.split(r"[/\\]", path[0])
        return f"{alias('path', '/'.join(folders))}/{last}"

    return _PATH_IN_TEST.sub(shortened, name)


def without_private_names(
    text: str, settings: Settings, hosts: Iterable[str] = (), public: Iterable[str] = ()
) -> str:
    """Plain text or Markdown, with local paths, tokens and known machines' names replaced.

    `hosts` adds to those of the settings. What also stands in a `public` text is left alone.
    A login goes only with its machine or its path, as on its own it is a word like any other.
    """
    lab, own = settings.lab, [(n, h) for n, h in settings.hosts.items() if not h.helix_queue]
    names = {lab.host, platform.node(), *hosts, *(n for n, _ in own), *(h.ssh for _, h in own)}
    folders = {str(Path.home()), settings.code.clone, lab.remote_dir}
    folders |= {host.remote_dir for _, host in own}
    private = _private(frozenset(names - {"", LOCAL_HOST}), frozenset(folders))
    if not (private.search(text) or _SECRET.search(text)):
        return text
    shown = (found for one in public for kind in (private, _SECRET) for found in kind.finditer(one))
    spared = {_unmarked(found[0]) for found in shown}

    def hidden(found: re.Match[str]) -> str:
        if _unmarked(found[0]) in spared:
            return found[0]
        return _A_SECRET if found.re is _SECRET else _A_PATH if found["path"] else A_MACHINE

    return private.sub(hidden, _SECRET.sub(hidden, text))


def known_secrets(address: str) -> list[str]:
    """The environment's tokens, and the credentials in this address."""
    given = [part for found in _CREDENTIALS.findall(address) for part in found.split(":")]
    given += list(map(unquote, given))
    given += (value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    return [secret for secret in given if len(secret) >= _SHORTEST_SECRET]


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Also hides what looks like a token, and the credentials in any address."""
    for secret in secrets:
        text = text.replace(secret, "***")
    return _TOKEN.sub("***", _CREDENTIALS.sub("***", text))


def about_issue(
    text: str, settings: Settings, issue: Assessment, public: Iterable[str] = ()
) -> str:
    """The guard, for generated text about an issue."""
    hosts = (record.host for test in issue.tests for record in test.evidence)
    return without_private_names(
        text, settings, hosts, chain(public, _public_texts(issue, settings))
    )


def _public_texts(issue: Assessment, settings: Settings) -> Iterator[str]:
    """What GitHub has already, and what a person typed."""
    yield from (issue.title, *issue.labels, *(remark.text for remark in issue.remarks))
    templates = (getattr(settings.actions, name) for name in settings.actions.__struct_fields__)
    yield from (template for template in templates if isinstance(template, str))
    for test in issue.tests:
        yield from (test.filed.id, str(test.filed.config))
        yield test.override.note if test.override else ""
        for record in test.evidence:
            yield record.note if record.by else ""
            yield record.commit.title if record.commit else ""
    yield from (one.title for shortlist in issue.shortlists for one in shortlist.suspects)
    for cause in issue.event.causes if issue.event else ():
        yield from (test.id for related in cause.related for test in related.tests)


@lru_cache(maxsize=16)
def _private(destinations: frozenset[str], folders: frozenset[str]) -> re.Pattern[str]:
    parts = [re.sub(r"^ssh://|:\d+$", "", one).rpartition("@") for one in destinations]
    machines = {machine for _, _, machine in parts if machine}
    machines |= {one.partition(".")[0] for one in machines if not one[0].isdigit()}
    unusual = {m for m in machines if re.search(r"[\d.-]", m) and not _PUBLIC_VALUE.fullmatch(m)}
    at, word, domain = f"@{_MARKS}", r"\w[\w.\\-]*", r"(?:\.[a-z][\w-]*)*"
    after_word = "|".join(f"(?<={before} )" for before in _BEFORE_MACHINE)
    known = _any_of(one for one in folders if one.startswith("/") and one.count("/") > 1)
    return re.compile(
        rf"(?P<path>{_PATH_START}(?:{known}|{_ROOTS}){_REST_OF_PATH})"
        rf"|(?<![\w./@\u200b-])(?:{word}{at}{_any_of(machines)}{domain}"
        rf"|{_any_of(login for login, _, _ in parts)}{at}{word}(?<!\.)"
        rf"|{_any_of(unusual)}{domain}|(?:{after_word}){_any_of(machines)})(?![\w/-]|\.\w)"
    )


def _any_of(names: Iterable[str]) -> str:
    longest_first = sorted(filter(None, names), key=len, reverse=True)
    return f"(?:{'|'.join(_MARKS.join(map(re.escape, one)) for one in longest_first) or '(?!)'})"


def _unmarked(text: str) -> str:
    return re.sub(_MARKS, "", text)
