"""Jobs under variables of the user's choice."""

import re
from collections.abc import Iterable

from perftriage.core.errors import InputError
from perftriage.core.model.job import Variables

_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=([^\0]*)")


def parse_variables(assignments: Iterable[str]) -> Variables:
    """Sorts them, so that equal settings make equal requests. Of one name, the last counts."""
    variables = {}
    for assignment in assignments:
        if not (found := _ASSIGNMENT.fullmatch(assignment)):
            raise InputError(f"{assignment!r} sets no variable. Write NAME=VALUE.")
        variables[found[1]] = found[2]
    return tuple(sorted(variables.items()))
