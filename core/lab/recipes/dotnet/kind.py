"""Sets up, creates and checks the .NET recipe."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perftriage.core.clock import Clock
from perftriage.core.errors import LabError
from perftriage.core.lab.recipes.dotnet.support import measures, why_unsupported_config
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Request
from perftriage.core.model.profile import ProfilerName
from perftriage.core.settings.lab import LabSettings

if TYPE_CHECKING:
    from httpx import BaseTransport

    from perftriage.core.lab.protocols import Recipe

_GIT_SECONDS = 30


class DotnetKind:
    usual_seconds: tuple[float, float] | None = 15.0, 60.0
    needs_clone = False
    profiler: ProfilerName | None = None

    def measures(self, counter: str, unit: str | None) -> bool:
        return measures(counter, unit)

    def why_unsupported(self, lab: LabSettings, config: Config) -> str:
        return why_unsupported_config(lab.dotnet, config)

    def own_settings(self, lab: LabSettings) -> object:
        return lab.dotnet

    def chosen_tools(self, lab: LabSettings) -> tuple[str, ...]:
        own = lab.dotnet
        return own.framework, own.sdk, "" if own.benchmarks_ref == "main" else own.benchmarks_ref

    def why_not_set_up(self, lab: LabSettings) -> str:
        dotnet = lab.dotnet
        if dotnet.benchmarks and (dotnet.build_cache or dotnet.runtime):
            return ""
        return (
            "The .NET recipe is not set up. "
            "Set [lab.dotnet] benchmarks, and build_cache or runtime."
        )

    def create(
        self,
        lab: LabSettings,
        request: Request,
        others: Sequence[str],
        transport: "BaseTransport | None",
        clock: Clock,
    ) -> "Recipe":
        from perftriage.core.lab.recipes.dotnet.recipe import DotnetRecipe

        return DotnetRecipe(lab, request, others, transport, clock)

    def check(self, lab: LabSettings, transport: "BaseTransport | None", clock: Clock) -> str:
        from perftriage.core.lab.recipes.dotnet.build_cache import BuildCache

        if lab.dotnet.build_cache:
            BuildCache(lab.dotnet.build_cache, transport, clock).check()
        _check_repository("benchmarks", lab.dotnet.benchmarks, lab.dotnet.benchmarks_ref)
        if lab.dotnet.runtime:
            _check_repository("runtime", lab.dotnet.runtime, "HEAD")
        framework = lab.dotnet.framework or "each range's own framework"
        return f"{lab.recipe}, {framework}; its addresses answer"


def _check_repository(key: str, address: str, ref: str) -> None:
    from perftriage.core.git import GitFailedError, run_git
    from perftriage.core.lab.hosts.session import clean_environment

    is_commit = re.fullmatch("[0-9a-f]{40}", ref)  # which a listing of refs would not show
    command = ("ls-remote", "--", address, "HEAD" if is_commit else ref)
    environment, said = clean_environment(), f"it has no {ref}"
    try:
        if any(
            run_git(Path(), *command, online=True, environment=environment, seconds=_GIT_SECONDS)
        ):
            return
    except GitFailedError as error:
        said = error.cause
    raise LabError(f"Cannot read the {key} repository ({said}). Check [lab.dotnet] {key}.")
