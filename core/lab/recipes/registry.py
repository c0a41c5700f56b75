"""The recipes that `[lab] recipe` can name.

The first frame loads this, so a kind imports its heavy parts only in `create` and `check`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from perftriage.core.clock import Clock
from perftriage.core.lab.recipes.dotnet.kind import DotnetKind
from perftriage.core.lab.recipes.python.kinds import ASV, PYTEST_BENCHMARK, PythonKind
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Request
from perftriage.core.model.profile import ProfilerName
from perftriage.core.settings.lab import LabSettings

if TYPE_CHECKING:
    from httpx import BaseTransport

    from perftriage.core.lab.protocols import Recipe


class RecipeKind(Protocol):
    usual_seconds: tuple[float, float] | None  # of a run with its launch, and of a build
    needs_clone: bool
    profiler: ProfilerName | None  # None leaves the choice to the job

    def own_settings(self, lab: LabSettings) -> object:
        """Its part of the settings. `doctor` takes a change there as a sign that it is in use."""

    def chosen_tools(self, lab: LabSettings) -> tuple[str, ...]:
        """What its settings choose to measure with. Each is "" if the recipe is left to choose."""

    def why_not_set_up(self, lab: LabSettings) -> str:
        """What its settings lack, or ""."""

    def measures(self, counter: str, unit: str | None) -> bool:
        """Whether its sample is what a test was filed in."""

    def why_unsupported(self, lab: LabSettings, config: Config) -> str:
        """What rules a configuration out on every host, or ""."""

    def create(
        self,
        lab: LabSettings,
        request: Request,
        others: Sequence[str],
        transport: "BaseTransport | None",
        clock: Clock,
    ) -> "Recipe":
        """Makes the recipe for one job, without the network.

        `others` are the tests that its runs could also settle, the most wanted first.
        """

    def check(self, lab: LabSettings, transport: "BaseTransport | None", clock: Clock) -> str:
        """Tries its addresses for `doctor`. Says what works, or raises what does not."""


RECIPES: dict[str, RecipeKind] = {
    "dotnet": DotnetKind(),
    ASV: PythonKind(ASV),
    PYTEST_BENCHMARK: PythonKind(PYTEST_BENCHMARK),
}
