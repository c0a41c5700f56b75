"""Whole searches of real commit graphs, on a simulated host."""

import random

import pytest
from msgspec.structs import replace

from perftriage.core.desk.jobs.prepare import prepare_range
from perftriage.core.desk.jobs.searches import JobAncestry
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.search.results import completed
from perftriage.core.lab.search_job import run_search
from perftriage.core.model.job import Budget, Commands, JobKind, Outcome, Run
from perftriage.core.store.jobs import JobRecord, add_job
from tests.support.lab import git, own_commands

HANGS = 0


class SimulatedHost:
    min_round, warms_up = 1, False

    def __init__(self, observer, speeds, stop_after):
        self.observer, self.speeds, self.stop_after = observer, speeds, stop_after

    def built(self, recipe):
        return ()

    def measure(self, recipe, round_):
        for position, sha in round_.launches:
            if (count := len(self.observer.runs)) == self.stop_after:
                raise InterruptedError
            noise = random.Random(count).gauss(1, 0.005)
            run = Run(round_.number, position, sha, self.speeds[sha] * noise)
            if self.speeds[sha] == HANGS:
                run = replace(run, value=None, problem="hung", final=True, timed_out=True)
            self.observer.ran(run)


class Graph:
    """Commits as `name:speed:parents`, oldest first. A name's first letter is its author."""

    def __init__(self, lab, text):
        self.lab, stream, speeds = lab, "", {}
        for number, entry in enumerate(text.split(), 1):
            name, speed, parents = entry.split(":")
            speeds[name] = int(speed)
            stream += f"commit refs/tags/{name}\ncommitter {name[0]} <a@b.invalid> {number} +0000\n"
            stream += f"data <<END\n{name}\nEND\n"
            for at, parent in enumerate(filter(None, parents.split(","))):
                stream += f"{'merge' if at else 'from'} refs/tags/{parent}\n"
            stream += f"M 644 inline speed\ndata <<END\n{speed}\nEND\n\n"
        git(lab.folder, "init", "-q", lab.clone)
        git(lab.clone, "fast-import", "--quiet", text=stream)
        self.shas = dict(zip(speeds, git(lab.clone, "rev-parse", *speeds).split(), strict=True))
        self.speeds = {self.shas[name]: speed for name, speed in speeds.items()}

    def bisect(self, good, runs=400, into_merges=False, stop_after=None):
        desk, clone, bad = self.lab.desk(), str(self.lab.clone), list(self.shas)[-1]
        spec = prepare_range(JobKind.BISECT, clone, good, bad, Commands(), "local")
        job_commits = replace(spec.job_commits, into_merges=into_merges)
        number = add_job(desk.journal, spec.request, Budget(runs, 40, 60), job_commits, 0)
        self.desk, self.record = desk, JobRecord(desk.journal, number)
        return self.carry_on(stop_after)

    def carry_on(self, stop_after=None):
        desk, job = self.desk, job_of(self.desk, self.record.id)
        observer = JobObserver(job, self.record, self.lab.folder / "log", desk.clock)
        host = SimulatedHost(observer, self.speeds, stop_after)
        ancestry = JobAncestry(desk, job.request.clone)
        result = run_search(job.request, own_commands(Commands()), host, observer, ancestry)
        self.runs = [(run.round, run.commit) for run in observer.runs]
        return completed(result, job.request, self.record.job_commits(), observer.runs)

    def ends(self, span):
        names = {sha: name for name, sha in self.shas.items()}
        return span and (names[span.baseline], names[span.compare])


def blamed(result):
    return [culprit.title for culprit in result.culprits]


@pytest.mark.parametrize(
    ("history", "culprits"),
    [
        ("c0:100: g0:150:c0 c1:100:c0 c2:150:c1,g0 c3:150:c2", []),
        ("b:100: c0:100:b g0:150:c0 c1:100:c0 c2:150:c1,g0 c3:180:c2", ["c3"]),
        ("c0:150: g0:100:c0 c1:150:c0 c2:100:c1,g0 c3:130:c2", ["c3"]),
        ("c0:100: g0:100:c0 g1:130:g0 c1:100:c0 c2:130:c1,g1", ["g1"]),
        ("c0:150: f:100:c0 g0:100:f c1:195:c0 c2:195:c1 c3:130:c2,g0", ["c1"]),
        ("c0:150: g0:100:c0 c1:150:c0 c2:150:c1,g0", ["c2"]),
    ],
    ids=["none", "slow side", "fast side", "on the side", "before the merge", "lost in the merge"],
)
def test_a_good_commit_on_a_side_branch_is_the_one_that_is_measured(lab, history, culprits):
    assert blamed(Graph(lab, history).bisect("g0")) == culprits


