"""An issue to a Filing. What cannot be read is reported, and never hides the rest."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.intake.agent_comment import AgentComment, split_off_opinion
from perftriage.core.intake.markup import ZERO_WIDTH, excerpt, opening_cautions
from perftriage.core.intake.names import TestName, is_odd, name_rows
from perftriage.core.intake.pasted.read import read_pasted_tables
from perftriage.core.intake.rows import ResultRow, read_value
from perftriage.core.intake.runs import read_config, read_hidden_data, read_run
from perftriage.core.intake.sections import ReportSection, read_groups
from perftriage.core.model.filing import Config, FiledTest, Filing
from perftriage.core.model.issue import Comment, Issue, IssueSource
from perftriage.core.text import MEGABYTE, counted
from perftriage.core.units import is_rate

LIMIT_MEGABYTES = 16
_OUR_MARKER = "<!-- perftriage:"
_MOST_REMARKS = 50
LONGEST_TITLE = 1000
_COUNTED = re.compile(
    r"(?:\[Perf\] ?)?(?:(?P<platform>.{1,200}?): )?(?P<count>[0-9]{1,6}) "
    r"(?:Regression|Improvement)s?(?P<rest> on .*|)"
)
_DATE = re.compile(
    r" on (\d\d?)/(\d\d?)/([12]\d{3})"
    r"(?: (\d\d?):(\d\d):(\d\d)(?: ([AP])M)?(?: ([-+])(\d\d):(\d\d))?)?"
)
_OLDER = re.compile(
    r"\[Perf\] (?:Regression|Improveme?nt|Change)s in |\[Perf [-+]?[\d.]+%\] |Batch #\d{8}\."
)
_OLDER_COUNT = re.compile(r"%\] .* \(([0-9]{1,6})\)$")


class _Reading:
    """What has been read so far, from the body and then from each comment."""

    def __init__(self, hidden: Config) -> None:
        self.tests: list[FiledTest] = []
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.odd_names: list[str] = []
        self._hidden = hidden
        self._seen: set[Hashable] = set()

    def add(self, groups: list[ReportSection]) -> None:
        """Rows that an earlier text already gave are dropped."""
        tests = [test for group in groups for test in self._read_group(group)]
        self.tests += [test for test in tests if _identity(test) not in self._seen]
        self._seen.update(map(_identity, tests))

    def lacks(self, groups: list[ReportSection]) -> bool:
        """False for a mere quotation of the report."""
        other = _Reading(self._hidden)
        other.add(groups)
        return not other._seen <= self._seen

    def _read_group(self, group: ReportSection) -> Iterable[FiledTest]:
        run = read_run(group)
        config = read_config(group, self._hidden)
        better = group.facts.get("better", "")
        self.notes += (run.note, group.note)
        self.problems += (run.problem, *group.problems)
        if not (group.rows or group.problems):
            self.problems.append(f"The group {excerpt(group.name)} has no table of results.")
        for row, name in zip(group.rows, name_rows(group), strict=True):
            baseline, compare = read_value(row.baseline), read_value(row.compare)
            if not (name.short and baseline and compare and baseline.unit == compare.unit):
                self.problems.append(_why_unreadable(row, name))
                continue
            if is_odd(row, name):
                self.odd_names.append(excerpt(row.label))
            if not name.is_certain:
                self.notes.append(
                    "Some names may lack parameters: the report's details are missing."
                )
            yield FiledTest(
                name.full,
                baseline,
                compare,
                run.range,
                config,
                group.name,
                name.counter,
                better == "higher" if better else is_rate(baseline.unit),
                row.history_url,
                row.source_url,
            )


def read_filing(issue: Issue) -> Filing:
    """Raises InputError if the issue is no regression report, or is beyond the limits."""
    _check_size(issue)
    title = read_title(issue.title)
    body, _ = split_off_opinion(_with_newlines(issue.body))
    hidden, hidden_date = read_hidden_data(body)
    bots_groups = read_groups(body)
    groups = bots_groups or read_pasted_tables(body)
    agent = find_agent_comment(issue)
    if not (groups or title.is_report or agent):
        raise InputError(
            f"{_called(issue)} is not a regression report: it has no table of results. Give an "
            "issue with the filing bot's tables, the .NET team's comparison of releases, an alert "
            "of github-action-benchmark, or a table from BenchmarkDotNet or ResultsComparer that "
            "has two results for a test. For other results, see `perftriage scan`."
        )
    reading = _Reading(hidden)
    reading.add(groups)
    for comment in issue.comments:
        _continue(reading, issue, comment, title.announced)
    if agent and not groups and not reading.tests:
        _take_from_agent(reading, agent, issue)
    if not reading.tests:
        reading.problems.append("No test could be read from this report. Read it by hand.")
    return Filing(
        _told_apart(reading.tests),
        title.platform or _platform(reading.tests),
        hidden_date if title.filed_at is None else title.filed_at,
        title.announced,
        _remarks(reading.problems),
        _remarks(reading.notes),
        agent.opinion() if agent else None,
        is_pasted=bool(groups) and not bots_groups,
        cautions=_remarks(list(opening_cautions(body))),
        odd_names=tuple(reading.odd_names),
    )


def find_agent_comment(issue: Issue) -> AgentComment | None:
    """The latest one. In a file saved without its authors, it follows the body."""
    for text in (*(comment.body for comment in reversed(issue.comments)), issue.body):
        if _OUR_MARKER not in text and (found := split_off_opinion(_with_newlines(text))[1]):
            return AgentComment(found)
    return None


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\xa0", " ")


def _called(issue: Issue) -> str:
    return issue.key.removeprefix("file:")


def _check_size(issue: Issue) -> None:
    size = len(issue.body) + sum(len(comment.body) for comment in issue.comments)
    if size > LIMIT_MEGABYTES * MEGABYTE:
        raise InputError(f"{_called(issue)} is over the limit of {LIMIT_MEGABYTES} MB. Trim it.")


def _continue(reading: _Reading, issue: Issue, comment: Comment, announced: int | None) -> None:
    """Someone else's table is taken only while rows that the title announces are missing."""
    if _OUR_MARKER in comment.body:
        return
    groups = read_groups(split_off_opinion(_with_newlines(comment.body))[0])
    if not any(group.facts for group in groups):
        return
    author, filer = (name.removesuffix("[bot]") for name in (comment.author, issue.author))
    if author == filer or not (author and filer) or len(reading.tests) < (announced or 0):
        reading.add(groups)
    elif reading.lacks(groups):
        reading.problems.append(f"A comment by {author} holds other results. Read it by hand.")


