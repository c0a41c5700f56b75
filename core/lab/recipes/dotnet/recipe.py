"""Runs one of dotnet/performance's microbenchmarks on a commit of dotnet/runtime."""

import csv
import hashlib
import io
import json
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import MINUTE, Clock
from perftriage.core.errors import LabError
from perftriage.core.lab.protocols import (
    PROGRESS_MARK,
    SHARED_FOLDER,
    Command,
    DiskFullError,
    Launch,
    Observer,
    Output,
    Platform,
    UnmeasurableError,
    Workspace,
    read_run,
    says_disk_is_full,
)
from perftriage.core.lab.recipes.dotnet import core_root, launch, support
from perftriage.core.lab.recipes.dotnet.build_cache import BuildCache
from perftriage.core.lab.systems import fits
from perftriage.core.model.evidence import FRAMEWORK_NOTE
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import JobKind, Request, Run
from perftriage.core.model.reading import Reading
from perftriage.core.settings.lab import LabSettings
from perftriage.core.units import BYTES, NANOSECONDS, Quantity

_CACHED = "cached builds"
_NOTES = "dotnet"
_ARCHIVE = "Core_Root.tar.gz"
# A filter has no escapes. What it, or an argument parser on the way, would read becomes a `?`.
_UNSAFE_IN_FILTER = re.compile(r"""^[-@]|["'`\\*\x00-\x1f]""")
_LONG_NAME = 1024  # from here on BenchmarkDotNet tells a program only a hash of its test's name
_SLACK = 2  # times `other_seconds`, for a test that has fitted once, so that noise drops none
# How each archive's runtime is compiled. Nothing cleans a clone, so each has its own.
_COMPILING = {
    "coreclr": {"RUN_TYPE": "CoreRun", "CLONES": "repos", "RUNNER": "Core_Root/corerun"},
    "mono": {
        "RUN_TYPE": "MonoJIT",
        "CLONES": "mono-repos",
        "RUNNER": "dotnet_mono/shared/Microsoft.NETCore.App/*/corerun",
    },
}


class _JobNotes(Struct, frozen=True):
    """What a job's first samples settled, so that the rest are made alike."""

    settings: str  # a digest of those that bear on a sample
    pin: launch.Pin
    fitted: frozenset[str] = frozenset()  # the other tests that have given a sample in time
    dropped: frozenset[str] = frozenset()  # those that failed, or took too long


class _RunPlan(Struct, frozen=True):
    commits: tuple[str, ...]  # the round's, whose runtimes must all run the benchmarks
    pin: launch.Pin | None = None
    others: Sequence[str] = ()  # the tests to build beside the job's own
    deadlines: Sequence[tuple[str, float]] = ()  # those to run, by seconds after its own has ended


