"""The parts of a test's name."""

import re

_TYPE_ARGUMENTS = re.compile(r"<.*>")


def method_of(test_id: str) -> str:
    """The benchmark without its parameters and type arguments."""
    return _TYPE_ARGUMENTS.sub("", test_id.partition("(")[0].partition("[")[0]).strip()
