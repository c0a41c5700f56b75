"""What is asked before a triager's own verdict on some tests, and said after the last."""

from collections.abc import Callable, Sequence

from perftriage.core.desk.triage.decisions import drop_override, override_verdict
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.judgement import Verdict, worst
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick
from perftriage.tui.shell import Shell

_NO_OVERRIDE = "as the history says"


def ask_override(
    shell: Shell, key: str, tests: Sequence[TestAssessment], done: Callable[[], None] = lambda: None
) -> None:
    if not tests:
        raise InputError("There is no test here.")
    ids = [test.filed.id for test in tests]

    def record(work: Callable[[], str]) -> None:
        shell.record(work)
        done()

    def chosen(answer: list[str]) -> None:
        if answer == [_NO_OVERRIDE]:
            record(lambda: drop_override(shell.desk, key, ids))
            return
        verdict = Verdict(answer[0])

        def noted(note: str) -> None:
            record(lambda: override_verdict(shell.desk, key, ids, verdict, note))

        shell.open(Ask(f"Why is it {verdict}?", noted, placeholder="a note, if you like"))

    answers = [_NO_OVERRIDE, *Verdict] if any(test.override for test in tests) else list(Verdict)
    said = worst(test.judgement.verdict for test in tests)
    shell.open(Pick(f"The history says {said}. You say:", list(map(Choice, answers)), chosen))


def after_last_call(shell: Shell, issue: Assessment) -> str:
    close = f" {shell.keymap.name('stage_plan')} stages its close." * issue.closable
    return f"That was the last. {issue.label} is now: {issue.verdict}.{close}"
