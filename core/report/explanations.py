"""Why a commit is slower, as Markdown for the comment that hands it over."""

from perftriage.core import markdown
from perftriage.core.model.disassembly import CodeChange, Disassembly, MethodDiff, Pointer
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Request, Result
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


def about_method(method: MethodDiff) -> str:
    sides = (method.good, method.bad)
    good, bad = (f"{code.tier}, {code.size} B" if code else "none" for code in sides)
    varies = any(code and code.varies for code in sides)
    sentences = (
        f"{good}." if good == bad else f"{good} → {bad}.",
        _CHANGES.get(method.change),
        *map(_POINTERS.get, method.pointers),
        "It also varies between runs of one commit." if varies else "",
    )
    return " ".join(filter(None, sentences))


def explanation(request: Request, result: Result, section: str) -> str:
    """A job's answer. `section` shows what it made, such as its profile."""
    where = markdown.plain(measured_on(result.platform, result.processor))
    heading = f"**{request.kind.capitalize()}** of {markdown.code(str(request.range))}"
    culprits = [
        f"{markdown.code(short_sha(one.sha))} {markdown.code(one.title)}" for one in result.culprits
    ]
    return markdown.fit(
        markdown.paragraphs(
            f"{heading} on {where}: {markdown.plain(result.summary)}",
            markdown.bullets("Caused by:", culprits),
            section,
        )
    )


def disassembly_section(disassembly: Disassembly) -> str:
    return markdown.paragraphs(*map(_method, disassembly.changed[:_MOST_METHODS]))


def profile_section(profile: Profile) -> str:
    rows = map(_function_row, profile.functions[:_MOST_FUNCTIONS])
    return markdown.paragraphs(
        markdown.table(("Self time of", "Good", "Bad", "Beyond the noise", "In the diff"), rows),
        markdown.bullets("Warnings:", [markdown.plain(c.problem) for c in profile.caveats]),
    )


def _function_row(function: Function) -> tuple[str, ...]:
    time = function.time
    return (
        f"{markdown.code(function.name)} in {markdown.code(function.module)}",
        *(format_value(side.mean, NANOSECONDS) for side in (time.good, time.bad)),
        ("slower" if time.delta > 0 else "faster") if time.is_real else "",
        "yes" if function.touched else "",
    )


def _method(method: MethodDiff) -> str:
    patch = markdown.fit(markdown.code_block(method.patch, "diff"), _LONGEST_PATCH)
    about = markdown.plain(about_method(method))
    return markdown.paragraphs(
        f"{markdown.code(method.name)}: {about}", markdown.folded("The JIT's code", patch)
    )
