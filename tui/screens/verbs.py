"""The verbs that the queue and an issue share. None of them writes to GitHub."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from perftriage.core.actions import manual
from perftriage.core.actions.resolutions import Resolution, check_as_seen, resolve
from perftriage.core.actions.rules.waits import odd_levels
from perftriage.core.desk.audit import known_login
from perftriage.core.desk.issues.followed import acknowledge
from perftriage.core.desk.issues.numbers import locate
from perftriage.core.desk.issues.proposals import people_to_ping, with_egorbot
from perftriage.core.desk.issues.reports import markdown_report, with_analysis
from perftriage.core.desk.issues.resolve import fetch_login
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.setups import has_vouched, stop_vouching, vouch
from perftriage.core.desk.scan.drafts import dismiss
from perftriage.core.desk.triage import decisions
from perftriage.core.desk.writes.stage import stage, stage_closable, stage_proposals
from perftriage.core.desk.writes.undo import unstage_or_undo
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import IssueRef, IssueSource
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan, WriteKind
from perftriage.core.model.view import View
from perftriage.core.queue.views import view_of
from perftriage.core.text import counted
from perftriage.tui.dialogs.browse import browse
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick, menu, required_text
from perftriage.tui.dialogs.writes import CommentDialog, LabelPick, ask_resolution
from perftriage.tui.screens.jobs.launch import launch, launch_fix
from perftriage.tui.shell import Shell


@dataclass
class Verbs:
    """What a key can do to the chosen issues."""

    shell: Shell
    targets: list[str]
    are_marked: bool
    test_id: str | None
    before_staging: Callable[[], None]

    def action_stage_plan(self) -> None:
        followed = filter(None, map(self.shell.snapshot.queue.followed.get, self._keys()))
        shown = {row.key: row.hand_over for row in followed if row.hand_over}
        if any(one.news(self.shell.desk.clock.now()) for one in shown.values()):
            self.before_staging()
            self.shell.record(lambda: acknowledge(self.shell.desk, shown))
            return
        keys = [key for key in self._keys() if not self.shell.snapshot.is_approved(key)]
        if not keys:
            outbox = self.shell.keymap.name("outbox")
            raise InputError(f"That is approved already. {outbox} shows how it goes.")
        self._announce_staged(lambda: stage_proposals(self.shell.desk, keys))

    def action_close(self) -> None:
        keys, settings = self._keys(), self.shell.desk.settings
        staged = self.shell.snapshot.queue.staged
        if self._first().source is IssueSource.DRAFT:
            self._dismiss(keys)
            return
        issues = self._all()
        is_plain_noise = all(issue.closable and issue.verdict is Verdict.NOISE for issue in issues)
        closing = [key for key in keys if key in staged and staged[key].has(WriteKind.CLOSE)]
        needs_a_look = len(issues) > 1 and all(issue.remarks for issue in issues)
        if (is_plain_noise and closing != keys) or needs_a_look or issues[0].ref is None:
            # The last two are refused there, each with its cause, before any question is asked.
            self._stage(keys, lambda plan, issue: manual.close_as_noise(plan, issue, settings))
            return
        seen = {issue.key: issue for issue in issues}

        def chosen(resolution: Resolution, note: str) -> None:
            def close(plan: Plan | None, issue: Assessment) -> Plan:
                check_as_seen(seen.get(issue.key, issue), issue, in_bulk=len(keys) > 1)
                return resolve(plan, issue, settings, resolution, note)

            self._stage(keys, close)

        ask_resolution(self.shell, issues, chosen)

    def action_claim(self) -> None:
        keys, shell, first = self._keys(), self.shell, self._writable()
        if all(issue.own_assignee for issue in self._all()):
            self._stage(keys, manual.release)
            return
        if not (login := known_login(shell.desk)):

            async def claim_once_known() -> None:
                await shell.network(lambda: fetch_login(shell.desk))
                self.action_claim()

            shell.start(claim_once_known())
            return

        def take_over() -> None:
            self._stage(keys, lambda plan, issue: manual.claim(plan, issue, login, take_over=True))

        if len(keys) == 1 and first.claimant:
            question = f"{first.claimant} has claimed {first.label}."
            shell.open(menu(question, {"leave it": None, "take it over": take_over}))
        else:
            self._stage(keys, lambda plan, issue: manual.claim(plan, issue, login))

    def action_label(self) -> None:
        keys, first = self._keys(), self._writable()
        staged = self.shell.snapshot.queue.staged.get(first.key)
        repo = next((write.repo for write in staged.steps if write.repo), "") if staged else ""
        present = set(first.labels).intersection(*(issue.labels for issue in self._all()))

        def chosen(names: list[str]) -> None:
            add, remove = [name for name in names if name not in present], present - set(names)
            self._stage(keys, lambda plan, issue: manual.label(plan, issue, add, sorted(remove)))

        question = f"Labels of {self._subject()}"
        self.shell.open(LabelPick(question, repo or first.repo, sorted(present), chosen))

    def action_ping(self) -> None:
        keys, settings = self._keys(), self.shell.desk.settings
        choices = [Choice(name) for name in people_to_ping(self._writable())]

        def chosen(people: list[str]) -> None:
            names = [name for entry in people for name in entry.replace(",", " ").split()]
            self._stage(keys, lambda plan, issue: manual.ping(plan, issue, settings, names))

        question = f"Ping whom on {self._subject()}?"
        if not choices:
            question += " No culprit is measured or confirmed, so nobody is suggested."
        self.shell.open(Pick(question, choices, chosen, several=True, open_ended=True))

    def action_transfer(self) -> None:
        repo = self.shell.desk.settings.github.code_repo
        self._stage(self._keys(), lambda plan, issue: manual.transfer(plan, issue, repo))

    def action_comment(self) -> None:
        keys = self._keys()

        def written(text: str) -> None:
            self._stage(keys, lambda plan, issue: manual.comment(plan, issue, text))

        title = f"Comment on {self._subject()}"
        self.shell.open(CommentDialog(title, written, key=self._writable().key, purpose="comment"))

    def action_duplicate(self) -> None:
        event, desk = self._writable().event, self.shell.desk
        # A whole event closes as duplicates of its lead, which stays open.
        keys = [key for key in self._keys() if not event or key != event.lead] or self._keys()

        def original(text: str) -> IssueRef:
            if (ref := locate(desk, text)) is None:
                raise InputError("Give a number, owner/name#number or an issue's address.")
            return ref

        def chosen(text: str) -> None:
            of = original(text)
            self._stage(keys, lambda plan, issue: manual.duplicate(plan, issue, desk.settings, of))

        lead = event.lead if event and event.lead not in keys else ""
        question = f"Close {self._subject(keys)} as a duplicate of which issue?"
        self.shell.open(Ask(question, chosen, value=lead, check=original))

    def action_post_analysis(self) -> None:
        self._stage(self._keys(), lambda plan, issue: with_analysis(self.shell.desk, plan, issue))

    def action_ask_bot(self) -> None:
        desk, test = self.shell.desk, self.test_id
        self._stage(self._keys(), lambda plan, issue: with_egorbot(desk, plan, issue, test))

    def action_unstage(self) -> None:
        keys = self._keys()
        self.shell.record(lambda: unstage_or_undo(self.shell.desk, keys))

    def action_verify(self) -> None:
        launch(self.shell, self._only("verify"), "verify", self.test_id)

    def action_bisect(self) -> None:
        issue = self._only("bisect")
        agreed = issue.event.range if issue.event and len(self.targets) > 1 else None
        launch(self.shell, issue, "bisect", self.test_id, within=agreed)

    def action_verify_fix(self) -> None:
        launch_fix(self.shell, self._only("measure a fix of"), self.test_id)

    def action_browse(self) -> None:
        issue = self._only("open the pages of")
        browse(self.shell, issue, issue.test(self.test_id or ""))

    def action_outside_cause(self) -> None:
        keys, shell = self._keys(), self.shell
        ask = Ask(
            f"What changed outside the code for {self._subject()}? This goes in the comment.",
            lambda note: shell.record(
                lambda: decisions.record_outside_cause(shell.desk, keys, note)
            ),
            check=required_text("Say what changed, or cancel."),
        )
        shell.open(ask)

    def action_vouch(self) -> None:
        shell, issue = self.shell, self._only("vouch for the measurement of")
        if odd := next((test for test in issue.tests if test.odd), None):
            question = f"{odd_levels(odd)}. Do the commands run the test that they are given?"
            answer, work = (
                "Yes, trust their levels on every issue",
                lambda: vouch(shell.desk, issue.key),
            )
        elif has_vouched(shell.desk):
            question = "You have vouched for the lab's commands. Take that back?"
            answer, work = "Yes, take it back", lambda: stop_vouching(shell.desk)
        else:
            raise InputError("None of its tests was measured far from its filed level.")
        shell.open(menu(question, {"No": None, answer: lambda: shell.record(work)}))

    def action_snooze(self) -> None:
        keys, shell, queue = self._keys(), self.shell, self.shell.snapshot.queue
        if keys[0] in queue.rows and view_of(queue.rows[keys[0]], queue.snoozes) is View.SNOOZED:
            shell.record(lambda: decisions.wake(shell.desk, keys))
            return

        def chosen(text: str) -> None:
            shell.record(lambda: decisions.snooze(shell.desk, keys, _points(text)))

        question = f"Snooze {self._subject()} until it has how many more points?"
        shell.open(Ask(question, chosen, placeholder=str(decisions.USUAL_SNOOZE), check=_points))

    def action_copy(self) -> None:
        self.shell.copy(" ".join(issue.url or issue.key for issue in self._all()))

    def action_copy_report(self) -> None:
        self.shell.copy(markdown_report(self.shell.desk, self._only("copy the analysis of")))

    def action_join(self) -> None:
        self.before_staging()
        self.shell.record(lambda: decisions.join(self.shell.desk, self.targets))

    def split_off(self, key: str) -> None:
        self.shell.record(lambda: decisions.split(self.shell.desk, key))

    def stage_closable(self, keys: list[str], remark: str) -> None:
        shell = self.shell
        self._announce_staged(lambda: stage_closable(shell.desk, keys) + remark)

    def _announce_staged(self, work: Callable[[], str]) -> None:
        self.before_staging()
        review = self.shell.keymap.name("review")
        self.shell.record(lambda: f"{work()} {review} reviews.")

    def _stage(self, keys: list[str], edit: Callable[[Plan | None, Assessment], Plan]) -> None:
        self._announce_staged(lambda: stage(self.shell.desk, keys, edit))

    def _dismiss(self, keys: list[str]) -> None:
        def dismiss_all() -> str:
            for key in keys:
                dismiss(self.shell.desk, key)
            return f"Dismissed {counted(len(keys), 'draft')}. `scan --restore` brings one back."

        question = f"Dismiss {counted(len(keys), 'draft')}? Later scans will leave these steps out."
        actions = {"dismiss": lambda: self.shell.record(dismiss_all), "keep": None}
        self.shell.open(menu(question, actions))

    def _keys(self) -> list[str]:
        if self.targets:
            return self.targets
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
        if len(self._keys()) > 1 and self.are_marked:
            raise InputError(f"You can {verb} one issue at a time. Clear the marks, or open one.")
        first = self._first()
        if len(self.targets) > 1 and first.event:  # the view may hide the lead
            return assessment_of(self.shell.desk, first.event.lead) or first
        return first

    def _subject(self, keys: Sequence[str] = ()) -> str:
        first, *others = keys or self._keys()
        alone = None if others else assessment_of(self.shell.desk, first)
        return alone.label if alone else counted(len(others) + 1, "issue")


def _points(text: str) -> int:
    if not text:
        return decisions.USUAL_SNOOZE
    if not (text.isdecimal() and len(text) < 5 and int(text) > 0):
        raise InputError("Give a number of points, from 1 to 9999.")
    return int(text)
