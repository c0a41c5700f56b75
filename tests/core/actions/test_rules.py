import pytest
from msgspec.structs import replace

from perftriage.core.actions import rules
from perftriage.core.actions.outbox.preview import describe, summarise
from perftriage.core.errors import SettingsError
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.judgement import Caveat, CaveatKind
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.settings.load import load_settings
from tests.support.records import CODE, ISSUES, assessed, blamed, date, grouped, judged, sha

OTHER = "Mail.Tests.Inbox.Sort"
GAP = {"caveats": (Caveat(CaveatKind.DATA_GAP, "There are no points for 9d."),)}


@pytest.fixture
def configured(home_dir):
    def load(text=""):
        (home_dir / "config.toml").write_text(text)
        return load_settings(home_dir / "config.toml")

    return load


@pytest.fixture
def propose(configured):
    def run(assessment, config=""):
        return rules.propose(assessment, configured(config))

    return run


def actions(plan):
    return [describe(step, excerpt=False) for step in plan.steps]


def text(plan):
    return next(step.text for step in plan.steps if step.text)


def found(finding, level=Level.MEASURED):
    return [Evidence(level, finding)]


@pytest.mark.parametrize(
    ("tests", "rule", "summary"),
    [
        ([judged("noise")], "R1_noise", "close"),
        ([judged("noise"), judged("recovered", OTHER)], "R2_recovered", "close"),
        ([judged("improvement"), judged("noise", OTHER)], "R6_improvement", "close"),
        ([judged(evidence=[blamed()])], "R4_known_regression_new", "transfer, ping"),
        ([judged(evidence=found(Finding.NOT_REPRODUCED), judgement=GAP)], "R5", "comment, label"),
        ([judged(evidence=found(Finding.OUTSIDE_CAUSE, Level.CONFIRMED))], "R5", "comment, label"),
        ([judged(judgement=GAP)], "R7_needs_measurement", "bisect"),
        ([judged(evidence=[blamed(level=Level.GUESSED)])], "R7", "verify"),
        ([judged(evidence=found(Finding.REPRODUCED))], "R7", "bisect"),
        ([judged(evidence=[blamed(finding=Finding.INCONCLUSIVE)])], "R7", "bisect"),
        ([judged(evidence=found(Finding.NOT_REPRODUCED))], "R8_wait", "wait"),
        ([judged(evidence=found(Finding.INCONCLUSIVE)), judged(name=OTHER)], "R8", "wait"),
        ([judged("noise"), judged("unclear", OTHER)], "R8", "wait"),
        ([], "R8", "wait"),
    ],
)
def test_the_first_rule_that_matches(propose, tests, rule, summary):
    plan = propose(assessed(*tests))
    assert plan.rule.startswith(rule)
    assert summarise(plan) == summary
    assert plan.reason and plan.evidence


def test_noise_is_closed_with_one_comment(propose):
    plan = propose(assessed(judged("noise"), last_comment_id=8))
    assert actions(plan) == ["comment", "remove the label untriaged", "close as not planned"]
    assert plan.last_comment_id == 8


def test_a_recovery_says_when_and_which_tests(propose):
    back = judged("recovered", judgement={"recovered_at": date(200), "recovered_commit": sha(9)})
    opening, rest = text(propose(assessed(back, judged("noise", OTHER)))).split("<details>")
    assert "2026-06-11" in opening and sha(9) in opening
    assert f"- `{OTHER}`\n  **Noise.**" in rest and "1 recovered, 1 noise" in rest


@pytest.mark.parametrize("verdict", ["noise", "recovered", "improvement"])
@pytest.mark.parametrize("state", [{"problems": ("Row 2.",)}, {"locked": True}, {"is_open": False}])
def test_nothing_is_written_to_an_unread_locked_or_closed_issue(propose, verdict, state):
    plan = propose(assessed(judged(verdict), **state))
    assert (plan.rule, plan.steps) == (Rule.WAIT, ())


def test_a_siblings_step_blocks_the_close_and_is_named(propose):
    step, noise = grouped(assessed(judged()), assessed(judged("noise"), number=2))
    plan = propose(noise)
    assert not plan.steps
    assert step.key in plan.reason


def test_a_known_regression_is_handed_over_with_its_siblings(propose):
    tests = judged(evidence=[blamed(blame={"area_label": "area-Shop"})]), judged("unclear", OTHER)
    lead, _ = grouped(assessed(*tests), assessed(judged(), number=2))
    plan = propose(lead)
    assert actions(plan) == [
        "remove the label untriaged",
        f"transfer to {CODE}",
        "add the labels tenet-performance, tenet-performance-benchmarks, area-Shop",
        "comment",
        "assign demo-dev",
        f"comment on {CODE}#77",
    ]
    assert f"{CODE}#77" in text(plan) and "@demo-dev" in text(plan)
    assert f"does not explain: unclear</summary>\n\n- `{OTHER}`" in text(plan)
    assert f"With the same cause:\n\n- {ISSUES}#2" in text(plan)
    assert lead.key in plan.steps[-1].text
    assert plan.culprits == (sha(15),)


