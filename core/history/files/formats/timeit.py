"""What `python -m timeit` prints. The value is the best of its repetitions."""

import re

from perftriage.core.history.files.result_format import console_format, numbered, printed

_RESULT = re.compile(r"^[ \t]*\d+ loops?, best of \d+: (\S+ \w+) per loop", re.MULTILINE)

FORMAT = console_format(
    "timeit",
    lambda text: numbered(printed("timeit", time) for time in _RESULT.findall(text)),
    names_tests=False,
)
