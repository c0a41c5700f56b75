"""Queues of any size in which some issues are approved for closing."""

from perftriage.core.clock import MINUTE
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.writes import approve
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.plan import WriteKind
from perftriage.core.store.facts import add_evidence
from tests.support.world import FILED, REPO, sha, values


def file_apart(world, count, shape, prefix):
    """Issues that are each an event of their own."""
    names = (f"{prefix}{number}.Suite.Run" for number in range(count))
    return world.github.add_issues(REPO, [world.report({name: values(shape)}) for name in names])


def file_event(world, count, shape):
    """One test's issues on many machines, the lead first."""
    tests = {"Shop.Cart.Add": values(shape)}
    reports = [world.report(tests, arch=f"cpu{number}") for number in range(count)]
    return world.github.add_issues(REPO, reports)


def confirm_culprit(world, ref):
    desk, commit = world.desk(), Blame(sha(FILED), "Rework the cart", 77, ("demo-dev",))
    evidence = Evidence(Level.CONFIRMED, Finding.CULPRIT, "", commit, at=world.clock.now())
    add_evidence(desk.journal, str(ref), evidence)
    fresh_assessment(desk, str(ref))


def approve_closes(world, refs):
    desk = world.desk()
    plans = [propose(desk, assessment_of(desk, str(ref))) for ref in refs]
    assert all(plan.has(WriteKind.CLOSE) for plan in plans), plans[0].reason
    assert len(approve.approve(desk, plans).approved) == len(refs)
    world.clock.sleep(MINUTE)
