"""Triagers who share a record, through real git."""

import shutil
import socket
import subprocess

import pytest
from msgspec.structs import replace

from perftriage.core.actions import manual
from perftriage.core.clock import MINUTE
from perftriage.core.desk import audit
from perftriage.core.desk.team import mirror
from perftriage.core.desk.team.exchange import fetch_record, push_record
from perftriage.core.desk.triage import decisions
from perftriage.core.desk.triage.culprits import fetch_and_rule_out
from perftriage.core.desk.writes import apply, approve
from perftriage.core.desk.writes.stage import stage_closable
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Budget, Build, JobCommits, JobKind, Request
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.model.suspects import Shortlist, Suspect
from perftriage.core.store import facts
from perftriage.core.store.jobs import JobRecord, add_job
from tests.support.clock import FakeClock
from tests.support.sshd import ssh_server
from tests.support.team import git_over_http
from tests.support.world import CODE, FILED, REPO, sha, values

ADD, SORT = "Shop.Basket.Add", "Shop.Basket.Sort"
KEY = f"{REPO}#1"
CULPRIT = Evidence(Level.MEASURED, Finding.CULPRIT, ADD, Blame(sha(FILED), "Rework"), host="box")


def snooze(member, number, points=8):
    facts.SNOOZES.put(member.desk.journal, f"{REPO}#{number}", points)


def snoozed(member):
    assert not fetch_record(member.desk).error
    return sorted(int(key.partition("#")[2]) for key in facts.SNOOZES.of_all(member.desk.journal))


def test_decisions_arrive_under_their_account_and_the_later_stands_with_a_slow_clock(team, world):
    ref = world.file({ADD: values("step")})
    ann = team.member("demo-ann")
    bob = team.member("demo-bob", clock=FakeClock(world.clock.now() - 10 * MINUTE))
    ann.sync()
    decisions.override_verdict(ann.desk, KEY, [ADD], Verdict.NOISE, "Bimodal.")
    decisions.snooze(ann.desk, [KEY], 8)
    assert (ann.sync().sent, bob.sync().received) == (3, 3)
    assert bob.issue(ref).tests[0].override.by == "demo-ann" and KEY in bob.queue().snoozes

    decisions.override_verdict(bob.desk, KEY, [ADD], Verdict.UNCLEAR, "Not sure.")
    decisions.wake(bob.desk, [KEY])
    bob.sync(), ann.sync()
    assert ann.issue(ref).verdict is Verdict.UNCLEAR and not ann.queue().snoozes
    assert ann.queue().rows == bob.queue().rows


def test_a_transfer_takes_its_facts_along_and_leads_a_colleagues_duplicate(team, world):
    hers, his = (world.file({ADD: values("step")}, arch=arch) for arch in ("x64", "arm64"))
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    facts.add_evidence(ann.desk.journal, KEY, CULPRIT)
    ann.sync()
    moved = ann.accept(hers)[0].ref
    bob.sync()
    assert moved.repo == CODE and audit.former_key(bob.desk, moved) == KEY
    assert bob.issue(moved).tests[0].culprits[0].colleague == "demo-ann"
    ann.sync()
    assert bob.proposal(his) == ann.proposal(his) and bob.proposal(his).waits_for == str(moved)
    before = len(world.github.writes())
    assert not apply.apply(bob.desk).approvals and len(world.github.writes()) == before


def test_a_reworded_correction_is_not_proposed_again_to_a_colleague(team, world):
    ref = world.file({ADD: values("step")})
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    facts.add_evidence(ann.desk.journal, KEY, CULPRIT)
    ann.sync()
    moved = ann.accept(ref)[0].ref
    ann.sync(), bob.sync()
    fetch_and_rule_out(bob.desk, bob.issue(moved), sha(FILED))
    bob.sync(), ann.sync()
    assert ann.proposal(moved).rule is Rule.CORRECTION

    approve.approve(bob.desk, [manual.replace_text(bob.proposal(moved), 0, "We were wrong.")])
    apply.apply(bob.desk)
    bob.sync(), ann.sync()
    assert not ann.proposal(moved).steps and not bob.proposal(moved).steps


@pytest.mark.parametrize("count", [1, 12])
def test_a_colleagues_close_is_watched(team, world, count):
    refs = [world.file({f"Shop.C{n}.Add": values("spike")}) for n in range(count)]
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    ann.sync()
    ann.accept(*refs)
    world.publish("Shop.C0.Add", values("step", later=60))
    before = len(world.github.requests())
    bob.sync()
    assert [row.rule for row in bob.queue().rows.values()] == [Rule.REOPEN]
    assert sum(r.path.split("/")[-1].isdigit() for r in world.github.requests()[before:]) <= 1