class DotnetRecipe:
    needs_checkout = False

    def __init__(
        self,
        lab: LabSettings,
        request: Request,
        others: Sequence[str],
        transport: httpx.BaseTransport | None,
        clock: Clock,
    ) -> None:
        self._settings = settings = lab.dotnet
        self._request = request
        # The time of a test whose allocations are measured needs no process of its own.
        others = [name for name in others if len(name) < _LONG_NAME and name != request.test]
        self._others = others[: settings.other_tests]
        self._run_seconds = lab.run_timeout_minutes * MINUTE
        self._build_seconds = lab.build_timeout_minutes * MINUTE
        # Without an entry, the job ends as unsupported before anything else is asked.
        self._name, self._entry = (
            support.find_configuration(settings, request.config) or support.PLAIN
        )
        url = settings.build_cache
        self._cache = BuildCache(url, transport, clock, self._entry.archive) if url else None
        self._platform = Platform("", "")

    @property
    def key(self) -> str:
        sources = (self._settings.build_cache, self._settings.runtime)
        return "\0".join(("dotnet", *sources, self._name, self._entry.archive))

    def describe(self) -> list[tuple[str, str]]:
        if reason := support.why_unsupported_config(self._settings, self._request.config):
            return [("Run", reason)]
        sources = ["the build cache"] * bool(self._cache)
        sources += ["benchmarks_local.py"] * bool(self._settings.runtime)
        framework = f" -f {self._settings.framework}" if self._settings.framework else ""
        run = f"benchmarks_ci.py{framework} --filter {_filter(self._request.test)}"
        return [("Build", f"{self._name} from {', or else '.join(sources)}"), ("Run", run)]

    def why_unsupported(self, platform: Platform) -> str:
        """A job asks this first, so it also tells the recipe whose builds to look for."""
        self._platform = platform
        request = self._request
        if reason := support.why_unsupported_config(self._settings, request.config):
            return reason
        if not support.measures(request.counter, request.filed_unit):
            return (
                "The .NET recipe measures time and allocated bytes, and this test was filed in "
                f"{request.filed_unit or request.counter}. "
                "Set [lab] run to measure it with your own commands."
            )
        if request.kind is JobKind.DISASM and self._entry.archive == "mono":
            return "Only CoreCLR's JIT lists its code, and this test ran on Mono."
        if not fits(request.config, platform.os, platform.arch):
            filed = request.config.platform
            return (
                f"The test ran on {filed}, and {request.host} is {platform.os}/{platform.arch}. "
                f"Choose a {filed} host."
            )
        if platform.os not in support.SYSTEMS:
            return f"The .NET recipe cannot run on {platform.os}. Choose a Linux or macOS host."
        return ""

    def prebuilt(self, commits: Sequence[str], observer: Observer) -> Collection[str]:
        if self._cache is None:
            return ()
        cached = observer.recall(_CACHED, list[str])
        if cached is None:
            cached = self._cache.having(commits, self._platform, observer)
            observer.remember(_CACHED, cached)
            observer.log(f"The build cache has {len(cached)} of {len(commits)} commits.")
        return cached

    def build(self, commit: str, workspace: Workspace, observer: Observer) -> None:
        if self._send_cached(commit, workspace, observer):
            workspace.run(self._step("unpack", commit)).require_success("unpacking its build")
        elif self._settings.runtime:
            observer.log(
                f"{short_sha(commit)} is not in the build cache, so it is built from source."
            )
            compiling = self._step("compile", commit, **_COMPILING[self._entry.archive])
            workspace.run(compiling).require_success("the build")
        else:
            raise UnmeasurableError("the build cache has no build of it")

    def command(
        self, commit: str, variables: Mapping[str, str] = {}, *, bad_env: bool = False
    ) -> Command:
        variables = {**variables, **self._request.variables(bad_env)}
        return self._run_step(commit, variables, _RunPlan((commit,)))

    def launches(self, places: Sequence[Run], observer: Observer) -> Iterator[Launch]:
        commits = tuple(dict.fromkeys(place.commit for place in places))
        # Only a comparison says anything of another test.
        is_comparison = len({place.side for place in places}) == 2
        limit = self._settings.other_seconds
        for place in places:
            notes = self._notes(observer)
            others = [name for name in self._others if not notes or name not in notes.dropped]
            deadlines = [
                (name, limit * _SLACK if notes and name in notes.fitted else limit)
                for name in others
                if is_comparison and not place.warm_up
            ]
            plan = _RunPlan(commits, notes.pin if notes else None, others, deadlines)
            command = self._run_step(place.commit, self._request.variables(place.bad_env), plan)
            yield Launch(place, command, self._build_seconds + limit * _SLACK)

    def read_launch(self, place: Run, output: Output, observer: Observer) -> Run:
        run = read_run(self, output, place)
        if run.problem:
            own = launch.read_processes(output, self._request.test)[0]
            return replace(run, timed_out=own.status is None)
        notes = self._notes(observer)
        if notes is None:
            pin = launch.read_pin(output)
            notes = _JobNotes(self._sampling_settings, pin)
            observer.remember(FRAMEWORK_NOTE, pin.framework)
            observer.log(
                f"Pinned: {pin.framework}, SDK {pin.sdk}, benchmarks {short_sha(pin.benchmarks)}."
            )
        others = run.readings[1:]
        dropped = {each.test for each in others if each.value is None}
        for name in sorted(dropped - notes.dropped):
            observer.log(f"Left out from now on, as it failed or took too long: {name}")
        fitted = notes.fitted | {each.test for each in others} - dropped
        observer.remember(_NOTES, replace(notes, fitted=fitted, dropped=notes.dropped | dropped))
        return run

    def read(self, output: Output) -> Quantity:
        own = launch.read_processes(output, self._request.test)[0]
        nanoseconds = launch.sample_of(own, self._run_seconds)
        if not support.is_allocation(self._request.counter, self._request.filed_unit):
            return Quantity(nanoseconds, NANOSECONDS)
        allocation = launch.measured(own).allocation
        if allocation is None or allocation.bytes is None:
            raise UnmeasurableError("the benchmark reported no allocations", final=True)
        return Quantity(allocation.bytes, BYTES)

    def readings(self, output: Output) -> tuple[Reading, ...]:
        return tuple(map(launch.measured, launch.read_processes(output, self._request.test)))

    @property
    def _sampling_settings(self) -> str:
        own = self._settings
        return _digest(own.benchmarks, own.benchmarks_ref, own.framework, own.sdk, self._entry)

    def _notes(self, observer: Observer) -> _JobNotes | None:
        notes = observer.recall(_NOTES, _JobNotes)
        if notes and notes.settings != self._sampling_settings:
            raise LabError(
                "[lab.dotnet] has changed since this job's first samples, so new ones would not "
                "compare with them. Change it back and resume, or start a new job."
            )
        return notes

    def _run_step(self, commit: str, variables: Mapping[str, str], plan: _RunPlan) -> Command:
        settings, entry, test = self._settings, self._entry, self._request.test
        for_programs = {
            "test": test,
            "others": plan.others,
            "arguments": entry.arguments,
            "commits": [self._request.range.baseline, *plan.commits],
            "sdk_major": [int(major) for major in re.findall(r"^\d+", settings.sdk)],
            # Set for the whole script, these would reach the build tools too.
            "variables": {**entry.variables, **variables},
            "seconds": self._run_seconds,
            "deadlines": plan.deadlines,
            "mark": PROGRESS_MARK,
        }
        more = {
            "SETUP": _digest(entry.build_variables),
            "SDK": settings.sdk,
            "FRAMEWORK": settings.framework,
            "FILTER": _filter(test),
            "FILTERS": "\n".join(map(_filter, (test, *plan.others))),
            "BDN_ARGUMENTS": _as_csv([*entry.arguments, "--keepFiles"]),
            "PROGRAMS": Path(__file__).with_name("programs.py").read_text(encoding="utf-8"),
            "PLAN": json.dumps(for_programs),
            "MARK": PROGRESS_MARK,
        }
        if pin := plan.pin:
            framework = pin.framework or settings.framework
            more |= {"PINNED_BENCHMARKS": pin.benchmarks, "SDK": pin.sdk, "FRAMEWORK": framework}
        step = self._step("run", commit, **more)
        return Command(step.script, {**entry.build_variables, **step.env}, launch.RESULTS)

    def _send_cached(self, commit: str, workspace: Workspace, observer: Observer) -> bool:
        if self._cache is None:
            return False
        platform = workspace.platform
        try:
            with tempfile.TemporaryFile() as archive, tempfile.NamedTemporaryFile() as assembled:
                if not self._cache.download(commit, platform, archive, observer):
                    return False
                observer.doing(f"Assembling the Core_Root of {short_sha(commit)}")
                core_root.assemble(
                    archive, self._entry.archive, platform.arch, assembled, observer.check
                )
                workspace.put(Path(assembled.name), _ARCHIVE)
        except OSError as error:
            folder = tempfile.gettempdir()
            said = f"Cannot keep a download in {folder}: {error.strerror}."
            advice = "Free some space, or set TMPDIR."
            if says_disk_is_full(said):
                raise DiskFullError(f"{said} {advice}", own_folder=folder) from error
            raise LabError(f"{said} {advice}") from error
        return True

    def _step(self, name: str, commit: str, **more: str) -> Command:
        settings, request = self._settings, self._request
        search = (settings.benchmarks, settings.benchmarks_ref, str(request.range), request.test)
        variables = {
            "COMMIT": commit,
            "SHARED": f"{SHARED_FOLDER}/dotnet",
            "ARCHIVE": _ARCHIVE,
            "RUNTIME": settings.runtime,
            "BENCHMARKS": settings.benchmarks,
            "BENCHMARKS_REF": settings.benchmarks_ref,
            "SEARCH": _digest(ascii(search)),
            "PINNED_BENCHMARKS": "",
            **more,
        }
        steps = Path(__file__).with_name("steps.sh").read_text(encoding="utf-8")
        # MSBuild takes every variable for a property, so a bare name could change the build.
        prefixed = {f"PERFTRIAGE_{key}": value for key, value in variables.items()}
        return Command(f"{steps}\n{name}", prefixed)


def _filter(test: str) -> str:
    return _UNSAFE_IN_FILTER.sub("?", test)


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:12]


def _as_csv(words: Sequence[str]) -> str:
    """benchmarks_ci.py splits --bdn-arguments as one row of CSV, at spaces."""
    row = io.StringIO()
    csv.writer(row, delimiter=" ", lineterminator="").writerow(words)
    return row.getvalue()
