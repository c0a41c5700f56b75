"""Jobs under variables of the user's choice: reading those, and wording the result (pure)."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.model.job import JobKind, Outcome, Request, Result, Variables, spell
from perftriage.core.units import format_percent

_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=([^\0]*)")


def parse_variables(assignments: Iterable[str]) -> Variables:
    """Sorts them, so that equal settings make equal requests. Of one name, the last counts."""
    variables = {}
    for assignment in assignments:
        if not (found := _ASSIGNMENT.fullmatch(assignment)):
            raise InputError(f"{assignment!r} sets no variable. Write NAME=VALUE.")
        variables[found[1]] = found[2]
    return tuple(sorted(variables.items()))


def under_variables(result: Result, request: Request) -> Result:
    """Says which variables were set. What `bad_env` may have caused is blamed on no commit."""
    if result.outcome is Outcome.UNSUPPORTED or not (request.env or request.bad_env):
        return result
    summary = result.summary
    if request.bad_env:
        result = replace(result, culprits=(), cleared=())
        if request.kind is JobKind.VERIFY and (effect := result.effect):
            interval = f"{format_percent(effect.low)} to {format_percent(effect.high)}"
            change = f"{format_percent(effect.percent)} ({interval})"
            if result.outcome is Outcome.CONFIRMED:
                summary = f"It is worse: {change}."
            elif result.outcome is Outcome.NOT_REPRODUCED:
                summary = f"It is no worse: {change}."
    sides = (("both sides", request.env), ("the bad side", request.bad_env))
    setting = ", and ".join(f"{spell(env)} on {side}" for side, env in sides if env)
    return replace(result, summary=f"With {setting}. {summary}")