def test_a_colleagues_word_stops_an_approved_close(team, world):
    ref = world.file({ADD: values("spike")})
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    ann.sync(), bob.sync()
    approve.approve(ann.desk, [ann.proposal(ref)])
    decisions.override_verdict(bob.desk, KEY, [ADD], Verdict.REGRESSION, "It is real.")
    bob.sync()
    assert apply.apply(ann.desk).approvals[0].state == "skipped"


def test_nothing_private_or_personal_goes_in(team, world, monkeypatch):
    route = 'Shop.Routes.Match(path: "/api/v1/users")'
    ref = world.file({ADD: values("step"), route: values("step")})
    world.file({SORT: values("spike")})
    world.configure('[hosts.fast]\nssh = "svc-perf@rack7.corp.example"\n')
    monkeypatch.setenv("LAB_TOKEN", "hunter2-hunter2")
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    ann.sync()
    journal, span = ann.desk.journal, CommitRange(sha(1), sha(2))
    job = add_job(journal, Request(JobKind.BISECT, span), Budget(9, 9, 9), JobCommits(()), 0)
    JobRecord(journal, job).add_build(Build(sha(1), 1.0, "error CS0103 in Secret.cs"))
    remark = "The end was skipped: error CS0103 in Secret.cs."
    failed = Evidence(Level.MEASURED, Finding.INCONCLUSIVE, ADD, note="Segfault", host="fast")
    skipped = replace(CULPRIT, test=route, job=job, host="rack9", note=remark, remarks=(remark,))
    for record in (failed, skipped):
        facts.add_evidence(journal, KEY, record)
    typed = f"See /home/x7/a.log on rack7.corp.example, hunter2-hunter2, ghp_{'a' * 36}"
    decisions.override_verdict(ann.desk, KEY, [route], Verdict.REGRESSION, typed)
    suspect = Suspect(sha(FILED), "Serve /api/v2/users", 1.0, (f"confirmed by {ann.desk.user}",))
    facts.SHORTLISTS.put(journal, KEY, (Shortlist(span, (route,), 1, (suspect,)),))
    facts.SNOOZES.put(journal, "file:/home/x7/saved.json", 3)
    stage_closable(ann.desk, [f"{REPO}#2"])
    approve.approve(ann.desk, [manual.transfer(None, ann.issue(ref), CODE)])
    assert ann.sync().sent == 4

    history = team.history()
    private = (ann.desk.user, "x7", "rack", "fast", "hunter2", "ghp_", "Secret", "Segfault")
    for word in (*private, "token-of", "#2", "transfer", socket.gethostname(), str(team.folder)):
        assert word not in history
    bob.sync()
    test = bob.issue(ref).test(route)
    assert test.override.note.startswith("See (local path) on a lab machine")
    assert test.culprits[0].job is None
    (shortlist,) = bob.issue(ref).shortlists
    assert shortlist.suspects == (replace(suspect, reasons=("confirmed by demo-ann",)),)


def test_read_only_fetches_and_pushes_nothing_and_without_the_setting_git_is_not_run(team):
    ann, bob = team.member("demo-ann"), team.member("demo-bob", read_only=True)
    alone = team.member("demo-cy", record="")
    for number, member in enumerate((ann, bob, alone), 1):
        snooze(member, number)
        member.sync()
    assert (snoozed(ann), snoozed(bob), snoozed(alone)) == ([1], [1, 2], [3])
    assert not (alone.desk.home.cache_dir / "record").exists()


def test_a_sync_with_nothing_new_costs_one_fetch(team, world, monkeypatch, tmp_path):
    world.file({ADD: values("spike")})
    ann = team.member("demo-ann")
    ann.sync()
    ann.accept(KEY)
    ann.sync()
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    ann.sync()
    trace = (tmp_path / "trace").read_text()
    assert (trace.count("built-in: git fetch "), trace.count("git push")) == (1, 0)


def test_two_pushes_at_once_to_one_issue_lose_nothing(team):
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    fetch_record(ann.desk), fetch_record(bob.desk)
    snooze(ann, 1)
    facts.add_evidence(bob.desk.journal, KEY, CULPRIT)
    assert push_record(ann.desk).sent == push_record(bob.desk).sent == 1
    assert fetch_record(team.member("demo-cy").desk).received == 2


@pytest.mark.parametrize("step", ["commit", "push", "read"])
def test_a_kill_after_any_step_loses_nothing(team, monkeypatch, step):
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    snooze(ann, 1), snooze(bob, 2), push_record(bob.desk)
    real = getattr(mirror.Mirror, step)

    def killed(self, *arguments):
        real(self, *arguments)
        (self._folder / f"{mirror.BRANCH}.lock").touch()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mirror.Mirror, step, killed)
        push_record(ann.desk)
    assert not push_record(ann.desk).error and snoozed(ann) == snoozed(bob) == [1, 2]


