"""Runs that time out at the bad end and finish earlier in the range."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.lab.search.model import Problem, Sample
from perftriage.core.lab.search.rank_test import Span


def find_onset(problem: Problem, samples: Sequence[Sample]) -> Span | None:
    """The last commit whose runs finish and the next that times out, if none finishes later."""
    finished = {sample.position for sample in samples} - problem.unmeasurable
    if not finished or problem.last not in problem.timed_out:
        return None
    return max(finished), min(at for at in problem.timed_out if at > max(finished))


def untried(problem: Problem, onset: Span) -> list[int]:
    return [at for at in range(onset[0] + 1, onset[1]) if at not in problem.unmeasurable]


def before_onset(problem: Problem, onset: Span) -> Problem:
    """The search of the commits whose runs finish, which may have slowed down too."""
    later = frozenset(range(onset[0] + 1, problem.last + 1))
    return replace(problem, unmeasurable=problem.unmeasurable | later)
