"""What a fix takes back, as Markdown for a comment."""

from collections.abc import Sequence
from statistics import median

from perftriage.core.markdown import code, paragraphs, plain, table
from perftriage.core.model.filing import short_sha
from perftriage.core.model.fix import with_interval
from perftriage.core.model.job import Measured, Request, Result, spell
from perftriage.core.privacy import measured_on
from perftriage.core.units import format_value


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