@pytest.mark.parametrize("loss", ["rewound", "deleted", "mirror"])
def test_any_journal_puts_back_what_was_lost(team, loss):
    ann, night = team.member("demo-ann"), team.member("demo-night")
    snooze(ann, 1), push_record(ann.desk), snooze(night, 2), push_record(night.desk)
    assert snoozed(ann) == [1, 2]
    if loss == "mirror":
        shutil.rmtree(next((ann.desk.home.cache_dir / "record").glob("*.git/objects")))
    else:
        target = (
            (mirror.BRANCH, f"{mirror.BRANCH}~") if loss == "rewound" else ("-d", mirror.BRANCH)
        )
        team.git("update-ref", *target)
    snooze(ann, 3)
    assert not push_record(ann.desk).error
    assert snoozed(team.member("demo-cy")) == [1, 2, 3]


def test_bad_entries_are_skipped_with_a_notice_and_a_damaged_one_is_put_back(team):
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    snooze(ann, 1), snooze(ann, 2), push_record(ann.desk)

    def spoil(checkout):
        folder = checkout / "issues" / REPO / "0xx"
        (folder / "1.jsonl").write_text('{"format":1,"at\n{"format":2}\n')
        (folder / "3.jsonl").write_bytes(b" " * 17_000_000)
        (checkout / "README.md").write_text("Ours.")

    team.edit(spoil)
    notices = " ".join(bob.sync().notices)
    assert all(f"Skipped 1 {flaw} entry" in notices for flaw in ("damaged", "newer", "oversize"))
    assert snoozed(bob) == [2] and ann.sync().sent == 1 and snoozed(bob) == [1, 2]
    assert '{"format":2}' in team.git("show", f"{mirror.BRANCH}:issues/{REPO}/0xx/1.jsonl")
    assert team.git("show", f"{mirror.BRANCH}:README.md") == "Ours."


def test_offline_it_says_so_and_catches_up(team):
    ann = team.member("demo-ann")
    snooze(ann, 1)
    away = team.record.rename(team.folder / "away")
    assert "does not appear to be a git repository" in ann.sync().error
    away.rename(team.record)
    assert ann.sync().sent == 1


def test_a_silent_server_is_given_up_and_the_token_is_never_told(team, monkeypatch):
    monkeypatch.setattr(mirror, "_PATIENCE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://s3cret-s3cret@127.0.0.1:{silent.getsockname()[1]}/record"
        hung = team.member("demo-ann", address).sync().error
    refused = team.member("demo-bob", address).sync().error
    assert "no answer" in hung and "connect" in refused and "s3cret" not in hung + refused


def test_over_ssh_with_none_of_the_users_hooks_or_identity(team, tmp_path, monkeypatch):
    hooks, settings = tmp_path / "hooks", tmp_path / "gitconfig"
    hooks.mkdir()
    for name in ("pre-push", "reference-transaction"):
        (hooks / name).write_text("#!/bin/sh\nexit 1\n")
        (hooks / name).chmod(0o755)
    with ssh_server(tmp_path / "ssh") as config:
        for pair in (
            ("core.sshCommand", f"ssh -F {config}"),
            ("core.hooksPath", hooks),
            ("user.email", "ann@private.invalid"),
            ("commit.gpgSign", "true"),
        ):
            subprocess.run(["git", "config", "-f", settings, *pair], check=True)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
        ann = team.member("demo-ann", f"box:{team.record}")
        snooze(ann, 1)
        assert ann.sync().sent == 1 and "private" not in team.history()
        (tmp_path / "ssh" / "known").write_text("")  # ssh would now ask
        assert "Host key verification failed" in ann.sync().error


def test_over_smart_http_nothing_prompts_and_no_password_is_told(team, tmp_path, monkeypatch):
    askpass = tmp_path / "askpass"
    askpass.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    askpass.chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(askpass))
    with git_over_http(team.folder, "demo:right/s3cret") as url:

        def member(login, credentials):
            return team.member(login, f"{url}/record.git".replace("//", f"//{credentials}"))

        ann = member("demo-ann", "demo:right%2Fs3cret@")
        snooze(ann, 1)
        assert push_record(ann.desk).sent == 1
        assert snoozed(member("demo-bob", "demo:right%2Fs3cret@")) == [1]
        for credentials, cause in {
            "": "prompts disabled",
            "s3cret@": "prompts disabled",
            "demo:wrong%2Fs3cret@": "Authentication failed",
            "127.0.0.1:right/s3cret@": "%2F",
        }.items():
            error = fetch_record(member("demo-cy", credentials).desk).error
            assert cause in error and "s3cret" not in error
    assert not (tmp_path / "asked").exists() and "s3cret" not in team.history()


def test_a_repository_that_a_colleague_spells_otherwise_is_told(team):
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    facts.SNOOZES.put(ann.desk.journal, KEY.upper(), 8)
    snooze(ann, 2), push_record(ann.desk)
    (notice,) = fetch_record(bob.desk).notices
    assert REPO.upper() in notice