def test_each_author_hears_of_their_own_tests(propose):
    second = blamed(17, blame={"authors": ("demo-two",), "pull": 78})
    plan = propose(assessed(judged(evidence=[blamed()]), judged(name=OTHER, evidence=[second])))
    first_line, second_line = (line for line in text(plan).split("\n") if "@demo" in line)
    assert OTHER not in first_line
    assert OTHER in second_line and "@demo-two" in second_line
    assert actions(plan)[-3] == "assign demo-dev, demo-two"


def test_owners_are_mentioned_but_not_assigned(propose):
    culprit = blamed(blame={"authors": (), "area_owners": ("demo-org/shop",)})
    plan = propose(assessed(judged(evidence=[culprit])))
    assert "@demo-org/shop" in text(plan)
    assert not plan.has(WriteKind.ASSIGN)


def test_no_ping_is_planned_with_nobody_to_ping(propose):
    plan = propose(assessed(judged(evidence=[blamed(blame={"authors": ()})])))
    assert summarise(plan) == "transfer"
    assert "@" not in text(plan) and "take a look" not in text(plan)


def test_an_offline_confirmation_keeps_the_measured_author(propose):
    confirmed = blamed(level=Level.CONFIRMED, blame={"authors": ()})
    test = replace(judged(evidence=[blamed(), confirmed]), culprits=(confirmed,))
    assert "@demo-dev" in text(propose(assessed(test)))


def test_a_transferred_issue_stays_and_keeps_the_owners_label(propose):
    plan = propose(assessed(judged(evidence=[blamed()]), repo=CODE))
    assert not plan.has(WriteKind.TRANSFER) and not plan.has(WriteKind.REMOVE_LABEL)


def test_one_repository_without_labels_needs_neither(propose):
    config = f'profile = "none"\n[github]\nissues = "{ISSUES}"'
    plan = propose(assessed(judged(evidence=[blamed()])), config)
    assert actions(plan) == ["comment", "assign demo-dev", f"comment on {ISSUES}#77"]


def sibling(*tests, **fields):
    return grouped(assessed(judged(evidence=[blamed()])), assessed(*tests, number=2, **fields))[1]


def test_a_duplicate_waits_for_its_lead_and_writes_nothing_there(propose):
    plan = propose(sibling(judged(), judged("noise", OTHER)))
    assert (plan.rule, plan.waits_for) == (Rule.DUPLICATE, f"{ISSUES}#1")
    assert actions(plan)[::2] == ["comment", f"close as a duplicate of {ISSUES}#1"]
    assert not any(write.target for write in plan.steps)
    assert summarise(plan) == "duplicate"


@pytest.mark.parametrize(
    ("issue", "summary"),
    [
        (sibling(judged(), judged(name=OTHER)), "link, bisect"),
        (sibling(judged(), problems=("Row 2.",)), "comment"),
    ],
)
def test_a_partial_explanation_links_and_goes_on(propose, issue, summary):
    plan = propose(issue)
    assert actions(plan) == ["comment"] and f"Related to {ISSUES}#1" in text(plan)
    assert summarise(plan) == summary


def test_waiting_says_what_is_missing(propose):
    plan = propose(assessed(judged(why_unmeasurable="Set [lab] run.")))
    assert plan.rule is Rule.WAIT
    assert plan.reason.endswith("Set [lab] run.")


def test_text_does_not_depend_on_when_or_by_whom(propose):
    def plan(at, by):
        culprit = blamed(level=Level.CONFIRMED, at=at, by=by, job=int(at))
        return propose(assessed(judged(evidence=[culprit])))

    assert plan(1.0, "ann") == plan(9e8, "bob")


def test_a_saved_file_has_a_plan_but_no_target(propose):
    plan = propose(assessed(judged("noise"), source=IssueSource.FILE))
    assert (plan.rule, plan.issue) == (Rule.NOISE, None)


def test_a_draft_is_filed_as_it_was_written(propose):
    draft = assessed(judged(), source=IssueSource.DRAFT, title="A title", draft_body="A body")
    (step,) = propose(draft).steps
    assert (step.repo, step.title, step.text) == (ISSUES, "A title", "A body")
    assert step.names == ("untriaged", "perf-regression")


def test_a_template_is_used(propose):
    plan = propose(assessed(judged("noise")), '[actions]\nnoise_comment = "{{Noise}}: {why}"')
    assert text(plan).startswith("{Noise}: The history says noise.")


@pytest.mark.parametrize("template", ["{who}", "{why", "{why.__class__}", "{why:>9}", "{}", " "])
def test_a_bad_template_names_its_key(configured, template):
    with pytest.raises(SettingsError, match=r"actions\.noise_comment"):
        configured(f'[actions]\nnoise_comment = "{template}"')