def test_the_good_commits_merge_is_not_blamed_for_want_of_runs(lab):
    graph = Graph(lab, "c0:100: g0:100:c0 c1:130:c0 c2:130:c1 c3:130:c2,g0")
    result = graph.bisect("g0", runs=16)
    assert (result.outcome, result.out_of_budget) == (Outcome.NARROWED, True)
    assert (blamed(result), graph.ends(result.range)) == ([], ("g0", "c3"))


def test_a_good_commit_that_gave_way_to_the_merge_base_is_said_not_to_have_run(lab):
    result = Graph(lab, "c0:130: r0:100:c0 c1:130:c0").bisect("r0")
    assert result.outcome is Outcome.NOT_REPRODUCED and "itself was not run" in result.summary


def test_a_merge_keeps_the_part_that_its_branch_lacks(lab):
    graph = Graph(lab, "c0:100: c1:100:c0 s0:100:c0 s1:120:s0 c2:200:c1,s1")
    result = graph.bisect("c0", into_merges=True)
    assert blamed(result) == ["c2", "s1"] and result.summary.startswith("2 commits")
    assert [one.share for one in result.culprits] == pytest.approx([0.74, 0.26], abs=0.03)
    assert result.merge_to_enter is None


def test_a_merge_stays_blamed_when_its_branch_is_no_worse(lab):
    result = Graph(lab, "c0:100: c1:100:c0 s0:100:c0 c2:130:c1,s0").bisect("c0", into_merges=True)
    assert blamed(result) == ["c2"] and "only once it is merged" in result.summary


@pytest.mark.parametrize(
    ("branch", "culprit"),
    [("s0:100:c0 s1:130:s0,c1 s2:169:s1", "s2"), ("s0:130:c0 s1:169:s0,c1 s2:169:s1", "s0")],
)
def test_what_a_branch_took_from_the_trunk_is_not_blamed(lab, branch, culprit):
    graph = Graph(lab, f"c0:100: c1:130:c0 c2:100:c1 {branch} c3:130:c2,s2")
    result = graph.bisect("c0", into_merges=True)
    assert blamed(result) == [culprit] and result.culprits[0].merged_by == graph.shas["c3"]


def test_a_search_that_is_stopped_inside_branches_carries_on_as_if_it_had_not_been(lab):
    graph = Graph(lab, "c0:100: c1:130:c0 c2:100:c1 s0:130:c0 s1:169:s0,c1 s2:169:s1 c3:130:c2,s2")
    whole, runs = graph.bisect("c0", into_merges=True), graph.runs
    with pytest.raises(InterruptedError):
        graph.bisect("c0", into_merges=True, stop_after=1)
    for stop_after in range(4, len(runs), 3):
        with pytest.raises(InterruptedError):
            graph.carry_on(stop_after)
    assert (graph.carry_on(), graph.runs) == (whole, runs)


@pytest.mark.parametrize(("other", "author"), [("b0", ""), ("a2", "a")])
def test_a_merge_of_several_authors_branches_has_no_author(lab, other, author):
    graph = Graph(lab, f"c0:100: a0:100:c0 a1:100:a0 {other}:130:c0 c1:130:c0,a1,{other}")
    assert [one.author for one in graph.bisect("c0").culprits] == [author]


def line(*speeds):
    return " ".join(f"c{at}:{speed}:{f'c{at - 1}' * bool(at)}" for at, speed in enumerate(speeds))


def test_timeouts_that_were_undone_are_passed_over(lab):
    graph = Graph(lab, line(*[100] * 3, *[HANGS] * 7, 100, 100, *[HANGS] * 3))
    result = graph.bisect("c0")
    assert graph.ends(result.timeouts) == graph.ends(result.range) == ("c11", "c12")
    assert [step.title for step in result.undone] == ["c3"]


def test_a_range_whose_step_was_reverted_is_not_named_when_the_budget_runs_out(lab):
    graph = Graph(lab, line(*[100] * 5, *[150] * 15, *[100] * 5, *[150] * 7))
    result = graph.bisect("c0", runs=20)
    assert (result.outcome, result.out_of_budget) == (Outcome.INCONCLUSIVE, True)
