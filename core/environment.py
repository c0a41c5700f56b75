"""The one change that we make to our environment, and how to keep it from users' benchmarks."""

import os

_THREADS = "OPENBLAS_NUM_THREADS"
_SET_BY_US = "PERFTRIAGE_LIMITS_THREADS"


def spare_the_cores() -> None:
    """Left alone, numpy spins a thread on every core as it loads, beside a running benchmark."""
    if _THREADS not in os.environ:
        os.environ.update({_THREADS: "1", _SET_BY_US: "1"})


def as_given() -> dict[str, str]:
    ours = (_THREADS, _SET_BY_US) if _SET_BY_US in os.environ else ()
    return {name: value for name, value in os.environ.items() if name not in ours}
