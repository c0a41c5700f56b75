"""Runs that time out at the bad end and finish earlier in the range."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from perftriage.core.lab.search.model import Problem, Sample
from perftriage.core.lab.search.rank_test import Span
from perftriage.core.lab.search.undone import likeliest_undoing, rewrites_of


def find_onset(problem: Problem, samples: Sequence[Sample]) -> Span | None:
    """The last commit whose runs finish and the next that times out, if none finishes later."""
    finished = {sample.position for sample in samples} - problem.unmeasurable
    if not finished or problem.last not in problem.timed_out:
        return None
    return max(finished), min(at for at in problem.timed_out if at > max(finished))


def untried(problem: Problem, onset: Span) -> list[int]:
    return [at for at in range(onset[0] + 1, onset[1]) if at not in problem.unmeasurable]


def possible_undoing(problem: Problem, onset: Span) -> int | None:
    """A later commit whose runs may finish again. If they do, the onset moves past it."""
    rewrites = rewrites_of(problem, onset)
    gaps = pairwise(sorted(at for at in problem.timed_out if at >= onset[1]))
    found = (likeliest_undoing(rewrites, gap, untried(problem, gap)) for gap in gaps)
    return next(filter(None, found), None)


def undone_onsets(problem: Problem, samples: Sequence[Sample]) -> tuple[tuple[int, int], ...]:
    """Each commit that times out though its parent finishes, and a later one that finishes."""
    finished = {sample.position for sample in samples} - problem.unmeasurable
    return tuple(
        (at, min(later for later in finished if later > at))
        for at in sorted(problem.timed_out)
        if at - 1 in finished and at < max(finished)
    )


def before_onset(problem: Problem, onset: Span) -> Problem:
    """The search of the commits whose runs finish, which may have slowed down too."""
    later = frozenset(range(onset[0] + 1, problem.last + 1))
    return replace(problem, unmeasurable=problem.unmeasurable | later)
