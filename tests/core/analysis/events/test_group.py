import random
import subprocess
import sys

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from perftriage.core.analysis.events.digests import Digest, digest
from perftriage.core.analysis.events.group import MOST_SIBLINGS
from perftriage.core.model.evidence import Finding, Level, Override
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.thread import Remark, RemarkKind
from perftriage.core.units import Quantity
from tests.support.records import CODE, NAME, assessed, blamed, commits, date, grouped, judged, sha

COUSIN, STRANGER = "Shop.Tests.Basket.Empty", "Mail.Tests.Inbox.Sort"


def issues(*test_lists):
    return [assessed(*tests, number=n) for n, tests in enumerate(test_lists, 1)]


def fitted(percent, margin=1.0, chance=0.5):
    return {"size": Effect(percent, percent - margin, percent + margin), "chance": chance}


def misplaced(at, filed):
    test = judged(between=at, filed_span=tuple(map(date, filed)))
    return replace(test, filed=replace(test.filed, range=commits(*filed)))


def partition(assessments, **options):
    events = {}
    for one in grouped(*assessments, **options):
        events.setdefault(one.event.id, []).append(one.number)
    return sorted(map(sorted, events.values()))


@pytest.mark.parametrize(
    ("other", "together"),
    [
        (judged(), True),
        (judged(between=(15, 25)), True),
        (judged(name=COUSIN), True),
        (judged(name=COUSIN, between=(15, 25)), False),
        (judged("unclear", COUSIN), False),
        (misplaced((2, 6), filed=(12, 22)), True),
        (replace(misplaced((2, 6), filed=(12, 22)), range_is_settled=True), False),
        (judged("improvement"), True),
        (judged("unclear", dated=False), True),
        (judged("noise"), True),
        (judged("noise", COUSIN), False),
        (judged(name=STRANGER), False),
        (judged(between=(20, 30)), False),
        (judged("unclear", between=(15, 25), dated=False), False),
    ],
)
def test_ranges_must_overlap_and_tests_agree(other, together):
    assert partition(issues([judged()], [other])) == ([[1, 2]] if together else [[1], [2]])


def test_ranges_that_follow_each_other_do_not_overlap_when_machines_ran_them_late():
    late = judged(judgement={})
    late = replace(
        late, judgement=replace(late.judgement, span=judged(between=(18, 28)).judgement.span)
    )
    assert partition(issues([late], [judged(between=(20, 30))])) == [[1], [2]]


def test_saved_issues_meet_through_a_shortened_hash():
    whole = judged("unclear", dated=False)
    short = CommitRange(sha(10)[:12], sha(22)[:12])
    other = replace(whole, range=short, filed=replace(whole.filed, range=short))
    assert partition(issues([whole], [other])) == [[1, 2]]


def test_culprits_join_and_part():
    same = issues([judged(evidence=[blamed()])], [judged(name=STRANGER, evidence=[blamed()])])
    different = issues([judged(evidence=[blamed(12)])], [judged(evidence=[blamed(18)])])
    assert (partition(same), partition(different)) == ([[1, 2]], [[1], [2]])


def test_a_wide_range_does_not_chain_two_causes():
    found = partition(issues(*([judged(between=b)] for b in ((1, 5), (0, 90), (50, 55)))))
    assert not any({1, 3} <= set(event) for event in found)
    assert len(found) == 2


@pytest.mark.parametrize("verdict", ["noise", "unclear"])
def test_a_doubtful_test_does_not_chain_two_causes(verdict):
    flaky = judged(verdict, "Disk.Tests.Cache.Flush")
    bridge = [judged(verdict), judged(verdict, STRANGER), flaky]
    found = partition(issues([judged(), flaky], [judged(name=STRANGER), flaky], bridge))
    assert not any({1, 2} <= set(event) for event in found)


def test_six_configurations_make_one_event_with_a_shared_range():
    ranges = [(10, 20), (8, 18), (12, 22), (12, 30), (5, 19), (10, 20)]
    event = grouped(*issues(*([judged(between=between)] for between in ranges)))[3].event
    assert len(event.siblings) == 5
    assert (event.range, event.name) == (commits(12, 18), "Shop.Tests.Basket")
    assert event.siblings[0].key == event.lead


def test_a_misplaced_step_and_a_noise_issue_do_not_move_the_range():
    tests = (
        misplaced((2, 6), filed=(8, 18)),
        judged(between=(12, 22)),
        judged(between=(10, 30)),
        judged("noise", between=(17, 90)),
    )
    assert grouped(*issues(*([test] for test in tests)))[0].event.range == commits(12, 18)


def test_the_clearest_step_leads_and_the_largest_names():
    first, clear, large = grouped(
        *issues(
            [judged(judgement=fitted(10, 5))],
            [judged(judgement=fitted(10, 0.5))],
            [judged(judgement=fitted(10, 5)), judged(name=STRANGER, judgement=fitted(80, 30))],
        )
    )
    event = first.event
    assert (event.lead, event.largest, event.name) == (clear.key, large.key, "Mail.Tests.Inbox")


def test_an_issue_that_people_wrote_on_leads_before_a_larger_one_with_tests_to_explain():
    small, large = (judged(judgement=fitted(size), evidence=[blamed()]) for size in (10, 80))
    said = (Remark(RemarkKind.COMMENTED, "demo-ann", "This is real."),)
    discussed = assessed(small, judged(name=COUSIN), number=1, remarks=said)
    queue = grouped(discussed, assessed(large, judged(name=COUSIN), number=2))
    assert {one.event.lead for one in queue} == {discussed.key}


