"""Bencher Metric Format: {"test": {"measure": {"value": 1}}}, which many tools can write."""

from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import counter_of, json_format, shaped
from perftriage.core.model.filing import Config

# The format has no units. These are Bencher's own for the measures that it knows.
_UNITS = {"latency": "ns", "throughput": "ops/s", "file-size": "B", "build-time": "s"}


class _Metric(Struct):
    value: float | None


def _recognises(document: Any) -> bool:
    tests = document.values() if isinstance(document, dict) else ()
    if not all(isinstance(measures, dict) for measures in tests):
        return False
    metrics = [metric for measures in tests for metric in measures.values()]
    return bool(metrics) and all(isinstance(each, dict) and "value" in each for each in metrics)


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    for test, metrics in shaped(document, dict[str, dict[str, _Metric]], "the report").items():
        for name, metric in metrics.items():
            slug = name.lower().replace(" ", "-")
            if unit := _UNITS.get(slug):
                measure = Measure(test, Config(), unit, "" if slug == "latency" else slug)
                into.add(file, RunInfo(), measure, metric.value)
            else:
                own = counter_of(Measure(test, Config(), None), name, metric.value)
                into.add(file, RunInfo(), own.measure, own.value, own.higher_is_better)


FORMAT = json_format("Bencher Metric Format", ("value",), _recognises, _collect)
