"""The other issues of a cause or an event."""

from collections.abc import Sequence

from perftriage.core.actions.comments.configurations import configuration_names
from perftriage.core.markdown import bullets, code, folded, paragraphs, plain
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.event import RelatedIssue, RelatedTest, Sibling
from perftriage.core.model.judgement import MAY_BE_WORSE, Verdict
from perftriage.core.settings.actions import ActionSettings
from perftriage.core.text import counted, listed

_MOST_NAMED = 3


def related_issues(
    issue: Assessment,
    settings: ActionSettings,
    explained: Sequence[RelatedIssue] = (),
    heading: str = "With the same cause:",
) -> str:
    """A fold with the issues that a culprit explains, then the rest of the event."""
    known = _merged(explained)
    siblings = issue.event.siblings if issue.event else ()
    others = [o for o in siblings if o.ref and o.ref not in known and not o.verdict.closable]
    worse = [one for one in others if one.verdict in MAY_BE_WORSE]
    groups = {
        heading: [_explained(one, settings) for one in known.values()],
        "At about the same commits, but not shown to have this cause:": [
            _named(one, settings) for one in worse if not one.ruled_out
        ],
        "Did not reproduce:": [_named(one, settings) for one in worse if one.ruled_out],
        "Improvements at about the same commits:": [
            _named(one, settings) for one in others if one.verdict is Verdict.IMPROVEMENT
        ],
    }
    count = sum(map(len, groups.values()))
    body = paragraphs(*(bullets(title, items) for title, items in groups.items()))
    what = "related issue" if issue.draft_body is None else "related change"
    return folded(counted(count, what), body) if count else ""


def _merged(issues: Sequence[RelatedIssue]) -> dict[object, RelatedIssue]:
    """Two culprits may each explain some tests of one issue."""
    merged: dict[object, RelatedIssue] = {}
    for one in issues:
        name = one.ref or (one.configs, tuple(test.id for test in one.tests))
        pairs = zip(merged.get(name, one).tests, one.tests, strict=True)
        tests = tuple(old if old.explained else new for old, new in pairs)
        merged[name] = RelatedIssue(one.ref, one.platform, tests, one.configs)
    return merged


def _named(issue: RelatedIssue | Sibling, settings: ActionSettings) -> str:
    where = configuration_names(issue.configs, settings) or plain(issue.platform)
    return ", ".join(filter(None, (str(issue.ref or ""), where))) or "In other results"


def _explained(issue: RelatedIssue, settings: ActionSettings) -> str:
    names = listed([code(test.id) for test in issue.tests if test.explained], _MOST_NAMED)
    left = sum(map(_is_open, issue.tests))
    rest = f" It does not explain {counted(left, 'other test')} there." if left else ""
    return f"{_named(issue, settings)}: {names}.{rest}"


def _is_open(test: RelatedTest) -> bool:
    return test.verdict in MAY_BE_WORSE and not (test.explained or test.ruled_out)
