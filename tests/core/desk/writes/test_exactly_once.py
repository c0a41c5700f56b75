"""The executor is killed or failed at every read, and around every write, of every rule's plan."""

import random
import shutil

import httpx
import pytest

from perftriage.core.desk import audit
from perftriage.core.desk.writes import undo
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.evidence import Finding
from perftriage.core.model.plan import Rule
from tests.support.github import Fault


class Killed(BaseException):
    pass


def _lead_and_sibling(triage, *more_tests):
    lead = triage.witness(triage.file("regression", "Shop.Basket.Add"))
    return lead, triage.file("regression", "Shop.Basket.Add", *more_tests, arch="arm64")


def _reopening(triage):
    ref = triage.file("noise")
    triage.execute(ref)
    triage.becomes(ref, "regression")
    return ref


def _undoing(triage):
    ref = triage.witness(triage.file("regression"))
    triage.execute(ref)
    return undo.undo_plan(triage.desk, str(ref)).plan


CASES = {
    Rule.NOISE: lambda triage: triage.file("noise"),
    Rule.DUPLICATE: lambda triage: _lead_and_sibling(triage)[1],
    Rule.KNOWN_REGRESSION: lambda triage: triage.witness(triage.file("regression")),
    Rule.OUTSIDE_CAUSE: lambda t: t.witness(t.file("regression"), Finding.OUTSIDE_CAUSE),
    Rule.IMPROVEMENT: lambda triage: triage.file("improvement"),
    # R7 and R8 write the same links, and only when a lead explains some of the tests.
    Rule.NEEDS_MEASUREMENT: lambda triage: _lead_and_sibling(triage, "Shop.Till.Open")[1],
    Rule.REOPEN: _reopening,
    Rule.FILE: lambda triage: triage.witness(triage.draft()),
    Rule.UNDO: _undoing,
}
WITH_EVERY_KIND_OF_WRITE = (
    Rule.DUPLICATE,
    Rule.KNOWN_REGRESSION,
    Rule.REOPEN,
    Rule.FILE,
    Rule.UNDO,
)
BEFORE = ("kill before", Fault.OFFLINE, Fault.BAD_GATEWAY, Fault.RATE_LIMIT)
AFTER = ("kill after", Fault.LOST_REPLY, Fault.BAD_GATEWAY_AFTER, Fault.LATE)


def _disturb(triage, index, trouble):
    """Returns the requests as they are made."""
    seen = []

    def handle(request):
        seen.append(request.method)
        now = trouble if len(seen) == index + 1 else None
        if now == "kill before":
            raise Killed
        if isinstance(now, Fault):
            triage.github.fail(now)
        reply = triage.github.handle(request)
        if now == "kill after":
            raise Killed
        return reply

    triage.handle = handle
    return seen


def _finish(triage):
    """The run that meets the trouble, and at most one more."""
    try:
        if triage.apply().complete:
            return
    except Killed:
        pass
    assert triage.apply().complete


def _result(triage):
    triage.clock.sleep(3600)  # anything that could land late has landed
    entry = audit.entries(triage.desk)[-1]
    changes = [(p.state, p.target, p.names, p.comment_id, p.result) for p in entry.progress]
    cached = triage.assessment(entry.key)
    return triage.world(), entry.state, changes, (cached.is_open, cached.labels)


@pytest.mark.parametrize("rule", CASES)
def test_every_interruption_reaches_the_same_final_state(triage, tmp_path, rule):
    case = CASES[rule](triage)
    triage.approve(case if rule is Rule.UNDO else triage.proposal(case, rule))
    triage.close()
    calm = triage.copy_to(tmp_path / "calm")
    methods = _disturb(calm, -1, None)
    _finish(calm)
    expected = _result(calm)
    assert expected[1] is ApprovalState.DONE
    assert len(methods) - methods.count("GET") >= len(expected[2]) - 1

    dice, every = random.Random(rule.value), BEFORE + AFTER
    for index, method in enumerate(methods):
        # A read changes nothing, so before it and after it are the same moment.
        troubles = dice.sample(every, 1)
        if method != "GET":
            some = dice.choice(BEFORE), dice.choice(AFTER)
            troubles = every if rule in WITH_EVERY_KIND_OF_WRITE else some
        for trouble in troubles:
            run = triage.copy_to(tmp_path / f"{index} {trouble}")
            seen = _disturb(run, index, trouble)
            _finish(run)
            assert seen[index] == method
            assert _result(run) == expected, f"{trouble} at request {index}"
            run.close()
            shutil.rmtree(run.folder)


@pytest.mark.parametrize("seed", range(4))
def test_a_storm_of_troubles_over_a_whole_outbox(triage, tmp_path, seed):
    lead, duplicate = _lead_and_sibling(triage)
    triage.approve(duplicate, lead, triage.file("noise"), triage.draft())
    triage.close()
    calm, stormy = (triage.copy_to(tmp_path / name) for name in ("calm", "stormy"))
    assert calm.apply().complete
    dice = random.Random(seed)

    def handle(request: httpx.Request):
        chance = 0.04 if request.method == "GET" else 0.4
        _disturb(stormy, 0, dice.choice(BEFORE + AFTER) if dice.random() < chance else None)
        once, stormy.handle = stormy.handle, handle
        return once(request)

    stormy.handle = handle
    for _ in range(100):
        try:
            if stormy.apply().complete:
                break
        except Killed:
            continue
    stormy.clock.sleep(3600)
    assert set(audit.states(stormy.desk).values()) == {ApprovalState.DONE}
    assert stormy.world() == calm.world()
