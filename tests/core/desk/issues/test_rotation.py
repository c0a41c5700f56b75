"""Two triagers on one GitHub: claims, the culprit in a hand-over comment, and what follows it."""

import re

import pytest
from msgspec.structs import replace

from perftriage.core.actions import manual
from perftriage.core.actions.outbox.culprit_marker import marked_evidence
from perftriage.core.clock import DAY
from perftriage.core.desk import Desk
from perftriage.core.desk.investigation.backlog import Backlog
from perftriage.core.desk.issues.followed import acknowledge
from perftriage.core.desk.issues.inputs import amend_issue
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.issues.sync import sync
from perftriage.core.desk.summary.entries import entries
from perftriage.core.desk.summary.markdown import short_summary
from perftriage.core.desk.summary.overview import overview
from perftriage.core.desk.writes import apply, approve
from perftriage.core.desk.writes.stage import stage, stage_closable
from perftriage.core.desk.writes.undo import undo_plan
from perftriage.core.errors import InputError
from perftriage.core.home import Home
from perftriage.core.lab.investigation.open_tests import open_tests
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.hand_over import News
from perftriage.core.model.investigation import Orders
from perftriage.core.model.plan import Rule
from perftriage.core.model.view import View
from perftriage.core.queue.filters import parse_filter
from perftriage.core.queue.views import view_of
from perftriage.core.store.facts import STAGED, add_evidence
from tests.support.clock import FakeClock
from tests.support.world import CODE, FILED, REPO, World, sha, values

ADD, SORT = "Shop.Basket.Add", "Shop.Basket.Sort"
STEP = {ADD: values("step")}


class Triager:
    def __init__(self, world, folder, login, monkeypatch):
        self.world, self.login, self._monkeypatch = world, login, monkeypatch
        world.github.set_token(login, login)
        home = Home.under(folder / login)
        home.config.parent.mkdir(parents=True, exist_ok=True)
        home.config.write_text(world.home.config.read_text())
        self._desk = Desk(home, clock=world.clock, transport=world.transport)

    @property
    def desk(self):
        self._monkeypatch.setenv("GH_TOKEN", self.login)
        return self._desk

    def sync(self):
        self.world.clock.sleep(60)
        assert not sync(self.desk, REPO).errors
        return load_queue(self.desk, REPO)

    def issue(self, ref):
        return assessment_of(self.desk, str(ref))

    def proposal(self, ref):
        return propose(self.desk, self.issue(ref))

    def execute(self, *plans):
        assert len(approve.approve(self.desk, plans).approved) == len(plans)
        done = apply.apply(self.desk).approvals
        assert all(one.state == "done" for one in done), done
        return done[-1].ref

    def claim(self, ref, **options):
        return manual.claim(None, self.issue(ref), self.login, **options)

    def hand_over(self, ref):
        self.sync()
        record = Evidence(Level.MEASURED, Finding.CULPRIT, ADD, Blame(sha(FILED), "Rework"))
        add_evidence(self.desk.journal, str(ref), record)
        fresh_assessment(self.desk, str(ref))
        return self.execute(self.proposal(ref))

    def news(self, ref):
        return self.sync().followed[str(ref)].hand_over.news(self.world.clock.now())

    def acknowledge(self, ref):
        row = load_queue(self.desk, REPO).followed[str(ref)]
        acknowledge(self.desk, {row.key: row.hand_over})


@pytest.fixture
def world(home_dir):
    return World(home_dir, FakeClock())


@pytest.fixture
def ann(world, tmp_path, monkeypatch):
    return Triager(world, tmp_path, "demo-ann", monkeypatch)


@pytest.fixture
def bob(world, tmp_path, monkeypatch):
    return Triager(world, tmp_path, "demo-bob", monkeypatch)


def test_a_claimed_issue_is_its_holders_alone(world, ann, bob):
    noise, step = world.file({SORT: values("spike")}), world.file(STEP)
    ann.sync()
    ann.execute(ann.claim(noise), ann.claim(step))
    assert ann.proposal(noise).rule is Rule.NOISE

    def matching(queue, text):
        return sum(map(parse_filter(text), queue.rows.values()))

    mine, theirs = ann.sync(), bob.sync()
    terms = ("assignee:me", "assignee:none", "assignee:@Demo-Ann", "-assignee:me")
    assert [matching(mine, term) for term in terms] == [2, 0, 2, 0]
    assert [matching(theirs, term) for term in terms] == [0, 0, 2, 2]
    assert {view_of(row, {}) for row in theirs.rows.values()} == {View.ALL}
    with pytest.raises(InputError):
        stage_closable(bob.desk, [str(noise)])
    backlog = Backlog(bob.desk, [], {})
    assert backlog.load(Orders(whole_queue=True))[0] == []
    assert len(backlog.load(Orders((str(step),)))[0]) == 1

    with pytest.raises(InputError, match="demo-ann has claimed"):
        bob.claim(step)
    bob.execute(bob.claim(step, take_over=True))
    assert world.github.issue(step).assignees == ("demo-bob",)
    bob.execute(undo_plan(bob.desk, str(step)).plan)
    assert "demo-bob" not in world.github.issue(step).assignees