def test_of_two_plain_steps_the_issue_with_more_of_them_leads():
    sharp, plain = (judged(judgement=fitted(150, margin)) for margin in (0.5, 2))
    _, fuller = queue = grouped(*issues([sharp], [plain, judged(name=COUSIN)]))
    assert {one.event.lead for one in queue} == {fuller.key}


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        (judged("unclear", judgement=fitted(25)), "regression"),
        (judged("unclear", judgement=fitted(5)), "unclear"),
        (judged("unclear", judgement=fitted(25, chance=0.1)), "unclear"),
        (judged("unclear", between=(20, 30), judgement=fitted(25)), "unclear"),
        (judged("unclear", COUSIN, judgement=fitted(25)), "unclear"),
        (
            judged("unclear", judgement=fitted(25), override=Override(Verdict.UNCLEAR, "")),
            "unclear",
        ),
        (judged("unclear"), "unclear"),
    ],
)
def test_the_same_step_elsewhere_decides_an_unclear_test(test, verdict):
    assert grouped(*issues([judged()], [test]))[1].verdict == verdict


def test_what_a_sibling_decided_goes_with_it():
    step, unclear = issues([judged()], [judged("unclear", judgement=fitted(25))])
    lead, decided = grouped(step, unclear)
    assert decided.tests[0].reason.endswith("steps at these commits in #1.")
    assert lead.event.siblings[0].verdict == "regression"
    (alone,) = grouped(unclear)
    assert (alone.verdict, alone.tests[0].reason) == ("unclear", unclear.tests[0].reason)


def test_a_gain_elsewhere_does_not_hold_the_report_of_a_gain_open():
    quiet = judged("noise")
    quiet = replace(quiet, filed=replace(quiet.filed, compare=Quantity(70.0, "ns")))
    assert grouped(*issues([judged("improvement")], [quiet]))[1].closable
    assert not grouped(*issues([judged()], [quiet]))[1].closable


def test_the_lead():
    better, plain, known = issues(
        [judged("improvement")], [judged()], [judged(evidence=[blamed()])]
    )
    moved = assessed(judged(), number=900, repo=CODE)
    assert grouped(better)[0].event.lead == ""
    assert grouped(better, plain)[0].event.lead == plain.key
    assert grouped(better, plain, moved)[0].event.lead == moved.key
    event = grouped(better, plain, moved, known)[0].event
    assert (event.lead, event.name) == (known.key, "Rework the basket")


def test_the_order_of_the_input_does_not_matter():
    source = random.Random(4)
    verdicts, names = list(Verdict), [NAME, COUSIN, STRANGER]
    starts = [source.randrange(60) for _ in range(40)]
    queue = issues(
        *([judged(source.choice(verdicts), source.choice(names), (s, s + 6))] for s in starts)
    )
    shuffled = source.sample(queue, len(queue))
    assert {a.key: a.event for a in grouped(*queue)} == {a.key: a.event for a in grouped(*shuffled)}


def test_a_triager_splits_and_joins():
    queue = issues([judged()], [judged()], [judged(name=STRANGER, between=(50, 60))])
    one, two, three = (issue.key for issue in queue)
    assert partition(queue, groupings={two: ""}) == [[1], [2], [3]]
    assert partition(queue, groupings={two: "", three: two}) == [[1], [2, 3]]
    assert partition(queue, groupings={one: three, three: one, two: "gone#1"}) == [[1, 3], [2]]


def test_a_lasting_step_blocks_the_close_even_after_a_split():
    step, noise = issues([judged()], [judged("noise", between=(15, 25))])
    for groupings in ({}, {noise.key: ""}):
        result = grouped(step, noise, groupings=groupings)[1]
        assert result.event.contradictions == ((NAME, step.key),)
        assert not result.closable


def test_an_override_or_another_range_lifts_the_block():
    overridden = judged("noise", override=Override(Verdict.NOISE, "Looked at it."))
    _, *others = grouped(*issues([judged()], [overridden], [judged("noise", between=(40, 50))]))
    assert all(other.closable for other in others)


@pytest.mark.parametrize(
    ("test", "holds", "explained"),
    [
        (judged(), None, True),
        (judged(name="Shop.Tests.Basket.Add(Items: 512)"), None, True),
        (judged(between=(5, 25)), None, True),
        (judged(between=(17, 25)), None, False),
        (judged(between=(12, 25)), True, True),
        (judged(between=(15, 25)), None, False),
        (judged(name=COUSIN), None, False),
        (judged(evidence=[blamed(finding=Finding.CLEARED)]), None, False),
    ],
)
def test_what_the_leads_culprit_explains(test, holds, explained):
    queue = issues([judged(evidence=[blamed()])], [test])
    lead, sibling = grouped(*queue, holds=lambda commits, sha: holds)
    assert [record.test for record in sibling.event.lead_culprits] == [test.filed.id] * explained
    assert not lead.event.lead_culprits


def test_a_guess_explains_nothing():
    queue = issues([judged(evidence=[blamed(level=Level.GUESSED)])], [judged()])
    assert not grouped(*queue)[1].event.lead_culprits


def test_a_huge_event_lists_few_siblings():
    queue = grouped(*issues(*[[judged()]] * 200))
    assert {len(one.event.siblings) for one in queue} == {MOST_SIBLINGS}


def test_a_digest_survives_the_cache():
    one = digest(assessed(judged(evidence=[blamed()]), judged("noise", STRANGER)))
    assert msgpack.decode(msgpack.encode(one), type=Digest) == one


def test_grouping_and_proposing_need_no_numpy():
    modules = "perftriage.core.analysis.events, perftriage.core.desk.issues.reports"
    script = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
