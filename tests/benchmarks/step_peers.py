"""Other tools' step detection at their defaults, and the series that all are measured on."""

import gzip
import json
import time
import warnings
from importlib.util import find_spec


def otava_steps(values):
    from otava.analysis import compute_change_points
    from otava.series import AnalysisOptions

    options = AnalysisOptions()
    with warnings.catch_warnings(action="ignore"):
        found, _ = compute_change_points(
            list(values), options.window_len, options.max_pvalue, options.min_magnitude
        )
    return [int(point.index) for point in found]


def asv_steps(values):
    from asv.step_detect import detect_steps

    return [start for start, *_ in detect_steps(list(values))[1:]]


def installed_peers():
    """Each has run once, so that no timing includes an import."""
    peers = {}
    for name, module, steps in (("Otava", "otava", otava_steps), ("asv", "asv", asv_steps)):
        if find_spec(module):
            steps([1.0, 1.1] * 10)
            peers[name] = steps
        else:
            print(f"{name} is not installed: pip install -e '.[peers]'")
    return peers


def read_rows(folder, name):
    with gzip.open(folder / f"{name}.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines]


def timed(function, items):
    """The results, and the CPU seconds for each item."""
    start = time.process_time()
    results = [function(item) for item in items]
    return results, (time.process_time() - start) / len(items)