def test_the_second_of_two_claims_is_not_sent(world, ann, bob):
    ref = world.file(STEP)
    ann.sync(), bob.sync()
    ann.execute(ann.claim(ref))
    approve.approve(bob.desk, [bob.claim(ref)])
    assert apply.apply(bob.desk).approvals[0].note.startswith("demo-ann was assigned")
    assert world.github.issue(ref).assignees == ("demo-ann",)


def test_ones_own_claim_is_in_nobodys_way(world, ann):
    staged, sent = (world.file({f"A.B.C{n}": values("spike")}) for n in range(2))
    step = world.file(STEP)
    ann.sync()
    close = ann.proposal(sent)
    ann.execute(ann.claim(sent), ann.claim(step))
    ann.execute(close)
    stage(ann.desk, [str(staged)], lambda plan, issue: manual.claim(plan, issue, ann.login))
    stage_closable(ann.desk, [str(staged)])
    assert STAGED.get(ann.desk.journal, str(staged)).rule is Rule.NOISE
    assert world.github.issue(ann.hand_over(step)).assignees == ()


def test_a_colleague_closes_next_weeks_sibling_unmeasured(world, ann, bob):
    moved = ann.hand_over(world.file({**STEP, SORT: values("spike")}))
    world.clock.sleep(7 * DAY)
    sibling = world.file(STEP, arch="arm64")
    queue = bob.sync()
    assert (list(queue.rows), list(queue.followed)) == ([str(sibling)], [str(moved)])
    assert [bool(test.culprits) for test in bob.issue(moved).tests] == [True, False]
    assert open_tests(bob.issue(sibling)) == []
    bob.execute(bob.proposal(sibling))
    assert world.github.original_of(sibling) == moved
    assert len(world.github.issue(moved).comments) == 1

    ann.sync()
    ann.execute(undo_plan(ann.desk, str(moved)).plan)
    assert world.github.issue(moved).comments == ()


def test_a_marker_counts_only_in_its_own_comment(world, ann, bob):
    moved = ann.hand_over(world.file(STEP))
    other = world.file(STEP, arch="arm64")
    bob.sync()
    [comment] = bob.desk.github.comments(moved)
    body, tests = comment.body, [test.filed for test in bob.issue(moved).tests]

    def counts(**changes):
        return bool(list(marked_evidence(replace(comment, **changes), tests)))

    assert counts() and counts(body=body.replace("\n", "\r\n") + "\r\n")
    assert not counts(by_member=False)
    assert not counts(author="demo-bob")
    quoted = "".join(f"> {line}" for line in body.splitlines(keepends=True))
    swapped = body.replace(f"{sha(FILED)}:", f"{sha(1)}:")
    for copy in (quoted, swapped, f"```\n{body}\n```", f"Is this right?\n{body}", f"{body}\nNo."):
        assert not counts(body=copy)
    assert not list(marked_evidence(comment, [t.filed for t in bob.issue(other).tests]))


def test_a_fitting_marker_of_an_untrusted_author_is_reported(world, ann, bob):
    moved = ann.hand_over(world.file(STEP))
    bob.sync()
    [comment] = bob.desk.github.comments(moved)

    def seen(**changes):
        amend_issue(bob.desk, str(moved), comments=(replace(comment, **changes),))
        found = fresh_assessment(bob.desk, str(moved))
        said = any("demo-ann's hand-over comment is ignored" in note for note in found.notes)
        return said, bool(found.tests[0].culprits)

    assert seen() == (False, True)
    assert seen(by_member=False) == (True, False)
    assert seen(by_member=False, body=f"Look:\n{comment.body}") == (False, False)


def test_news_of_a_hand_over_shows_until_it_is_acknowledged(world, ann):
    moved = ann.hand_over(world.file(STEP))
    world.github.add_comment(moved, "demo-labeller[bot]", "Tagging the area's owners.")
    assert ann.news(moved) == []
    world.github.add_comment(moved, "demo-dev", "Not my change.")
    assert ann.news(moved) == [News.REPLY]
    told = [entry.text for entry in entries(ann.desk, 0) if entry.topic == "news"]
    assert told == ["demo-dev: Not my change."]
    ann.acknowledge(moved)
    world.clock.sleep(13 * DAY)
    assert ann.news(moved) == []
    world.clock.sleep(DAY)
    assert ann.news(moved) == [News.SILENT]
    ann.acknowledge(moved)
    world.publish(ADD, values("step") + values("faster", later=0, before=40))
    world.clock.sleep(8 * DAY)
    assert ann.news(moved) == [News.RECOVERED]
    ann.acknowledge(moved)
    world.github.edit(moved, is_open=False, state_reason="completed")
    assert ann.news(moved) == [News.CLOSED]
    ann.acknowledge(moved)
    assert not ann.sync().followed
    world.github.edit(moved, is_open=True, state_reason="reopened")
    assert ann.news(moved) == []
    world.github.edit(moved, is_open=False, state_reason="not_planned")
    assert ann.news(moved) == [News.CLOSED]


