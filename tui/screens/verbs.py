"""The verbs that the queue and an issue share. Each stages or records; none writes to GitHub."""

from collections.abc import Callable, Sequence

from perftriage.core.desk.issues.stored import assessment_of, parse_reference
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import IssueRef, IssueSource
from perftriage.core.model.plan import Plan
from perftriage.core.text import counted
from perftriage.tui.widgets.bases import Page

_DEFAULT_SNOOZE = 8
_MOST_REMARKS = 3


class TriagePage(Page):
    """The modules behind the verbs are imported when a key asks, not before the first frame."""

    def targets(self) -> list[str]:
        """The keys of the issues that a verb applies to."""
        raise NotImplementedError

    def targets_are_marked(self) -> bool:
        return False

    def chosen_test(self) -> str | None:
        return None

    def action_stage_plan(self) -> None:
        from perftriage.core.desk.writes.stage import stage_proposals

        keys = [key for key in self._keys() if not self.shell.board.is_approved(key)]
        if not keys:
            outbox = self.shell.keymap.name("outbox")
            raise InputError(f"That is approved already. {outbox} shows how it goes.")
        self.announce_staged(lambda: stage_proposals(self.shell.desk, keys))

    def action_close(self) -> None:
        from perftriage.core.actions.manual import close_as_noise

        keys, first, settings = self._keys(), self._first(), self.shell.desk.settings

        def close(reason: str = "") -> None:
            self._stage(keys, lambda plan, issue: close_as_noise(plan, issue, settings, reason))

        if first.source is IssueSource.DRAFT:
            self._dismiss(keys)
        elif len(keys) > 1 or first.closable or first.ref is None:
            close()  # an override is given for one issue at a time, never in bulk
        else:
            self._ask(_why_close(first), close, required="Give a reason, or cancel.")

    async def action_label(self) -> None:
        from perftriage.core.actions.manual import label
        from perftriage.tui.dialogs.labels import labels_of
        from perftriage.tui.dialogs.prompts import Choice, Pick

        keys, first = self._keys(), self._writable()
        staged = self.shell.board.queue.staged.get(first.key)
        repo = next((step.repo for step in staged.steps if step.repo), "") if staged else ""
        present = set(first.labels).intersection(*(issue.labels for issue in self._all()))

        def chosen(names: list[str]) -> None:
            add, remove = [name for name in names if name not in present], present - set(names)
            self._stage(keys, lambda plan, issue: label(plan, issue, add, sorted(remove)))

        names = await labels_of(self.shell, repo or first.repo)
        choices = [Choice(name) for name in dict.fromkeys([*sorted(present), *names])]
        question = f"Labels of {self._subject()}"
        self.shell.open(Pick(question, choices, chosen, several=True, ticked=sorted(present)))

    def action_ping(self) -> None:
        from perftriage.core.actions.manual import ping
        from perftriage.core.desk.issues.proposals import people_to_ping
        from perftriage.tui.dialogs.prompts import Choice, Pick

        keys, settings = self._keys(), self.shell.desk.settings
        choices = [Choice(name) for name in people_to_ping(self._writable())]

        def chosen(people: list[str]) -> None:
            names = [name for entry in people for name in entry.replace(",", " ").split()]
            self._stage(keys, lambda plan, issue: ping(plan, issue, settings, names))

        question = f"Ping whom on {self._subject()}?"
        if not choices:
            question += " No culprit is measured or confirmed, so nobody is suggested."
        self.shell.open(Pick(question, choices, chosen, several=True, open_ended=True))

    def action_transfer(self) -> None:
        from perftriage.core.actions.manual import transfer

        repo = self.shell.desk.settings.github.code_repo
        self._stage(self._keys(), lambda plan, issue: transfer(plan, issue, repo))

    def action_comment(self) -> None:
        from perftriage.core.actions.manual import comment
        from perftriage.tui.dialogs.comment import CommentDialog

        keys = self._keys()

        def written(text: str) -> None:
            self._stage(keys, lambda plan, issue: comment(plan, issue, text))

        title = f"Comment on {self._subject()}"
        self.shell.open(CommentDialog(title, written, key=self._writable().key, purpose="comment"))

    def action_duplicate(self) -> None:
        from perftriage.core.actions.manual import duplicate
        from perftriage.tui.dialogs.prompts import Ask

        event, desk = self._writable().event, self.shell.desk
        # A whole event closes as duplicates of its lead, which stays open.
        keys = [key for key in self._keys() if not event or key != event.lead] or self._keys()

        def original(text: str) -> IssueRef:
            if (ref := parse_reference(desk, text)) is None:
                raise InputError("Give a number, owner/name#number or an issue's address.")
            return ref

        def chosen(text: str) -> None:
            of = original(text)
            self._stage(keys, lambda plan, issue: duplicate(plan, issue, desk.settings, of))

        lead = event.lead if event and event.lead not in keys else ""
        question = f"Close {self._subject(keys)} as a duplicate of which issue?"
        self.shell.open(Ask(question, chosen, value=lead, check=original))

    def action_post_analysis(self) -> None:
        from perftriage.core.desk.issues.reports import with_analysis

        self._stage(self._keys(), lambda plan, issue: with_analysis(self.shell.desk, plan, issue))

    def action_ask_bot(self) -> None:
        from perftriage.core.desk.issues.proposals import with_egorbot

        desk, test = self.shell.desk, self.chosen_test()
        self._stage(self._keys(), lambda plan, issue: with_egorbot(desk, plan, issue, test))

    def action_unstage(self) -> None:
        from perftriage.core.desk.writes.undo import unstage_or_undo

        keys = self._keys()
        self.shell.change(lambda: unstage_or_undo(self.shell.desk, keys))

    def action_verify(self) -> None:
        from perftriage.tui.screens.jobs.launch import launch

        launch(self.shell, self._only("verify"), "verify", self.chosen_test())

    def action_bisect(self) -> None:
        from perftriage.tui.screens.jobs.launch import launch

        launch(self.shell, self._only("bisect"), "bisect", self.chosen_test())

    def action_outside_cause(self) -> None:
        from perftriage.core.desk.triage.decisions import record_outside_cause

        keys, shell = self._keys(), self.shell
        self._ask(
            f"What changed outside the code for {self._subject()}? This goes in the comment.",
            lambda note: shell.change(lambda: record_outside_cause(shell.desk, keys, note)),
            required="Say what changed, or cancel.",
        )

    def action_snooze(self) -> None:
        from perftriage.core.desk.triage.decisions import snooze, wake
        from perftriage.core.model.view import View
        from perftriage.core.queue.views import view_of
        from perftriage.tui.dialogs.prompts import Ask

        keys, shell, queue = self._keys(), self.shell, self.shell.board.queue
        if keys[0] in queue.rows and view_of(queue.rows[keys[0]], queue.snoozes) is View.SNOOZED:
            shell.change(lambda: wake(shell.desk, keys))
            return

        def chosen(text: str) -> None:
            shell.change(lambda: snooze(shell.desk, keys, _points(text)))

        question = f"Snooze {self._subject()} until it has how many more points?"
        shell.open(Ask(question, chosen, placeholder=str(_DEFAULT_SNOOZE), check=_points))

    def action_copy(self) -> None:
        self.shell.copy(" ".join(issue.url or issue.key for issue in self._all()))

    def action_copy_report(self) -> None:
        from perftriage.core.desk.issues.reports import markdown_report

        self.shell.copy(markdown_report(self.shell.desk, self._only("copy the analysis of")))

    def announce_staged(self, work: Callable[[], str]) -> None:
        review = self.shell.keymap.name("review")
        self.shell.change(lambda: f"{work()} {review} reviews.")

    def _stage(self, keys: list[str], edit: Callable[[Plan | None, Assessment], Plan]) -> None:
        from perftriage.core.desk.writes.stage import stage

        self.announce_staged(lambda: stage(self.shell.desk, keys, edit))

    def _dismiss(self, keys: list[str]) -> None:
        from perftriage.core.desk.scan.drafts import dismiss
        from perftriage.tui.dialogs.prompts import Choice, Pick

        def dismiss_all() -> str:
            for key in keys:
                dismiss(self.shell.desk, key)
            return f"Dismissed {counted(len(keys), 'draft')}. `scan --restore` brings one back."

        def chosen(answer: list[str]) -> None:
            if answer == ["dismiss"]:
                self.shell.change(dismiss_all)

        question = f"Dismiss {counted(len(keys), 'draft')}? Later scans will leave these steps out."
        self.shell.open(Pick(question, [Choice("dismiss"), Choice("keep")], chosen))

    def _ask(self, question: str, then: Callable[[str], object], *, required: str) -> None:
        from perftriage.tui.dialogs.prompts import Ask, required_text

        self.shell.open(Ask(question, then, check=required_text(required)))

    def _keys(self) -> list[str]:
        if keys := self.targets():
            return keys
        raise InputError("There is no issue here to act on.")

    def _all(self) -> list[Assessment]:
        found = (assessment_of(self.shell.desk, key) for key in self._keys())
        return [assessment for assessment in found if assessment]

    def _first(self) -> Assessment:
        if assessment := assessment_of(self.shell.desk, self._keys()[0]):
            return assessment
        raise InputError("This issue has left the queue.")

    def _writable(self) -> Assessment:
        first = self._first()
        if first.ref is None:
            raise InputError(f"A {first.source} is not on GitHub, so nothing can be written to it.")
        return first

    def _only(self, verb: str) -> Assessment:
        """An event's heading stands for its lead; several marks stand for nothing."""
        if len(self._keys()) > 1 and self.targets_are_marked():
            raise InputError(f"You can {verb} one issue at a time. Clear the marks, or open one.")
        return self._first()

    def _subject(self, keys: Sequence[str] = ()) -> str:
        first, *others = keys or self._keys()
        alone = None if others else assessment_of(self.shell.desk, first)
        return alone.label if alone else counted(len(others) + 1, "issue")


def _why_close(issue: Assessment) -> str:
    if not issue.remarks:
        return f"{issue.label} is not closable ({issue.verdict}). Why close it anyway?"
    said = [str(remark) for remark in issue.remarks[:_MOST_REMARKS]]
    if more := len(issue.remarks) - len(said):
        said.append(f"The Thread tab has {more} more.")
    return f"{' '.join(said)} Why close {issue.label} ({issue.verdict}) anyway?"


def _points(text: str) -> int:
    if not text:
        return _DEFAULT_SNOOZE
    if not (text.isdecimal() and len(text) < 5 and int(text) > 0):
        raise InputError("Give a number of points, from 1 to 9999.")
    return int(text)
