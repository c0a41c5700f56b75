"""Sets up, creates and checks the recipes for Python's benchmark tools."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from perftriage.core.clock import Clock
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Request
from perftriage.core.model.profile import ProfilerName
from perftriage.core.settings.lab import LabSettings

if TYPE_CHECKING:
    from httpx import BaseTransport

    from perftriage.core.lab.protocols import Recipe

ASV, PYTEST_BENCHMARK = "asv", "pytest-benchmark"


class PythonKind:
    usual_seconds: tuple[float, float] | None = 3.0, 30.0
    needs_clone = True
    profiler: ProfilerName | None = ProfilerName.PY_SPY

    def __init__(self, tool: str) -> None:
        self._tool = tool

    def own_settings(self, lab: LabSettings) -> object:
        return lab.recipe, lab.python

    def chosen_tools(self, lab: LabSettings) -> tuple[str, ...]:
        return lab.python.interpreter, lab.python.asv_conf

    def why_not_set_up(self, lab: LabSettings) -> str:
        return ""

    def measures(self, counter: str, unit: str | None) -> bool:
        return True

    def why_unsupported(self, lab: LabSettings, config: Config) -> str:
        return ""

    def create(
        self,
        lab: LabSettings,
        request: Request,
        others: Sequence[str],
        transport: "BaseTransport | None",
        clock: Clock,
    ) -> "Recipe":
        from perftriage.core.lab.recipes.python.asv import AsvRecipe
        from perftriage.core.lab.recipes.python.recipe import PytestBenchmarkRecipe

        return (AsvRecipe if self._tool == ASV else PytestBenchmarkRecipe)(lab.python, request)

    def check(self, lab: LabSettings, transport: "BaseTransport | None", clock: Clock) -> str:
        return f"{self._tool}; `perftriage init` tries it with one sample"