def test_a_reply_is_quoted_as_it_reads(world, ann):
    moved = ann.hand_over(world.file(STEP))
    for body, excerpt in [
        ('<!-- a\nb -->Not mine.\n## Why\n<img width="5" src="a.png">', "Not mine. Why"),
        ("<details>See `<b>`, List<T>\n```cs\nAdd();\n```\n</details>", "See <b>, List<T> Add();"),
        ('<img src="a.png" />', "(an image)"),
    ]:
        world.github.add_comment(moved, "demo-dev", body)
        assert ann.sync().followed[str(moved)].hand_over.reply.brief == f"demo-dev: {excerpt}"


def test_following_costs_a_quiet_sync_no_request(world, ann):
    def requests_of_a_quiet_sync():
        world.clock.sleep(600)
        ann.sync()
        before = len(world.github.requests())
        ann.sync()
        return len(world.github.requests()) - before

    ref = world.file(STEP)
    alone = requests_of_a_quiet_sync()
    ann.hand_over(ref)
    assert requests_of_a_quiet_sync() == alone


def test_a_transfer_without_the_label_is_followed_too(world, ann):
    refs = [world.file({f"Shop.Class{n}.Add": values("step")}) for n in range(7)]
    ann.sync()
    moved = ann.execute(*(manual.transfer(None, ann.issue(ref), CODE) for ref in refs))
    world.github.add_comment(moved, "demo-dev", "Not my change.")
    before = len(world.github.requests())
    ann.sync()
    reads = [r for r in world.github.requests()[before:] if r.path.split("/")[-1].isdigit()]
    assert len(reads) == 5
    assert ann.news(moved) == [News.REPLY]


def test_the_overview_fits_one_screen_and_its_markdown_is_not_cut(world, ann):
    for number in range(14):
        world.file({f"Shop.{'Long' * 20}{number}.Add": values("step", before=FILED + number % 2)})
    moved = ann.hand_over(world.file({ADD: tuple(v * v / 100 for v in values("step"))}))
    world.github.add_comment(moved, "demo-dev", "Not my change.")
    ann.sync()
    lines = [
        item.text + item.quoted for part in overview(ann.desk, 0, 80)[:3] for item in part.items
    ]
    assert len(lines) <= 15 and max(map(len, lines)) <= 76
    assert f"Replies after a hand-over (1): {moved}" in lines
    assert any(f"→ {moved} {sha(FILED)[:7]}" in line for line in lines)

    copied = short_summary(ann.desk, 0)
    waits = copied.partition("## Why each issue waits")[2]
    assert "…" in "".join(lines) and "…" not in copied and "smaller" not in copied
    assert {*map(int, re.findall(r"#(\d+)[:,]", waits))} == {*range(1, 15)}


@pytest.mark.parametrize(
    "lab, lacking",
    [
        ('run = "true"\nplatforms = ["Linux/x64"]', [2]),
        ('run = "true"\nplatforms = ["*"]', []),
        ("", []),  # without a lab, it would be every row
    ],
)
def test_a_row_says_that_no_host_could_measure_it(world, tmp_path, lab, lacking):
    world.configure(f'{lab}\n[code]\nclone = "{tmp_path}"\n')
    young = {"Shop.Basket.Young": values("spike", later=2)}
    world.file(young)
    world.file(young, arch="arm64")
    world.file({SORT: values("spike")}, arch="arm64")
    world.file(STEP, arch="arm64")  # a clear step is tried on the host that there is
    world.sync()
    assert [number for number, row in world.rows().items() if row.no_host] == lacking


def test_the_hand_over_asks_for_a_person_only_when_the_outbox_has_stopped(world, ann):
    ref = world.file({ADD: values("spike")})
    ann.sync()
    approve.approve(ann.desk, [ann.proposal(ref)])
    assert "In the outbox, or skipped (1)" in short_summary(ann.desk, 0)
    meanwhile = []
    apply.apply(ann.desk, lambda _: meanwhile.append(short_summary(ann.desk, 0)))
    assert "1 being sent" in meanwhile[0] and "In the outbox" not in meanwhile[0]


def test_an_approved_hand_over_gives_way_to_a_colleagues_of_the_same_cause(world, ann, bob):
    hers, his = world.file(STEP), world.file(STEP, arch="arm64")
    bob.sync()
    record = Evidence(Level.MEASURED, Finding.CULPRIT, ADD, Blame(sha(FILED), "Rework"))
    add_evidence(bob.desk.journal, str(his), record)
    fresh_assessment(bob.desk, str(his))
    approve.approve(bob.desk, [bob.proposal(his)])
    moved = ann.hand_over(hers)

    (late,) = apply.apply(bob.desk).approvals
    assert late.state == "skipped" and f"{moved} now leads" in late.note
    assert [issue.ref for issue in world.github.issues(CODE)] == [moved]
    assert bob.proposal(his).waits_for == str(moved)
