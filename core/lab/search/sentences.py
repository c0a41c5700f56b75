"""Findings in words. Nothing here decides, and nothing reads these words back."""

from collections.abc import Iterator, Mapping, Sequence

from perftriage.core.lab.search.direction import inverted
from perftriage.core.lab.search.findings import Conclusion, Found, SearchFinding
from perftriage.core.lab.search.model import Problem
from perftriage.core.model.filing import CommitRange, merge_base_note, short_sha
from perftriage.core.model.job import Culprit, JobCommits, JobKind, Outcome, Request, Result, spell
from perftriage.core.model.judgement import Effect, with_interval
from perftriage.core.model.reading import AllocationChange
from perftriage.core.units import format_percent


def summary(conclusion: Conclusion, culprits: Sequence[Culprit], merge: str = "") -> str:
    """`culprits` are those that stand, and `merge` is the last one that gave way to its branch."""
    problem, sentences = conclusion.problem, []
    if culprits and (merge or problem.kind is JobKind.BISECT):
        sentences.append(_of_culprits(problem, culprits))
    elif merge:
        sentences.append(
            f"The change comes in with the merge {short_sha(merge)}, which is not blamed."
        )
    return " ".join([*sentences, *_sentences(conclusion)])


def _of_culprits(problem: Problem, culprits: Sequence[Culprit]) -> str:
    steps = " and ".join(with_interval(culprit.effect) for culprit in culprits)
    share = sum(culprit.share or 0.0 for culprit in culprits)
    whole = "the filed change" if problem.filed_percent else "the change between the ends"
    if len(culprits) == 1:
        return f"One commit differs from its parent by {steps}, which is {share:.0%} of {whole}."
    count = len(culprits)
    return f"{count} commits differ from their parents by {steps}, together {share:.0%} of {whole}."


def _sentences(conclusion: Conclusion) -> Iterator[str]:
    is_verify = conclusion.problem.kind is JobKind.VERIFY
    first, *rest = conclusion.findings
    if first.kind is not Found.TIMEOUTS:
        yield from _of_samples(conclusion, first)
    elif is_verify:
        yield "The bad commit's runs time out, and the good commit's finish."
    else:
        yield "Runs begin to time out within the range."
        if conclusion.shortage and not rest:
            yield "The budget ran out before that could be narrowed further."
        elif conclusion.having(Found.SPREAD, Found.GAP, Found.BLURRED, Found.NARROWED):
            yield "The commits before that slow down too."
            yield from _of_samples(conclusion, rest[0])


def _of_samples(conclusion: Conclusion, ends: SearchFinding) -> Iterator[str]:
    change, ran_out = with_interval(ends.effect), f"The budget of {conclusion.shortage} ran out"
    if ends.kind is Found.UNDECIDED:
        yield f"{ran_out} before the ends could be told apart or shown to be alike."
    elif ends.kind is Found.TOO_NOISY:
        yield f"The measurements are too noisy to tell: the ends differ by {change}."
    elif ends.kind is Found.END_MISSING:
        yield (
            "The commits that could be measured show no regression, but an end of the range"
            " could not be measured, so the change may lie there."
        )
    elif ends.kind not in (Found.WORSE, Found.FALLS_SHORT):
        noun = "improvement" if conclusion.problem.of_improvement else "regression"
        yield f"The {noun} did not reproduce: {_instead(conclusion.problem, ends)}."
    elif conclusion.problem.kind is JobKind.VERIFY:
        yield f"The change reproduced: {change}."
    elif conclusion.having(Found.CULPRIT, Found.GAP):
        for gap in conclusion.having(Found.GAP)[:1]:
            yield (
                f"A step of {with_interval(gap.effect)} lies within {gap.span[1] - gap.span[0]} "
                "commits that cannot be told apart, because all but the last could not be measured."
            )
        if conclusion.shortage:
            yield f"{ran_out} before the rest of the range was checked."
    elif conclusion.having(Found.UNCHECKED):
        yield f"{ran_out} before a step that was found could be shown to last to the bad end."
    elif conclusion.having(Found.SPREAD):
        yield f"The ends differ by {change}, but no single commit is the cause."
    elif conclusion.having(Found.BLURRED, Found.OFFSETS):
        yield f"The ends differ by {change}, {_of_offsets(conclusion)}"
        if conclusion.shortage:
            yield f"{ran_out} before more builds could be compared."
    elif ends.kind is Found.FALLS_SHORT:
        yield f"The ends differ by {change}, which is under half of the lasting change."
    elif narrowed := conclusion.having(Found.NARROWED):
        count, step = narrowed[0].span[1] - narrowed[0].span[0], with_interval(narrowed[0].effect)
        where = "one commit, not yet confirmed" if count == 1 else f"{count} commits"
        yield f"{ran_out} with the change narrowed to {where}: that range measured {step}."
    elif conclusion.shortage:
        yield f"{ran_out} before the change of {change} could be narrowed down."
    else:
        yield f"The ends differ by {change}, but no single commit could be shown to cause it."


def _of_offsets(conclusion: Conclusion) -> str:
    spread = format_percent(100 * conclusion.build_spread).lstrip("+")
    differ = f"any two builds may differ, each by about {spread}"
    if (span := conclusion.span_of(Found.BLURRED)) is None:
        return f"but {differ}. No step could be told from that."
    if (count := span[1] - span[0]) == 1:
        return f"but {differ}. One commit is the likeliest cause, and is not confirmed."
    return f"and the change lies within {count} commits. They could not be told apart: {differ}."


def as_filed(effect: Effect) -> str:
    measured, filed = map(format_percent, (effect.percent, inverted(effect.percent)))
    return f"The runs measure the inverse of what was filed: {measured} here is {filed} there."


