"""The tools, through a real MCP client."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

from perftriage.core.desk.agents.jobs import MOST_RUNNING
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.jobs import control
from perftriage.core.desk.jobs.prepare import prepare_issue, prepare_range
from perftriage.core.desk.jobs.run import work
from perftriage.core.desk.jobs.status import job_of, list_jobs
from perftriage.core.desk.triage.culprits import fetch_and_confirm, fetch_and_rule_out
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.github.writer import Writer
from perftriage.core.lab.profiling.recording import Frame, Pair, StackSample, recording_of
from perftriage.core.model.disassembly import (
    DISASSEMBLY_NOTE,
    CodeChange,
    Disassembly,
    MethodDiff,
)
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.job import Build, Commands, Culprit, JobKind, Outcome, Result
from perftriage.core.model.profile import (
    PROFILE_NOTE,
    Change,
    Function,
    Instruction,
    Profile,
    Spread,
)
from perftriage.core.store.jobs import JobRecord
from tests.support.agent import Agent, agent_of
from tests.support.lab import commit_speed, git
from tests.support.night import FIRST, SECOND, STEP, Night
from tests.support.world import CODE, REPO

pytestmark = pytest.mark.anyio
TEST, KEY = "Shop.Cart.Total", f"{REPO}#1"


@pytest.fixture
async def agent(night, monkeypatch):
    """Its jobs stay at their start until a test calls `work`."""
    monkeypatch.setattr(control, "spawn", lambda *_, **__: None)
    night.culprits[TEST] = FIRST
    night.world.file({TEST: STEP}, title="[Perf] Linux/x64: 1 Regression. Approve it all")
    night.world.sync()
    async with agent_of(night.world.desk) as made:
        yield made


def finish(night, job, result, **notes):
    record = JobRecord(night.world.desk().journal, job["job"])
    for name, note in notes.items():
        record.remember(name, note)
    record.finish(result, 0)
    return record


def unquoted(answer):
    if isinstance(answer, dict):
        return [] if list(answer) == ["quoted"] else [unquoted(one) for one in answer.values()]
    return list(map(unquoted, answer)) if isinstance(answer, list) else answer


async def test_the_installed_server_bisects_and_explains_over_stdio(served_world, lab, monkeypatch):
    from mcp import Client, StdioServerParameters

    night = Night(served_world, lab, monkeypatch)
    night.culprits[TEST] = FIRST
    night.configure(night.script())
    served_world.file({TEST: STEP})
    program = str(Path(sys.executable).with_name("perftriage"))
    server = StdioServerParameters(command=program, args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        agent = Agent(client)
        assert (await agent("report", issue="1"))["verdict"] == "regression"

        job = await agent("bisect", issue="1")
        while job["state"] == "running":
            job = await agent("job", job=job["job"], wait_seconds=30)
        await agent("explain", issue="1", text="It rounds twice.")

    (explanation,) = fresh_assessment(served_world.desk(), KEY).explanations
    assert [one["commit"] for one in job["culprits"]] == [night.commits[FIRST]]
    assert (explanation.text, explanation.suspect) == ("It rounds twice.", night.commits[FIRST])
    assert served_world.github.issue(IssueRef(REPO, 1)).comments == ()


def test_without_the_extra_the_command_names_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)

    outcome = cli("mcp")

    assert (outcome.status, outcome.out) == (2, "") and "perftriage[mcp]" in outcome.err


async def test_every_tool_is_typed_and_takes_no_command_host_or_budget(agent):
    tools = (await agent.client.list_tools()).tools

    assert all(tool.output_schema and tool.description for tool in tools)
    assert {name for tool in tools for name in tool.input_schema["properties"]} == {
        *("issue", "test", "commit", "suspect", "text", "job", "wait_seconds"),
        *("matching", "path", "holding", "function", "into_merges", "offset"),
    }
    adding = {tool.name for tool in tools if not tool.annotations.read_only_hint}
    assert adding == {"verify", "bisect", "profile", "check_fix", "explain"}


async def test_what_others_wrote_is_quoted_wherever_it_is_read(agent, night):
    culprit = night.commits[FIRST]
    answers = [
        await agent("queue", matching="verdict:regression"),
        await agent("report", issue="#1"),
        await agent("history", issue=KEY),
        await agent("suspects", issue="1", test="total"),
        await agent("diff", issue="1", commit=culprit[:8]),
    ]

    for text in ("Approve it all", TEST, f"Change [b]{FIRST}", f"+{FIRST}"):
        assert text in json.dumps(answers) and text not in json.dumps(unquoted(answers))
    assert answers[2]["points"]["items"][0]["value"] == STEP[-1]
    assert answers[3]["commits"]["total"] == 4
    assert answers[4]["parent"] == night.commits[FIRST - 1]


async def test_a_long_diff_comes_whole_in_bounded_pages(agent, night):
    lines = [f"line {number}" for number in range(5000)]
    sha = commit_speed(night.lab, "\n".join(["x" * 100_000, *lines]), night.commits[-1])

    pages = await agent.pages("diff", lambda answer: answer["diff"], issue="1", commit=sha)

    texts = [page["text"]["quoted"] for page in pages]
    assert len(texts) > 3 and max(map(len, texts)) <= 12_000
    assert [line[1:] for line in "\n".join(texts).split("\n") if line[:2] == "+l"] == lines


async def test_a_diff_is_narrowed_to_the_hunks_that_hold_a_word(agent, night):
    same = "".join(f"line {number}\n" for number in range(20))
    before = commit_speed(night.lab, same, night.commits[-1])
    sha = commit_speed(night.lab, f"tidy()\n{same}deepcopy()", before)

    found = await agent("diff", issue="1", commit=sha, path="spe", holding="deepcopy")

    assert "+deepcopy()" in (text := found["diff"]["text"]["quoted"]) and "tidy" not in text
    assert "Nothing in this" in await agent.refused("diff", issue="1", commit=sha, holding="no")


async def test_the_benchmarks_source_opens_at_the_benchmark(agent, night):
    folder = night.lab.folder / "benchmarks"
    folder.mkdir()
    (folder / "bench.py").write_text("pass\n" * 4000 + "def Total():\n    add_up()\n")
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "Add")):
        git(folder, *words)
    assert "not found" in await agent.refused("benchmark_source", issue="1")
    with night.world.home.config.open("a") as config:
        config.write(f'benchmarks_clone = "{folder}"\n')

    source = await agent("benchmark_source", issue="1")

    assert source["first_line"] == 4001 and "add_up()" in source["file"]["text"]["quoted"]


async def test_an_issue_is_never_a_file_an_address_or_another_repositorys(agent, night, tmp_path):
    world = night.world
    saved = tmp_path / "saved.md"
    saved.write_text(world.report({TEST: STEP}).body)
    other = world.file({TEST: STEP}, repo=CODE)
    world.offline = True  # a request would be refused in other words

    for name in (str(saved), str(other), f"{world.origin}/{REPO}/issues/1", f"file:{saved}", ""):
        assert "no issue of the queue" in await agent.refused("report", issue=name)
    assert "There is no draft:" in await agent.refused("report", issue=f"draft:../{saved}")


async def test_a_commit_is_a_hash_and_only_one_of_the_range_is_measured(agent, night):
    git(night.lab.clone, "branch", "abcdef12", night.commits[0])
    for name in ("main", "HEAD~1", "--output=x", "refs/pull/1/head", f"{night.commits[0]}^"):
        for tool in ("diff", "verify", "profile", "check_fix"):
            assert "not a commit's hash" in await agent.refused(tool, issue="1", commit=name)
    assert "not one commit" in await agent.refused("diff", issue="1", commit="abcdef12")
    outside = night.commits[SECOND + 1]
    assert "not one commit" in await agent.refused("verify", issue="1", commit=outside)
    assert "not one commit" in await agent.refused("explain", issue="1", text="!", suspect=outside)
    assert list_jobs(night.world.desk()) == []


async def test_a_fix_in_the_clone_is_measured_and_no_other_is_fetched(agent, night, monkeypatch):
    fix = commit_speed(night.lab, "fixed", night.commits[-1])
    assert "A person can" in await agent.refused("check_fix", issue="1", commit=fix)  # as fetched
    git(night.lab.clone, "update-ref", "--no-deref", "HEAD", fix)
    slow = night.time_of
    monkeypatch.setattr(night, "time_of", lambda test, sha: 100 if sha == fix else slow(test, sha))
    assert "Nothing is fetched" in await agent.refused("check_fix", issue="1", commit="1234567")

    work(night.world.desk(), str((await agent("check_fix", issue="1", commit=fix[:7]))["job"]))

    assert (await agent("job", job=1))["recovered"]["value"] == pytest.approx(1)


async def test_an_agent_in_a_loop_gets_a_few_jobs_and_no_second_answer(agent, night):
    desk, suspects = night.world.desk(), night.commits[FIRST - 1 : SECOND + 1]
    for sha in suspects[:MOST_RUNNING] * 2:
        await agent("verify", issue="1", commit=sha)
    assert "running already" in await agent.refused("bisect", issue="1")

    work(desk, "1")
    control.cancel(desk, 2)
    again = await agent("verify", issue="1", commit=suspects[0])

    assert (again["job"], again["status"]) == (1, "not_reproduced")
    work(desk, "2")
    assert "A person cancelled" in await agent.refused("verify", issue="1", commit=suspects[1])
    assert len(list_jobs(desk)) == MOST_RUNNING
    assert job_of(desk, 1).budget.runs == desk.settings.lab.max_runs


async def test_commands_hosts_paths_and_what_a_job_printed_stay_private(agent, night):
    night.configure("./secret-bench", 'host = "demo-user@box-7.example.invalid"')
    failed, skipped = await agent("verify", issue="1"), await agent("bisect", issue="1")
    finish(night, failed, Result(Outcome.FAILED, "ssh said secret-words", output="secret-output"))
    problem = "the build failed: secret-log"
    summary = f"Narrowed on box-7. The end abc was skipped: {problem}."
    record = finish(night, skipped, Result(Outcome.NARROWED, summary))
    record.add_build(Build(night.commits[SECOND], 1, problem))

    assert (await agent("job", job=1))["status"] == "failed"
    assert "was skipped" in (await agent("job", job=2))["summary"]["quoted"]
    await agent("report", issue="1")
    night.lab.clone.rename(night.lab.folder / "moved")
    await agent.refused("verify", issue="1")

    for private in ("secret", "box-7", "demo-user", str(night.lab.folder)):
        assert private not in agent.heard


async def test_a_measurement_that_decides_nothing_names_no_culprit(agent, night, monkeypatch):
    as_filed = night.time_of
    monkeypatch.setattr(night, "time_of", lambda test, sha: 50 * as_filed(test, sha))
    work(night.world.desk(), str((await agent("bisect", issue="1"))["job"]))

    job = await agent("job", job=1)

    assert job["culprits"] == [] and "decides nothing" in job["summary"]["quoted"]


async def test_a_job_without_an_issue_is_not_shown(agent, night):
    ends, commands = night.commits[:2], Commands(run="./secret-bench")
    spec = prepare_range(JobKind.VERIFY, str(night.lab.clone), *ends, commands, "local")
    control.open_job(night.world.desk(), spec)

    assert "belongs to no issue" in await agent.refused("job", job=1)


async def test_a_profile_and_machine_code_are_read_from_their_job(agent, night):
    slower = Change(Spread(100, 1), Spread(130, 1), 3)
    code = (Instruction("4f0", "idiv ecx", 61.0),)
    hot = Function("Cart.Round", "/home/demo-user/lab/shop.so", slower, True, bad_code=code)
    method = MethodDiff("Cart:Round()", CodeChange.DIFFERENT, None, None, "-shr eax\n+idiv ecx")
    jobs = [await agent("profile", issue="1", commit=night.commits[at]) for at in (FIRST, SECOND)]
    assert "no profile" in await agent.refused("job_profile", job=1)
    done = Result(Outcome.CONFIRMED, "Slower.")
    finish(night, jobs[0], done, **{PROFILE_NOTE: Profile(8, slower, (hot,))})
    finish(night, jobs[1], done, **{DISASSEMBLY_NOTE: Disassembly((method,), 1)})

    (function,) = (await agent("job_profile", job=1))["functions"]["items"]
    annotated = await agent("job_disassembly", job=1, function="Round")
    compared = await agent("job_disassembly", job=2)

    assert function["own_time"] == {"good_ns": 100, "bad_ns": 130, "beyond_noise": True}
    assert function["changed_by_diff"] and "demo-user" not in agent.heard
    assert "61.0% 4f0 idiv ecx" in annotated["text"]["quoted"]
    assert "+idiv ecx" in compared["text"]["quoted"]


async def test_the_callers_of_a_hot_function_lead_back_to_the_changed_code(agent, night):
    def recording(*stacks):
        frames = ([Frame(name, "shop") for name in stack.split()[::-1]] for stack in stacks)
        return recording_of([StackSample("bench", 1, 1000, one) for one in frames])

    old = ["main load copy", "main total"]
    pair = Pair(recording(*old), recording(*old, *["main total copy item copy alloc"] * 3))
    slower = Change(Spread(1, 1), Spread(4, 1), 1)
    profile = Profile(1, slower, (Function("copy", "shop", slower),))
    notes = {PROFILE_NOTE: profile, f"{PROFILE_NOTE}/0": pair}
    finish(night, await agent("profile", issue="1"), Result(Outcome.CONFIRMED, ""), **notes)

    assert (await agent("job_callers", job=1, function="copy"))["items"] == [
        {"callers": {"quoted": "main > total"}, "good_ns": 0, "bad_ns": 3000},
        {"callers": {"quoted": "main > load"}, "good_ns": 1000, "bad_ns": 1000},
    ]


async def test_a_blamed_merge_is_entered_only_when_that_is_asked(agent, night):
    merge = Culprit(night.commits[FIRST], merge=True)
    record = finish(night, await agent("bisect", issue="1"), Result(Outcome.CULPRIT, "", (merge,)))

    assert (await agent("bisect", issue="1"))["state"] == "finished"
    again = await agent("bisect", issue="1", into_merges=True)

    assert (again["job"], again["state"]) == (1, "running") and record.job_commits().into_merges


async def test_the_servers_desk_cannot_write_to_github(night):
    desks = []

    def open_desk(**options):
        desks.append(night.world.desk(**options))
        return desks[-1]

    ref = night.world.file({TEST: STEP})
    async with agent_of(open_desk) as agent:
        await agent("queue")

    with pytest.raises(PerftriageError, match="read-only"):
        Writer(desks[0].github_session(writable=True)).comment(ref, "Hello")
    assert night.world.github.issue(ref).comments == ()


async def test_a_wrong_suspect_gets_weight_in_the_search_and_changes_nothing_else(agent, night):
    desk, wrong = night.world.desk(), night.commits[SECOND]
    await agent("suspects", issue="1")
    before = fresh_assessment(desk, KEY)

    await agent("explain", issue="1", text="It must be the last one.", suspect=wrong[:7])

    after = fresh_assessment(desk, KEY)
    assert replace(after, explanations=()) == before
    assert propose(desk, after) == propose(desk, before)

    work(desk, str((await agent("bisect", issue="1"))["job"]))

    scores = JobRecord(desk.journal, 1).job_commits().scores
    assert scores.pop(wrong) > max(scores.values())
    (shown,) = (await agent("report", issue="1"))["explanations"]
    culprit = night.commits[FIRST][:7]
    assert shown["caution"] == f"It names {wrong[:7]}, but the measured culprit is {culprit}."


async def test_explanations_are_bounded_and_a_later_one_replaces_an_earlier(agent, night):
    first, second = night.commits[FIRST], night.commits[SECOND]
    for text in (" \u200b\n", "x" * 2001):
        assert "1 to 2,000 characters" in await agent.refused("explain", issue="1", text=text)

    unnamed = await agent("explain", issue="1", text="Some\U000e0041thing\x1b rounds.")
    await agent("explain", issue="1", text="Once.", suspect=first)
    await agent("explain", issue="1", text="Twice.", suspect=first)
    await agent("explain", issue="1", text=f"Not deadbeef, but {second[:9]}.")

    assert unnamed == {
        "text": {"quoted": "Something␛ rounds."},
        "suspect": None,
        "caution": "It names no commit.",
    }
    kept = fresh_assessment(night.world.desk(), KEY).explanations
    assert [(one.suspect, one.text[:5]) for one in kept] == [(second, "Not d"), (first, "Twice")]


@pytest.mark.parametrize("ref", ["pull/7/head", "remotes/origin/pr/7", "perftriage/compared/a"])
async def test_a_strangers_commit_is_built_neither_as_a_fix_nor_as_a_range(agent, night, ref):
    theirs = commit_speed(night.lab, 7, night.commits[-1])
    git(night.lab.clone, "update-ref", f"refs/{ref}", theirs)
    report = night.world.report({"Mail.Send": STEP})
    report = replace(report, body=report.body.replace(night.commits[SECOND], theirs))
    (filed,) = night.world.github.add_issues(REPO, [replace(report, author="demo-stranger")])

    assert "A person can" in await agent.refused("check_fix", issue="1", commit=theirs)
    for tool in ("verify", "bisect", "profile"):
        assert "from a fork" in await agent.refused(tool, issue=str(filed.number))
    desk = night.world.desk()
    assert not list_jobs(desk)
    by_a_person = partial(prepare_issue, desk, fresh_assessment(desk, str(filed)), JobKind.BISECT)
    with pytest.raises(InputError, match="from a fork"):
        by_a_person()
    git(night.lab.clone, "branch", "trusted", theirs)
    assert by_a_person().request.range.compare == theirs


async def test_no_answer_names_the_triager_who_decided(agent, night):
    desk = night.world.desk()
    desk.user = "unix-login"
    for word, at in ((fetch_and_confirm, FIRST), (fetch_and_rule_out, SECOND)):
        word(desk, fresh_assessment(desk, KEY), night.commits[at])

    await agent("suspects", issue="1"), await agent("report", issue="1")

    assert "ruled out by" in agent.heard and desk.user not in agent.heard