def _take_from_agent(reading: _Reading, agent: AgentComment, issue: Issue) -> None:
    tests, problems = agent.tests()
    reading.tests += tests
    reading.problems += problems
    if tests:
        reading.notes.append(
            "The issue's body is missing. Its tests come from the PerfTriageAgent comment, "
            "with names and units as printed there."
        )
    if issue.source is IssueSource.GITHUB:
        reading.problems.append("The issue's body has no table of results.")


def _why_unreadable(row: ResultRow, name: TestName) -> str:
    bad = [cell for cell in (row.baseline, row.compare) if read_value(cell) is None]
    if not name.short:
        cause = "it names no test"
    elif not bad:
        cause = f"{excerpt(row.baseline)} and {excerpt(row.compare)} are in unlike units"
    else:
        cause = f"{excerpt(bad[0])} is not a number" if bad[0] else "a value is missing"
    return f"The row {excerpt(name.short)} was not read: {cause}."


def _identity(test: FiledTest) -> Hashable:
    return test.history_url or test.name, test.counter, test.range, test.baseline, test.compare


def _told_apart(tests: list[FiledTest]) -> tuple[FiledTest, ...]:
    repeats: Counter[str] = Counter()
    taken: set[str] = set()
    unique = []
    for test in tests:
        printed = test.id
        while test.id in taken:
            repeats[printed] += 1
            test = replace(test, ordinal=repeats[printed])
        taken.add(test.id)
        unique.append(test)
    return tuple(unique)


def _platform(tests: list[FiledTest]) -> str:
    config = tests[0].config if tests else Config()
    return "/".join(part for part in (config.os_family, config.arch) if part)


def _remarks(texts: list[str]) -> tuple[str, ...]:
    unique = [text for text in dict.fromkeys(texts) if text]
    if len(unique) > _MOST_REMARKS:
        unique[_MOST_REMARKS:] = [f"And {counted(len(unique) - _MOST_REMARKS, 'other')}."]
    return tuple(unique)


class Title(Struct, frozen=True):
    is_report: bool = False
    platform: str = ""
    announced: int | None = None
    filed_at: float | None = None


def read_title(title: str) -> Title:
    # Newer systems print a narrow no-break space before AM.
    text = " ".join(title[:LONGEST_TITLE].split()).replace("@" + ZERO_WIDTH, "@")
    if match := _COUNTED.fullmatch(text):
        filed_at = _date(match["rest"])
        if filed_at is not None or text.startswith("[Perf]"):
            return Title(True, match["platform"] or "", int(match["count"]), filed_at)
    if _OLDER.match(text):
        count = _OLDER_COUNT.search(text)
        return Title(True, announced=int(count[1]) if count else None)
    return Title()


def _date(text: str) -> float | None:
    match = _DATE.match(text)
    if match is None:
        return None
    month, day, year, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    if match[7]:
        hour = hour % 12 + (12 if match[7] == "P" else 0)
    offset = int(match[9] or 0) * 3600 + int(match[10] or 0) * 60
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None
    return moment + offset if match[8] == "-" else moment - offset
