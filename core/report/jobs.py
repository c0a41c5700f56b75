"""A job's answer, as Markdown for a comment."""

from collections.abc import Sequence
from statistics import median

from perftriage.core.markdown import (
    bullets,
    code,
    code_block,
    fit,
    folded,
    paragraphs,
    plain,
    table,
)
from perftriage.core.model.disassembly import CodeChange, Disassembly, MethodDiff, Pointer
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Job, Measured, Outcome, Request, Result, spell
from perftriage.core.model.judgement import with_interval
from perftriage.core.model.profile import Function, Profile
from perftriage.core.privacy import measured_on
from perftriage.core.units import NANOSECONDS, format_value

_MOST_FUNCTIONS = 8
_MOST_METHODS = 5
_LONGEST_PATCH = 8_000
_POINTERS = {
    Pointer.BENCHMARK: "It is the benchmark.",
    Pointer.PROFILE: "The profile points to it.",
    Pointer.DIFF: "The diff touches it.",
}
_CHANGES = {
    CodeChange.SAME: "The code is identical.",
    CodeChange.PADDING: "Only its padding or encoding differs.",
    CodeChange.ONE_SIDED: "The other side inlines it, lacks it or leaves it cold.",
}
_HEADINGS = {
    Outcome.CONFIRMED: "Regression confirmed",
    Outcome.NOT_REPRODUCED: "No regression",
    Outcome.INCONCLUSIVE: "Inconclusive",
}


def subject(job: Job) -> str:
    request = job.request
    return request.test_id or request.test or request.commands.run


def against_limit(job: Job) -> str:
    limit, result = job.request.fail_above, job.result
    if limit is None or result is None or result.outcome is not Outcome.CONFIRMED:
        return ""
    return f"That is {'above' if job.is_over_limit else 'within'} the limit of {limit:g}%."


def verify_comment(job: Job, commits: list[Measured]) -> str:
    """For a pull request, from CI. It is also given for a job without an answer."""
    result = job.result
    heading = _HEADINGS.get(result.outcome, "Not measured") if result else "Not finished"
    if against_limit(job) and not job.is_over_limit:
        heading = "Within the limit"
    if job.request.of_improvement:
        heading = heading.replace("Regression", "Improvement").replace("regression", "improvement")
    rows = [
        (
            side,
            f"{code(short_sha(end.commit.sha))} {plain(end.commit.title)}",
            plain(format_value(median(end.values), end.unit) if end.values else "not measured"),
            str(len(end.values)),
        )
        for side, end in (("Good", commits[0]), ("Bad", commits[-1]))
    ]
    where = measured_on(result.platform, result.processor) if result else measured_on("", "")
    # A failure quotes ssh or a build, with any name. Standard error has it.
    summary = plain(result.summary) if result and result.outcome is not Outcome.FAILED else ""
    return paragraphs(
        f"**{heading}:** {code(subject(job))}",
        " ".join(filter(None, (summary, against_limit(job)))),
        table(("", "Commit", "Median", "Samples"), rows),
        f"Measured by perftriage on {plain(where)}, in shuffled pairs of runs.",
    )


def about_method(method: MethodDiff) -> str:
    sides = (method.good, method.bad)
    good, bad = (f"{side.tier}, {side.size} B" if side else "none" for side in sides)
    varies = any(side and side.varies for side in sides)
    sentences = (
        f"{good}." if good == bad else f"{good} → {bad}.",
        _CHANGES.get(method.change),
        *map(_POINTERS.get, method.pointers),
        "It also varies between runs of one commit." if varies else "",
    )
    return " ".join(filter(None, sentences))


def answer_comment(request: Request, result: Result, section: str) -> str:
    """A job's answer. `section` shows what it made, such as its profile."""
    where = plain(measured_on(result.platform, result.processor))
    heading = f"**{request.kind.capitalize()}** of {code(str(request.range))}"
    culprits = [f"{code(short_sha(one.sha))} {code(one.title)}" for one in result.culprits]
    return fit(
        paragraphs(
            f"{heading} on {where}: {plain(result.summary)}",
            bullets("Caused by:", culprits),
            section,
        )
    )


def disassembly_section(disassembly: Disassembly) -> str:
    return paragraphs(*map(_method, disassembly.changed[:_MOST_METHODS]))


def profile_section(profile: Profile) -> str:
    rows = map(_function_row, profile.functions[:_MOST_FUNCTIONS])
    return paragraphs(
        table(("Self time of", "Good", "Bad", "Beyond the noise", "In the diff"), rows),
        bullets("Warnings:", [plain(c.problem) for c in profile.caveats]),
    )


def _function_row(function: Function) -> tuple[str, ...]:
    time = function.time
    return (
        f"{code(function.name)} in {code(function.module)}",
        *(format_value(side.mean, NANOSECONDS) for side in (time.good, time.bad)),
        ("slower" if time.delta > 0 else "faster") if time.is_real else "",
        "yes" if function.touched else "",
    )


def _method(method: MethodDiff) -> str:
    patch = fit(code_block(method.patch, "diff"), _LONGEST_PATCH)
    about = plain(about_method(method))
    return paragraphs(f"{code(method.name)}: {about}", folded("The JIT's code", patch))


def fix_comment(request: Request, result: Result, commits: Sequence[Measured], repo: str) -> str:
    fix, recovery = request.fix, result.recovery
    assert fix
    name = code(short_sha(fix.range.compare))
    name = f"{repo}#{fix.pull} ({name})" if fix.pull and repo else name
    test = code(request.test_id or request.test)
    where = f"Measured on {plain(measured_on(result.platform, result.processor))}"
    where += f", with {code(spell(request.env))}." if request.env else "."
    if recovery is None:
        return paragraphs(f"{name} could not be judged on {test}. {plain(result.summary)}", where)
    by_sha = {one.commit.sha: one for one in commits}

    def row(label: str, sha: str, change: str = "") -> tuple[str, ...]:
        one = by_sha[sha]
        level = plain(format_value(median(one.values), one.unit))
        return label, code(short_sha(sha)), level, str(len(one.values)), change

    rows = [
        row("Before the regression", request.range.baseline),
        row("With it", request.range.compare, with_interval(result.effect)),
        row("With the fix", fix.range.compare, with_interval(recovery.own)),
    ]
    if fix.range.baseline != request.range.compare:
        rows.insert(2, row("Just before the fix", fix.range.baseline))
    return paragraphs(
        f"{name} **{recovery.share.in_words}** in {test}.",
        table(("", "Commit", "Median", "Runs", "Against the row above"), rows),
        f"Against the first row, the test is now at {with_interval(recovery.left)}. {where}",
    )
