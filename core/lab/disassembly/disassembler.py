"""A disasm job at work: list the JIT's code in both commits, and compare it."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.disassembly.compare import compare_code, conclude, needs_times
from perftriage.core.lab.disassembly.listings import JitListing, listing_variables, read_listings
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.profiling.changed_functions import DiffPlaces
from perftriage.core.lab.profiling.symbols import JIT, owner_and_name
from perftriage.core.lab.protocols import Output, Recipe, UnmeasurableError, Workspace
from perftriage.core.model.commit import FileDiff
from perftriage.core.model.disassembly import DISASSEMBLY_NOTE, LISTING_RUNS, Disassembly, Pointer
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Outcome, Request, Result, Run
from perftriage.core.model.judgement import Effect

_ATTEMPTS = 3
_ROUND = -1  # before any of a search's
_TYPE_ARGUMENTS = re.compile(r"<.*>")


class Leads(Struct, frozen=True):
    """What is already known of the two commits."""

    diffs: Sequence[FileDiff] = ()
    profiled: Collection[str] = ()  # the functions that a profile found hot or changed
    effect: Effect | None = None  # a change that an earlier job confirmed


class Disassembler:
    def __init__(
        self,
        request: Request,
        recipe: Recipe,
        host: ShellHost,
        observer: JobObserver,
        find_leads: Callable[[], Leads],
        verify: Callable[[], Result],
    ) -> None:
        self._request = request
        self._recipe = recipe
        self._host = host
        self._observer = observer
        self._find_leads = find_leads
        self._verify = verify
        self._gives_samples = True

    def run(self) -> Result:
        observer = self._observer
        disassembly = observer.recall(DISASSEMBLY_NOTE, Disassembly) or self._disassemble()
        observer.remember(DISASSEMBLY_NOTE, disassembly)
        times = None
        is_identical = disassembly.compared and needs_times(disassembly)
        if is_identical and not disassembly.effect and self._gives_samples:
            observer.note("The instructions are the same, so the times are measured.")
            times = self._verify()
            if times.outcome is Outcome.CONFIRMED:
                disassembly = replace(disassembly, effect=times.effect)
                observer.remember(DISASSEMBLY_NOTE, disassembly)
        return conclude(disassembly, times)

    def _disassemble(self) -> Disassembly:
        commits = (self._request.range.baseline, self._request.range.compare)
        sides: tuple[list[list[JitListing]], ...] = ([], [])
        self._observer.expect(LISTING_RUNS, 0)
        with self._host.reserve(self._recipe, list(dict.fromkeys(commits))) as workspaces:
            for is_bad in (False, True) * (LISTING_RUNS // 2):
                commit = commits[is_bad]
                if commit not in workspaces:
                    raise _unlisted(commit, self._observer.why_unbuilt(commit))
                sides[is_bad].append(self._list(commit, workspaces[commit], is_bad))
                if is_bad and not any(map(any, sides)):
                    raise LabError(self._why_nothing())
        self._observer.doing("Reading the diff")
        leads = self._find_leads()
        disassembly = compare_code(sides[0], sides[1], _pointers(self._request, leads))
        return replace(disassembly, effect=leads.effect)

    def _list(self, commit: str, workspace: Workspace, is_bad: bool) -> list[JitListing]:
        """Tries again, since a runtime that exits while its JIT is printing can crash."""
        problem = ""
        for _ in range(_ATTEMPTS):
            output, text = self._run_once(commit, workspace, is_bad)
            try:
                self._recipe.read(output)
            except UnmeasurableError as error:
                if output.status != 0:
                    problem = str(error)
                    self._observer.note(f"{short_sha(commit)}: {problem}")
                    if error.final:
                        break
                    continue
                self._gives_samples = False
            return list(read_listings(text))
        raise _unlisted(commit, problem)

    def _run_once(self, commit: str, workspace: Workspace, is_bad: bool) -> tuple[Output, str]:
        observer, shell = self._observer, self._host.shell
        observer.doing(f"Listing the code of {short_sha(commit)}")
        path = f"{workspace.folder.rpartition('/')[0]}/listings"
        variables = listing_variables(path, self._request.methods)
        shell.ask(f": >{quote(path)}")
        try:
            output = workspace.run(self._recipe.command(commit, variables, bad_env=is_bad))
            observer.count(Run(_ROUND, len(observer.runs), commit, seconds=output.seconds))
            return output, shell.ask(f"cat {quote(path)}").decode(errors="replace")
        finally:
            with suppress(LabError):
                shell.ask(f"rm -f {quote(path)}")

    def _why_nothing(self) -> str:
        if patterns := self._request.methods:
            return (
                f"The JIT optimised no method that matches {' or '.join(patterns)}. It may be "
                "inlined or cold. Leave out --method to compare every optimised method."
            )
        return (
            "The JIT listed no optimised code. The command must run .NET 8 or later, not Mono or "
            "AOT, and for long enough to reach tier 1. `--env DOTNET_TieredCompilation=0` "
            "optimises at once, but without PGO."
        )


def _pointers(request: Request, leads: Leads) -> Callable[[str], tuple[Pointer, ...]]:
    places = DiffPlaces(leads.diffs)
    profiled = set(map(owner_and_name, leads.profiled))
    test = _TYPE_ARGUMENTS.sub("", request.test.partition("(")[0]).split(".")[-2:]

    def pointers_of(symbol: str) -> tuple[Pointer, ...]:
        name = owner_and_name(symbol)
        found = {
            Pointer.ASKED: bool(request.methods),
            Pointer.BENCHMARK: bool(request.test) and list(name[-len(test) :]) == test,
            Pointer.PROFILE: name in profiled,
            Pointer.DIFF: places.touches(symbol, JIT),
        }
        return tuple(pointer for pointer, holds in found.items() if holds)

    return pointers_of


def _unlisted(commit: str, why: str) -> LabError:
    return LabError(f"The code of {short_sha(commit)} cannot be listed: {why}. See the log.")
