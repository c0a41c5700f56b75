"""The questions before a close by hand: for which reason, and with what note."""

from collections.abc import Callable, Sequence

from perftriage.core.actions.resolutions import Resolution, offered, read_typed
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import counted
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick, required_text
from perftriage.tui.shell import Shell

_MOST_REMARKS = 3


def ask_resolution(
    shell: Shell, issues: Sequence[Assessment], then: Callable[[Resolution, str], None]
) -> None:
    settings = shell.desk.settings
    by_title = {resolution.title: resolution for resolution in offered(settings).values()}

    def chosen(answer: list[str]) -> None:
        if (resolution := by_title.get(answer[0])) is None:
            then(*read_typed(settings, answer[0]))
            return
        wording = resolution.comment.format(note="…", tests="its tests")

        def noted(note: str) -> None:
            then(resolution, note)

        if resolution.asks:
            check = required_text("That needs an answer. Write one, or cancel.")
            shell.open(Ask(f"{resolution.asks} The comment says: {wording}", noted, check=check))
        else:
            shell.open(Ask(wording, noted, placeholder="a note, if you like"))

    choices = [Choice(title, detail=_outcome(one)) for title, one in by_title.items()]
    shell.open(Pick(_question(issues), choices, chosen, open_ended=True))


def _outcome(resolution: Resolution) -> str:
    label = f"{resolution.label}, " if resolution.label else ""
    return label + resolution.close_reason.replace("_", " ")


def _question(issues: Sequence[Assessment]) -> str:
    first, *others = issues
    if others:
        count = sum(issue.verdict is Verdict.REGRESSION for issue in issues)
        among = f", with {counted(count, 'regression')} among them" if count else ""
        return f"Why close {len(issues)} issues{among}?"
    said = [str(remark) for remark in first.remarks[:_MOST_REMARKS]]
    if more := len(first.remarks) - len(said):
        said.append(f"The Thread tab has {more} more.")
    anyway = "" if first.closable else " anyway"
    return " ".join([*said, f"Why close {first.label} ({first.verdict}){anyway}?"])
