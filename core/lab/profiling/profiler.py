"""A profile job at work: warm up, record the commits by turns, compare, and annotate."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from perftriage.core.errors import LabError, PerftriageError
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.profiling import symbols
from perftriage.core.lab.profiling.caveats import GET_PY_SPY, is_mostly_python
from perftriage.core.lab.profiling.changed_functions import mark_touched
from perftriage.core.lab.profiling.compare import compare
from perftriage.core.lab.profiling.conclusion import conclude
from perftriage.core.lab.profiling.perf import (
    NotLinuxError,
    PerfRecorder,
    check_perf,
    sampling_rate,
)
from perftriage.core.lab.profiling.py_spy import PySpyRecorder, find_py_spy
from perftriage.core.lab.profiling.recorder import Recorder, keep_pair, kept_pairs
from perftriage.core.lab.profiling.recording import Pair, Recording
from perftriage.core.lab.protocols import (
    DisconnectedError,
    Output,
    Recipe,
    UnmeasurableError,
    Workspace,
    read_run,
)
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.model.commit import FileDiff
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Outcome, Request, Result, Run
from perftriage.core.model.profile import (
    FEWEST_RUNS,
    PROFILE_NOTE,
    WARM_UP_RUNS,
    Function,
    Instruction,
    Profile,
    ProfilerName,
)
from perftriage.core.text import counted
from perftriage.core.units import Quantity

_SIDES = _GOOD, _BAD = "good", "bad"
_RATE = "sampling rate"
_PROFILER = "profiler"
_WARM_UP_RATE = 499
_ATTEMPTS = 3
_MOST_ANNOTATED = 10
_HOT_SHARE = 0.02


class Profiler:
    def __init__(
        self,
        request: Request,
        recipe: Recipe,
        host: ShellHost,
        observer: JobObserver,
        read_diffs: Callable[[], Sequence[FileDiff]],
    ) -> None:
        self._request = request
        self._recipe = recipe
        self._host = host
        self._observer = observer
        self._read_diffs = read_diffs
        self._commits = {_GOOD: request.range.baseline, _BAD: request.range.compare}
        self._recorders: dict[str, Recorder] = {}
        usual = RECIPES[request.recipe].profiler if request.recipe in RECIPES else None
        self._profiler = observer.recall(_PROFILER, ProfilerName) or request.profiler or usual
        self._py_spy = ""
        self._counts = False

    def run(self) -> Result:
        self._observer.doing("Checking the profiler")
        try:
            self._check_profilers()
        except NotLinuxError as error:
            return Result(Outcome.UNSUPPORTED, str(error))
        commits = list(dict.fromkeys(self._commits.values()))
        with self._host.reserve(self._recipe, commits) as workspaces:
            for side, commit in self._commits.items():
                if commit not in workspaces:
                    raise self._unprofiled(side, self._observer.why_unbuilt(commit))
            try:
                pairs = self._record_pairs(self._warm_up(workspaces))
                profile = compare(pairs, higher_is_better=self._request.higher_is_better)
                profile = replace(profile, profiler=self._profiler or ProfilerName.PERF)
                profile = self._annotated(profile, pairs[-1])
            finally:
                with suppress(LabError):  # a lost host must not hide why the job stopped
                    self._set_recorders({})
        profile = self._marked(profile)
        self._observer.remember(PROFILE_NOTE, profile)
        return conclude(profile, same_commit=len(commits) == 1 and not self._request.bad_env)

    def _check_profilers(self) -> None:
        """Raises LabError if none can record. A Python command can do without perf."""
        shell = self._host.shell
        may_be_python = not self._request.recipe or self._profiler is ProfilerName.PY_SPY
        self._py_spy = find_py_spy(shell) if may_be_python else ""
        if self._profiler is ProfilerName.PY_SPY:
            if not self._py_spy:
                raise LabError(f"py-spy is missing on {shell.connection.name}. {GET_PY_SPY}")
            return
        try:
            self._counts = check_perf(shell)
        except LabError as error:
            is_python = self._profiler is None and "python" in self._request.commands.run
            if not is_python or isinstance(error, DisconnectedError):
                raise
            if not self._py_spy:
                raise type(error)(f"{error} Python needs no perf. {GET_PY_SPY}") from error
            self._profiler = ProfilerName.PY_SPY

    def _set_recorders(self, workspaces: Mapping[str, Workspace]) -> None:
        """Tidies up after the present recorders, and makes new ones for these workspaces."""
        for recorder in self._recorders.values():
            recorder.tidy()
        shell = self._host.shell
        self._recorders = {
            side: PySpyRecorder(shell, workspaces[commit], side, self._py_spy)
            if self._profiler is ProfilerName.PY_SPY
            else PerfRecorder(shell, workspaces[commit], side, self._counts)
            for side, commit in self._commits.items()
            if commit in workspaces
        }

    def _warm_up(self, workspaces: Mapping[str, Workspace]) -> int:
        """Fills the machine's caches, and shows which profiler fits and how often to sample."""
        observer = self._observer
        observer.expect(2 * self._pairs_left() + WARM_UP_RUNS, 0)
        self._set_recorders(workspaces)
        rates, is_python = [], False
        for side in _SIDES:
            seconds = self._run_once(side, "Warming up", _WARM_UP_RATE).seconds
            recording = self._recorders[side].read()
            kept = recording.samples * recording.period / 1e9 if recording.is_excerpt else seconds
            rates.append(sampling_rate(seconds, kept))
            is_python |= is_mostly_python(recording)
        rate = observer.recall(_RATE, int)
        if rate is None and self._profiler is None and is_python and self._py_spy:
            observer.note("The time is in Python's interpreter, so py-spy takes over.")
            self._profiler = ProfilerName.PY_SPY
            self._set_recorders(workspaces)
        rate = rate or max(rates)
        observer.remember(_PROFILER, self._profiler or ProfilerName.PERF)
        observer.remember(_RATE, rate)
        return rate

    def _record_pairs(self, rate: int) -> list[Pair]:
        """At least one, since a resumed job has no recording left on the host to annotate."""
        record = self._observer.record
        pairs = kept_pairs(record)
        while True:
            self._observer.expect(2 * max(self._pairs_left(len(pairs)), 1), 0)
            # Thue and Morse's order: neither a drift nor a rhythm favours one commit.
            order = _SIDES[::-1] if len(pairs).bit_count() % 2 else _SIDES
            pair = Pair(**{side: self._record(side, len(pairs), rate) for side in order})
            keep_pair(record, len(pairs), pair)
            pairs.append(pair)
            if not self._pairs_left(len(pairs)):
                break
        if not all(any(one.samples for one in side) for side in zip(*pairs, strict=True)):
            raise LabError("The profiler took no samples. Make the benchmark compute for longer.")
        return pairs

    def _pairs_left(self, done: int = 0) -> int:
        budget = self._observer.record.budget()
        runs = FEWEST_RUNS if self._observer.seconds_spent >= budget.seconds else budget.runs
        return max((runs - WARM_UP_RUNS) // 2 - done, 0)

    def _record(self, side: str, number: int, rate: int) -> Recording:
        output = self._run_once(side, f"Round {number + 1}: recording", rate)
        recording = self._with_sample(self._recorders[side].read(), output)
        said = f", and it measured {recording.sample}" if recording.sample else ""
        self._observer.note(f"{self._name(side)}: {counted(recording.samples, 'sample')}{said}")
        return recording

    def _run_once(self, side: str, activity: str, rate: int) -> Output:
        recorder, problem = self._recorders[side], ""
        variables = {"PERFTRIAGE_PROFILING": "1", **recorder.variables}
        command = self._recipe.command(self._commits[side], variables, bad_env=side == _BAD)
        for _ in range(_ATTEMPTS):
            self._observer.doing(f"{activity} {self._name(side)}")
            output = recorder.run(command, rate)
            number = len(self._observer.runs)
            self._observer.count(Run(0, number, self._commits[side], seconds=output.seconds))
            try:
                if output.status != 0:
                    # The recipe knows which failures still give a result.
                    self._recipe.read(output)
                return output
            except UnmeasurableError as error:
                problem = str(error)
                self._observer.note(f"{self._name(side)}: {problem}")
                if error.final:
                    break
        raise self._unprofiled(side, problem)

    def _with_sample(self, recording: Recording, output: Output) -> Recording:
        """A profile can do without one. The wall clock would include the profiler's own start."""
        if self._request.commands.wall_clock:
            return recording
        run = read_run(self._recipe, output, Run(0, 0, ""))
        sample = None if run.value is None else Quantity(run.value, run.unit)
        return replace(recording, sample=sample, allocation=run.allocation)

    def _annotated(self, profile: Profile, latest: Pair) -> Profile:
        self._observer.doing("Annotating the hot functions")
        hot = [f for f in profile.functions if not _why_no_code(f, profile)][:_MOST_ANNOTATED]

        def with_code(function: Function) -> Function:
            if function not in hot:
                why = _why_no_code(function, profile) or "Only the first hot functions have theirs."
                return replace(function, why_no_code=why)
            good = self._code(_GOOD, function, latest.good)
            bad = self._code(_BAD, function, latest.bad)
            why = "" if good or bad else _why_annotation_failed(function, latest)
            return replace(function, good_code=good, bad_code=bad, why_no_code=why)

        return replace(profile, functions=tuple(map(with_code, profile.functions)))

    def _code(self, side: str, function: Function, recording: Recording) -> tuple[Instruction, ...]:
        """Of the function's hottest clone, at the last of the JIT's tiers that was sampled."""
        own = [
            spent.symbol
            for spent in recording.spent
            if (symbols.function_name(spent.symbol), spent.module) == _identity(function)
        ]
        return self._recorders[side].annotate(max(own, key=symbols.tier_rank)) if own else ()

    def _marked(self, profile: Profile) -> Profile:
        self._observer.doing("Reading the diff")
        try:
            return replace(profile, functions=mark_touched(profile.functions, self._read_diffs()))
        except PerftriageError as error:
            return replace(profile, why_unmarked=str(error))

    def _name(self, side: str) -> str:
        return f"{side} {short_sha(self._commits[side])}"

    def _unprofiled(self, side: str, why: str) -> LabError:
        commit = short_sha(self._commits[side])
        return LabError(f"The {side} commit, {commit}, cannot be profiled: {why}. See the log.")


def _identity(function: Function) -> tuple[str, str]:
    return function.name, function.module


def _why_annotation_failed(function: Function, latest: Pair) -> str:
    sampled = {(symbols.function_name(s.symbol), s.module) for one in latest for s in one.spent}
    if _identity(function) not in sampled:
        return "The last recordings have no sample of it."
    if function.module == symbols.JIT:
        return "Its JIT must write a jitdump file that holds it, and the host needs objdump."
    return "Check that the host has objdump."


def _why_no_code(function: Function, profile: Profile) -> str:
    time = function.time
    if profile.profiler is ProfilerName.PY_SPY:
        return "py-spy records no machine code."
    if function.name == symbols.UNKNOWN:
        return "It has no symbol."
    if function.module == symbols.KERNEL:
        return "The kernel is not annotated."
    share = max(time.good.mean / profile.total.good.mean, time.bad.mean / profile.total.bad.mean)
    return "" if time.is_real or share >= _HOT_SHARE else "It is not hot enough."