def of_suspect(sha: str, effect: Effect | None, *, is_small: bool) -> str:
    why = (
        "that is under half of the lasting change"
        if is_small
        else "that could not be told from how much builds differ anyway"
    )
    step = with_interval(effect)
    return f"{short_sha(sha)} differs from its parent by {step}, but is not blamed: {why}."


def _instead(problem: Problem, ends: SearchFinding) -> str:
    change, seen = with_interval(ends.effect), ends.detectable_percent
    if ends.effect is None:
        return f"the later end is no {'better' if problem.of_improvement else 'worse'}"
    if ends.kind is Found.BETTER and problem.of_improvement:
        return f"the later end is worse by {change}"
    if ends.kind is Found.BETTER:
        better = "higher" if problem.higher_is_better else "lower"
        return f"the later end is better, at {change}, if {better} is better"
    if ends.kind is Found.SLIGHTLY_WORSE:
        return f"the ends differ by only {change}"
    size = f"a change of {format_percent(seen).lstrip('+')}" if seen else "any change"
    return f"the ends differ by {change}, and {size} would have shown"


def failure(conclusion: Conclusion, skipped: Mapping[str, str]) -> str:
    if conclusion.having(Found.NEITHER_END):
        what = "Neither end could"
    elif conclusion.problem.kind is JobKind.VERIFY:
        what = "One or both of the commits could not"
    else:
        what = "Fewer than two commits of the range could"
    commit, problem = next(iter(skipped.items()))
    return f"{what} be measured. At {short_sha(commit)}, {problem}."


def remarks(line: JobCommits, conclusion: Conclusion, skipped: Mapping[str, str]) -> Iterator[str]:
    shas = [commit.sha for commit in line.commits]
    names = [short_sha(sha) for sha in shas]
    if spread := conclusion.span_of(Found.SPREAD):
        good, bad = spread
        what = "The rest of the change" if conclusion.culprits else "The change"
        yield f"{what} is spread out over the {bad - good} commits of {names[good]}..{names[bad]}."
    if onset := conclusion.span_of(Found.TIMEOUTS):
        if conclusion.outcome is not Outcome.CONFIRMED:
            yield f"Runs finish at {names[onset[0]]}, and time out from {names[onset[1]]} on."
    elif conclusion.outcome is not Outcome.FAILED:
        for end in (shas[0], shas[-1]):
            if end in skipped:
                yield f"The end {short_sha(end)} was skipped: {skipped[end]}."
    for at, gone in (undone.span for undone in conclusion.having(Found.UNDONE)):
        yield (
            f"{names[at]} is also worse than its parent, but is not blamed: "
            f"its change is undone by the time of {names[gone]}."
        )
    for one in conclusion.suspects:
        yield of_suspect(shas[one.span[1]], one.effect, is_small=one.kind is Found.TOO_SMALL)
    if line.merge_base:
        yield merge_base_note(CommitRange(line.given_good, shas[-1]), line.merge_base)
        if not conclusion.culprits:
            given = short_sha(line.given_good)
            yield f"{given} itself was not run; verify compares it with {names[-1]}."


def branch_remarks(culprit: Culprit, inside: Result | None, own: Found | None) -> Iterator[str]:
    """`own` is what was made of the part of the merge's step that its branch lacks."""
    merge = short_sha(culprit.sha)
    if inside is None and culprit.via:
        yield f"The commits that {merge} adds to {short_sha(culprit.via)} were not searched."
    elif inside is None:
        yield f"The merge {merge} has no single branch in a clone to search."
    elif inside.outcome is Outcome.NOT_REPRODUCED:
        line = f"The line before {merge}" if culprit.via else f"The branch that {merge} merged"
        yield f"{line} is no worse by itself, only once it is merged."
    else:
        outer = short_sha(culprit.merged_by) if culprit.via else merge
        for one in (one for one in inside.culprits if outer and not one.via):
            step = f", where it measured {format_percent(one.effect.percent)}" if one.effect else ""
            yield f"{short_sha(one.sha)} is on the branch that {outer} merged{step}."
        if not inside.culprits:
            yield f"Inside the merge {merge}: {inside.summary}"
            if inside.range:
                yield f"There the change lies in {inside.range}."
        yield from inside.remarks
    if own is Found.CULPRIT:
        yield f"The merge {merge} itself adds the rest of its step."
    elif own:
        yield f"The merge {merge} may add the rest of its step, which is too little to blame it."


def full_summary(result: Result, request: Request, allocation: AllocationChange | None) -> str:
    """The summary of a job of any kind, with all that its other fields add."""
    sentences, effect = [result.summary], result.effect
    is_compared = result.outcome in (Outcome.CONFIRMED, Outcome.NOT_REPRODUCED)
    if request.bad_env and request.kind is JobKind.VERIFY and effect and is_compared:
        worse = "worse" if result.outcome is Outcome.CONFIRMED else "no worse"
        sentences = [f"It is {worse}: {with_interval(effect)}."]
    if result.outcome is Outcome.FAILED and request.kind.is_search:
        check = "Check the commands against the job's log; their checkout has only committed files."
        sentences.append("The job's log has the whole output." if request.recipe else check)
    sides = (("both sides", request.env), ("the bad side", request.bad_env))
    if setting := ", and ".join(f"{spell(env)} on {side}" for side, env in sides if env):
        sentences.insert(0, f"With {setting}.")
    for merge in (one for one in result.culprits if one.merge):
        by = f" of a branch by {merge.author}" if merge.author else ""
        sentences.append(f"{short_sha(merge.sha)} is a merge{by}.")
    return " ".join([*sentences, *([allocation.sentence] if allocation else []), *result.remarks])
