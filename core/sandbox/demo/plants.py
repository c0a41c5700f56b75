"""The commits that change the demo's speed. Its histories and its benchmark both follow them."""

from msgspec import Struct

from perftriage.core.sandbox.demo import sources
from perftriage.core.sandbox.demo.sources import SourceFile

RUNS = 100
BENCHMARK_CHANGE = 74  # the first run after the benchmark repository's one change


class Plant(Struct, frozen=True):
    run: int  # the first that includes it
    file: SourceFile
    setting: int  # of the file's knob
    title: str  # {} is the pull request of the file's previous plant
    by_bot: bool = False


_SPIN = "Spin longer before parking thread pool workers"
_TIMEOUT = "Check the Regex timeout at every position"

THREAD_POOL = Plant(80, sources.SEMAPHORE, 200, f'Reapply "{_SPIN}" (#{{}})')
ARRAY_STORE = Plant(72, sources.IMPORTER, 19, "JIT: inline the covariance check of array stores")
TAR = Plant(86, sources.TAR_ENTRY, 80, "Keep PaxTarEntry's attributes in sync", by_bot=True)
BASE64 = Plant(76, sources.BASE64, 11, "Vectorize Base64 encoding")
REGEX = Plant(60, sources.REGEX_RUNNER, 45, _TIMEOUT)
MULTIPLY = Plant(83, sources.BIG_INTEGER, 48, "Raise the Karatsuba threshold of BigInteger")
ORDER_BY = Plant(78, sources.ORDERING, 290, "Make OrderBy stable for equal keys")
HEADERS = Plant(98, sources.HEADERS, 15, "Validate HttpHeaders values when they are added")
PLANTS = (
    Plant(30, sources.SEMAPHORE, 200, _SPIN),
    Plant(34, sources.SEMAPHORE, sources.SEMAPHORE.setting, f'Revert "{_SPIN}" (#{{}})'),
    REGEX,
    Plant(70, sources.REGEX_RUNNER, sources.REGEX_RUNNER.setting, f'Revert "{_TIMEOUT}" (#{{}})'),
    *(ARRAY_STORE, BASE64, ORDER_BY, THREAD_POOL, MULTIPLY, TAR, HEADERS),
)


def slowdown(test: str, run: int) -> float:
    """How many times its first cost the test has at this run."""
    factor = 1.0
    for plant in PLANTS:
        if plant.run <= run and any(part in test for part in plant.file.benchmarks):
            factor = plant.setting / plant.file.setting
    return factor
