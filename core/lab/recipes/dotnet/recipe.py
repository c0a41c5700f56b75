"""Runs one of dotnet/performance's microbenchmarks on a commit of dotnet/runtime."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from perftriage.core.errors import LabError
from perftriage.core.lab.protocols import (
    SHARED_FOLDER,
    Command,
    Observer,
    Output,
    Platform,
    UnmeasurableError,
    Workspace,
)
from perftriage.core.lab.recipes.commands import read_bdn_sample
from perftriage.core.lab.recipes.dotnet import core_root, support
from perftriage.core.lab.recipes.dotnet.build_cache import BuildCache
from perftriage.core.lab.systems import filed_platform, fits
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Request
from perftriage.core.settings.lab import DotnetSettings
from perftriage.core.units import NANOSECONDS, Quantity

_CACHED = "cached builds"
_ARCHIVE = "Core_Root.tar.gz"
_REPORTS = "bdn/results/*-report-full*.json"
# A filter has no escapes. What it, or an argument parser on the way, would read becomes a `?`.
_UNSAFE_IN_FILTER = re.compile(r"""^[-@]|["'`\\*\x00-\x1f]""")
_PERF_MAP = {
    "DOTNET_PerfMapEnabled": "1",
    "DOTNET_JitFramed": "1",
    "DOTNET_EnableWriteXorExecute": "0",
    "DOTNET_PerfMapShowOptimizationTiers": "1",
}


class DotnetRecipe:
    needs_checkout = False
    profiling_env = _PERF_MAP

    def __init__(
        self, settings: DotnetSettings, request: Request, cache: BuildCache | None
    ) -> None:
        self._settings = settings
        self._request = request
        self._cache = cache
        self._platform = Platform("", "")

    @property
    def key(self) -> str:
        return f"dotnet\0{self._settings.build_cache}\0{self._settings.runtime}"

    def describe(self) -> list[tuple[str, str]]:
        if reason := support.why_unsupported_config(self._request.config):
            return [("Run", reason)]
        sources = ["the build cache"] * bool(self._cache)
        sources += ["benchmarks_local.py"] * bool(self._settings.runtime)
        run = f"benchmarks_ci.py -f {self._settings.framework} --filter {self._filter}"
        return [("Build", ", or else ".join(sources)), ("Run", run)]

    def why_unsupported(self, platform: Platform) -> str:
        """A job asks this first, so it also tells the recipe whose builds to look for."""
        self._platform = platform
        request = self._request
        if reason := support.why_unsupported_config(request.config):
            return reason
        if request.filed_unit not in (None, NANOSECONDS):
            return (
                f"The .NET recipe measures time, and this test was filed in {request.filed_unit}. "
                "Set [lab] run to measure it with your own commands."
            )
        if not fits(request.config, platform.os, platform.arch):
            filed = filed_platform(request.config)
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
            workspace.run(self._step("compile", commit)).require_success("the build")
        else:
            raise UnmeasurableError("the build cache has no build of it")

    def command(self, commit: str) -> Command:
        return self._step("measure", commit, _REPORTS)

    def read(self, output: Output) -> Quantity:
        # benchmarks_ci.py exits with 1 when anything failed, even if this benchmark did not.
        if not (output.status == 1 and output.files):
            output.require_success("benchmarks_ci.py")
        return read_bdn_sample(output, self._request.test)

    @property
    def _filter(self) -> str:
        return _UNSAFE_IN_FILTER.sub("?", self._request.test)

    def _send_cached(self, commit: str, workspace: Workspace, observer: Observer) -> bool:
        if self._cache is None:
            return False
        platform = workspace.platform
        try:
            with tempfile.TemporaryFile() as archive, tempfile.NamedTemporaryFile() as assembled:
                if not self._cache.download(commit, platform, archive, observer):
                    return False
                observer.doing(f"Assembling the Core_Root of {short_sha(commit)}")
                core_root.assemble(archive, platform.arch, assembled, observer.check)
                workspace.put(Path(assembled.name), _ARCHIVE)
        except OSError as error:
            raise LabError(
                f"Cannot keep a download in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, or set TMPDIR."
            ) from error
        return True

    def _step(self, name: str, commit: str, results: str = "") -> Command:
        settings, request = self._settings, self._request
        search = (settings.benchmarks, settings.benchmarks_ref, str(request.range), request.test)
        variables = {
            "COMMIT": commit,
            "SHARED": f"{SHARED_FOLDER}/dotnet",
            "ARCHIVE": _ARCHIVE,
            "RUNTIME": settings.runtime,
            "BENCHMARKS": settings.benchmarks,
            "BENCHMARKS_REF": settings.benchmarks_ref,
            "PIN": hashlib.sha256(ascii(search).encode()).hexdigest()[:16],
            "FRAMEWORK": settings.framework,
            "FILTER": self._filter,
        }
        steps = Path(__file__).with_name("steps.sh").read_text(encoding="utf-8")
        # MSBuild takes every variable for a property, so a bare name could change the build.
        prefixed = {f"PERFTRIAGE_{key}": value for key, value in variables.items()}
        return Command(f"{steps}\n{name}", prefixed, results)
