"""What the rules propose for an issue. Nothing here waits for the network."""

from functools import partial

from perftriage.core.actions import manual, rules
from perftriage.core.actions.culprits import blamed_commits, handles
from perftriage.core.actions.plans import plan_for
from perftriage.core.clock import DAY
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.stored import issue_of
from perftriage.core.errors import InputError
from perftriage.core.lab.investigation.open_tests import open_tests
from perftriage.core.lab.platforms import hosts_for, hosts_to_ask
from perftriage.core.lab.requirements import why_unequipped, why_unmeasurable
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import same_commit, short_sha
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan, Rule, WriteKind

WATCHED_AFTER_CLOSE = 30 * DAY
# After a close over a known step, or as fixed: time for a fix to reach the lab, and to show there.
_POINTS_TO_OVERTURN = 10


def propose(desk: Desk, assessment: Assessment) -> Plan:
    if assessment.source is IssueSource.DRAFT:
        return _for_draft(desk, assessment)
    lasted = not assessment.is_open and assessment.verdict is Verdict.REGRESSION
    is_watched = lasted and was_closed_as_noise(desk, assessment.key)
    if is_watched and (reopening := _reopening(desk, assessment)):
        return reopening
    plan = rules.propose(assessment, desk.settings, partial(why_unmeasurable, desk.settings))
    if plan.rule is Rule.KNOWN_REGRESSION and _was_handed_over(desk, assessment, plan):
        shas = " and ".join(map(short_sha, plan.culprits))
        return plan_for(assessment, Rule.WAIT, f"It was handed over, with the culprit {shas}.")
    if assessment.claimant:
        return plan_for(assessment, Rule.WAIT, f"{assessment.claimant} has claimed it.")
    if assessment.own_assignee and plan.has(WriteKind.TRANSFER):
        # Assignees follow a transfer, and would tell its new readers that somebody is on it.
        return manual.release(plan, assessment)
    return plan


def is_dealt_with(desk: Desk, plan: Plan) -> bool:
    """Whether it proposes to comment on an outside cause, and we have. Such an issue stays open."""
    return plan.rule is Rule.OUTSIDE_CAUSE and bool(_commented(desk, plan.rule, plan.key))


def lacks_a_host(desk: Desk, assessment: Assessment, plan: Plan) -> bool:
    """Whether it waits for a measurement that no host of an equipped lab could cover."""
    settings = desk.settings
    if plan.steps or why_unequipped(settings):
        return False
    # Only connecting tells what an SSH host is, so any such host may fit.
    unknown = dict.fromkeys(hosts_to_ask(settings), "/")
    configs = {test.filed.config for test in open_tests(assessment)}
    return bool(configs) and not any(hosts_for(settings, config, unknown) for config in configs)


def awaits_its_culprit(desk: Desk, assessment: Assessment, plan: Plan) -> bool:
    """Whether it has yet to be told its cause, after another's transfer or our skipped plan."""
    if plan.rule is not Rule.KNOWN_REGRESSION or assessment.ref is None:
        return False
    if ours := audit.that_made(desk, assessment.ref):
        return any(one.state is ApprovalState.SKIPPED for one in ours)
    return bool(assessment.event and any(cause.related for cause in assessment.event.causes))


def _was_handed_over(desk: Desk, assessment: Assessment, plan: Plan) -> bool:
    """Its comment lists the related issues, so a late sibling would otherwise make a new one."""
    keys = filter(None, (plan.key, audit.former_key(desk, assessment.ref)))
    told = [sha for one in _commented(desk, plan.rule, *keys) for sha in one.culprits]
    told += assessment.hand_over.culprits if assessment.hand_over else ()
    return all(any(same_commit(sha, other) for other in told) for sha in plan.culprits)


def _commented(desk: Desk, rule: Rule, *keys: str) -> list[Plan]:
    """The issue's plans of that rule whose comment we have posted, and not undone."""
    entries = [one for key in keys for one in audit.entries_of(desk, key)]
    undone = {one.undoes for one in entries if one.did(WriteKind.DELETE_COMMENT)}
    posted = (one for one in entries if one.did(WriteKind.COMMENT) and one.id not in undone)
    return [one.plan for one in posted if one.plan.rule is rule]


def people_to_ping(assessment: Assessment) -> tuple[str, ...]:
    """The authors of measured or confirmed culprits, then their areas' owners."""
    commits = [blamed.commit for blamed in blamed_commits(assessment)]
    authors = [name for commit in commits for name in commit.authors]
    return handles([*authors, *(name for commit in commits for name in commit.area_owners)])


def with_egorbot(
    desk: Desk, plan: Plan | None, assessment: Assessment, test_id: str | None = None
) -> Plan:
    test = assessment.test(test_id) if test_id else assessment.worst_test
    if test is None:
        raise InputError(f"{assessment.label} has no such test. Choose one of its tests.")
    return manual.ask_egorbot(plan, assessment, desk.settings, test)


def was_closed_as_noise(desk: Desk, key: str) -> bool:
    return audit.was_closed_as_noise(desk, key, desk.clock.now() - WATCHED_AFTER_CLOSE)


def _reopening(desk: Desk, assessment: Assessment) -> Plan | None:
    """The plan to reopen a watched issue, if its step is news to whoever closed it."""
    entries = audit.entries_of(desk, assessment.key)
    close = next(one.plan for one in reversed(entries) if one.closed_as_noise_at)
    if not _is_news(close, assessment):
        return None
    return rules.reopening(assessment, desk.settings, was_fixed=close.claims_fix)


def _is_news(close: Plan, assessment: Assessment) -> bool:
    """A step that was known at the close takes more points, or more evidence, to be news."""
    was_known = close.verdict is Verdict.REGRESSION
    if close.watch and (was_known or close.claims_fix):
        enough = close.watch.later_points + _POINTS_TO_OVERTURN
        judged = (test.judgement for test in assessment.tests if not test.verdict.closable)
        return any(j.verdict is Verdict.REGRESSION and j.later_points >= enough for j in judged)
    if was_known and close.rule is Rule.NOT_REPRODUCED:
        return bool(assessment.seen_in_lab or blamed_commits(assessment))
    return True


def _for_draft(desk: Desk, assessment: Assessment) -> Plan:
    if ref := audit.filed_as(desk, assessment.key):
        return plan_for(assessment, Rule.WAIT, f"It was filed as {ref}.")
    if (draft := issue_of(desk, assessment.key)) is None:
        return plan_for(assessment, Rule.WAIT, "Its text is no longer stored. Scan again.")
    return rules.filing(assessment, draft, desk.settings)
