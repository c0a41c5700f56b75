"""A group's Run Information: its commit range and its configuration."""

import re
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from perftriage.core.clock import parse_iso
from perftriage.core.intake.markup import excerpt, split_link, unescape
from perftriage.core.intake.sections import ReportSection
from perftriage.core.model.filing import CommitRange, Config, same_commit

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_COMPARISON = re.compile(
    r"/([\w.-]{1,100}/[\w.-]{1,100})/compare/([0-9a-f]{4,64})\.{2,3}([0-9a-f]{4,64})\b"
)
COMPARISON_LINK = re.compile(r"/[\w.-]{1,100}/[\w.-]{1,100}/compare/[0-9a-f]{7,64}\.{2,3}\w{7,64}")
_FOLDER = re.compile(r"/refs/heads/([^/]{1,400})/")
_NEXT_OPTION = re.compile(r"_(?=[A-Z][A-Za-z0-9]*=)")
_DATA_OPENING = "<!-- DATA:"
_LONGEST_FACT = 2000


class _RunType(Struct, rename="pascal"):
    arch: str = ""
    os: str = ""
    queue: str = ""
    configs: list[str] = []


class _Data(Struct, rename="pascal"):
    run_type: _RunType = msgspec.field(default_factory=_RunType)
    regression_date: str = ""


class RunInformation(Struct, frozen=True):
    range: CommitRange | None = None
    note: str = ""
    problem: str = ""


def is_hash(text: str) -> bool:
    return _HASH.fullmatch(text) is not None


def read_run(group: ReportSection) -> RunInformation:
    facts = {name: value[:_LONGEST_FACT] for name, value in group.facts.items()}
    link = _COMPARISON.search(facts.get("diff") or facts.get("changes", ""))
    if "baseline" not in facts and "compare" not in facts:
        if link is None:
            return RunInformation()
        note = f"The range comes from a link that compares commits of {link[1]}."
        return RunInformation(CommitRange(link[2], link[3]), note)
    ends = [split_link(facts.get(end, ""))[0].strip("`") for end in ("baseline", "compare")]
    for end in ends:
        if not is_hash(end):
            return RunInformation(
                problem=f"A group's range was not read: {excerpt(end)} is no commit hash."
            )
    baseline, compare = (end.lower() for end in ends)
    filed = CommitRange(baseline, compare)
    if link and not (same_commit(link[2], baseline) and same_commit(link[3], compare)):
        return RunInformation(
            filed, f"The Diff link disagrees with Baseline and Compare; {filed} is used."
        )
    return RunInformation(filed)


def read_config(group: ReportSection, hidden: Config) -> Config:
    """What the table omits comes from the hidden DATA comment, or else from a history link."""
    facts = {name: value[:_LONGEST_FACT] for name, value in group.facts.items()}
    if "configs" in facts:
        options = _options(facts["configs"].split(","))
    else:
        options = hidden.options or _options_in_link(group)
    return Config(
        unescape(facts.get("os", hidden.os)),
        unescape(facts.get("architecture", hidden.arch)),
        unescape(facts.get("queue", hidden.queue)),
        options,
    )


def _options(pairs: list[str], separator: str = ":") -> tuple[tuple[str, str], ...]:
    parts = (pair.partition(separator) for pair in pairs if pair.strip())
    return tuple((unescape(name.strip()), unescape(value.strip())) for name, _, value in parts)


def _options_in_link(group: ReportSection) -> tuple[tuple[str, str], ...]:
    folder = _FOLDER.search(unquote(group.rows[0].history_url)) if group.rows else None
    if folder is None:
        return ()
    spelt = folder[1].replace("CompliationMode", "CompilationMode")  # as old links have it
    return _options(_NEXT_OPTION.split(spelt)[1:], "=")


def read_hidden_data(body: str) -> tuple[Config, float | None]:
    """The configuration and date in the DATA comment. It is optional, so a bad one is ignored."""
    document = body.partition(_DATA_OPENING)[2].partition("-->")[0][:_LONGEST_FACT]
    try:
        data = msgspec.json.decode(document, type=_Data)
        date = parse_iso(data.regression_date) if data.regression_date.startswith("2") else None
    except (msgspec.DecodeError, ValueError, RecursionError):
        return Config(), None
    run = data.run_type
    return Config(run.os, run.arch, run.queue, _options(run.configs)), date
