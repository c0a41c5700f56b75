"""Profiles: recording them in a job's process, and reading and exporting them afterwards."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from perftriage.core.commits.clone import Clone
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import InputError
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.profiling.changed_functions import with_all_context
from perftriage.core.lab.profiling.recorder import kept_pairs
from perftriage.core.lab.profiling.recording import collapsed_stacks
from perftriage.core.lab.profiling.symbols import brief_name, function_name
from perftriage.core.lab.protocols import Host, Recipe
from perftriage.core.model.commit import FileDiff
from perftriage.core.model.job import Budget, Job, JobSpec, Result
from perftriage.core.model.profile import FEWEST_RUNS, PROFILE_NOTE, Function, Profile
from perftriage.core.store.jobs import JobRecord

_MOST_COMMITS_MARKED = 50
_MOST_FILES_READ = 300
_MOST_CALLERS = 6


class CallPath(NamedTuple):
    """Times are ns in one recording, with the function's callees."""

    callers: tuple[str, ...]  # the outermost first
    good: float
    bad: float


def check_profile(spec: JobSpec, budget: Budget, host: Host) -> None:
    if budget.runs < FEWEST_RUNS:
        raise InputError(f"A profile needs {FEWEST_RUNS} runs to know its noise. Raise --max-runs.")


def profile_task(
    desk: Desk, job: Job, recipe: Recipe, host: ShellHost, observer: JobObserver
) -> Callable[[], Result]:
    from perftriage.core.lab.profiling.profiler import Profiler

    return Profiler(job.request, recipe, host, observer, lambda: fetch_diffs(desk, job)).run


def profile_of(desk: Desk, job: Job) -> Profile | None:
    """The job's profile, or None until the job has its answer."""
    return JobRecord(desk.journal, job.id).recall(PROFILE_NOTE, Profile) if job.answer else None


def find_function(profile: Profile, name: str) -> Function:
    """Finds a function by any name that the table shows, or else by a part of one."""

    def names(function: Function) -> tuple[str, ...]:
        brief, signature = brief_name(function.name), "".join(function.name.partition("(")[1:])
        return function.name, brief, brief + signature, f"{function.name} in {function.module}"

    exact = [function for function in profile.functions if name in names(function)]
    found = exact or [f for f in profile.functions if any(name in each for each in names(f))]
    if not found:
        raise InputError(f"The profile has no function {name!r}. Choose one from its table.")
    return found[0]


def callers_of(desk: Desk, job: Job, function: Function) -> list[CallPath]:
    """The ways into a function, the one that gained most time first. Recursion is one call."""
    pairs = kept_pairs(JobRecord(desk.journal, job.id))
    times: defaultdict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    name = function.name.replace(";", ":")
    for side, recording in ((side, one) for pair in pairs for side, one in enumerate(pair)):
        for line in collapsed_stacks([recording]).splitlines():
            stack, _, samples = line.rpartition(" ")
            if name in (frames := list(map(function_name, stack.split(";")[1:]))):
                callers = tuple(frames[: frames.index(name)][-_MOST_CALLERS:])
                times[callers][side] += int(samples) * recording.period / len(pairs)
    paths = (CallPath(callers, *both) for callers, both in times.items())
    return sorted(paths, key=lambda path: path.good - path.bad)


def export_stacks(desk: Desk, job: Job, folder: Path) -> list[Path]:
    """A file of collapsed stacks for each commit, the good one first."""
    pairs = kept_pairs(JobRecord(desk.journal, job.id))
    if not pairs:
        raise InputError(f"Job {job.id} has no recordings. `perftriage profile` makes them.")
    paths = [folder / f"job-{job.id}-{side}.folded" for side in ("good", "bad")]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, recordings in zip(paths, zip(*pairs, strict=True), strict=True):
            path.write_text(collapsed_stacks(recordings), encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Export job {job.id} to another folder."
        ) from error
    return paths


def fetch_diffs(desk: Desk, job: Job) -> list[FileDiff]:
    """What the commits between the job's ends change. A clone adds each file's earlier lines."""
    request, (good, *later) = job.request, JobRecord(desk.journal, job.id).job_commits().commits
    if len(later) > _MOST_COMMITS_MARKED:
        raise InputError(f"The range has over {_MOST_COMMITS_MARKED} commits. Bisect it first.")
    if request.clone:
        repo = desk.settings.github.code_repo if request.issue else ""
        repository = CommitSource(desk, repo, Clone(Path(request.clone)))
    else:
        repository = CommitSource.of_code(desk)
    commits = [repository.commit(commit.sha) for commit in later if commit.sha != good.sha]
    diffs = [(commit.sha, diff) for commit in commits for diff in repository.diff(commit)]

    def widened(sha: str, diff: FileDiff) -> FileDiff:
        text = repository.read(diff.change.path, sha, ask=False) if diff.patch else None
        return diff if text is None else with_all_context(diff, text)

    return [widened(*one) if at < _MOST_FILES_READ else one[1] for at, one in enumerate(diffs)]
