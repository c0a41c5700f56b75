"""The [actions] table: labels and comment templates."""

from string import Formatter
from typing import Annotated

from msgspec import Meta

from perftriage.core.errors import SettingsError
from perftriage.core.model.judgement import EVEN_CHANCE, RISK
from perftriage.core.settings.resolutions import BUILT_IN, NOISE, ResolutionSettings
from perftriage.core.settings.section import Repo, SettingsTable

_PLACEHOLDERS = {
    "noise_comment": ("why",),
    "recovered_comment": ("when",),
    "improvement_comment": ("why",),
    "duplicate_comment": ("lead", "culprit"),
    "related_comment": ("issue", "culprit"),
    "culprit_comment": ("headline", "culprit", "how", "tests"),
    "range_comment": ("headline", "range"),
    "ping_comment": ("people",),
    "pull_comment": ("headline", "issue", "how", "tests"),
    "outside_cause_comment": ("why",),
    "not_reproduced_comment": ("why",),
    "too_small_comment": ("why",),
    "grown_comment": ("why",),
    "reopen_comment": ("why",),
    "not_fixed_comment": ("why",),
    "correction_comment": ("culprit",),
    "pull_correction_comment": ("issue",),
    "not_duplicate_comment": ("culprit",),
}
_IN_REPRO = ("good", "bad", "test", "filter", "options", "framework")


class NamedConfiguration(SettingsTable, frozen=True):
    """What comments call the configurations with these options."""

    options: dict[str, str]
    repro: str | None = None  # fills {options} in a repro command; unset, there is no command


class ActionSettings(SettingsTable, frozen=True):
    closable_chance: Annotated[float, Meta(ge=0, le=EVEN_CHANCE)] = RISK
    smallest_change: Annotated[float, Meta(ge=0, le=100)] = 0.0  # of interest, in percent
    untriaged_label: str = ""
    regression_labels: tuple[str, ...] = ()  # added after a transfer
    outside_cause_label: str = ""
    filing_labels: tuple[str, ...] = ()  # on a draft that is filed
    bot_repo: Repo = ""  # where EgorBot listens; "" when there is none

    # The opening of each comment. Lists and folded details follow it.
    noise_comment: str = "This looks like noise. {why}"
    recovered_comment: str = "This has recovered: it was back at its earlier level {when}."
    improvement_comment: str = "This is an improvement, so there is nothing to fix. {why}"
    duplicate_comment: str = "Duplicate of {lead}\n\nThe cause looks to be the same, {culprit}."
    related_comment: str = "Related to {issue}, likely through {culprit}."
    culprit_comment: str = "{headline} since {culprit}."
    range_comment: str = "{headline}, from a commit {range}. We could not tell which."
    ping_comment: str = "{people}, could you take a look?"
    pull_comment: str = "{headline} since this change. The details are in {issue}."
    outside_cause_comment: str = "This does not look to come from a change in the code. {why}"
    not_reproduced_comment: str = "This did not reproduce. {why}"
    too_small_comment: str = "This is too small to pursue. {why}"
    grown_comment: str = "Reopening: this was closed as too small, but it has grown. {why}"
    reopen_comment: str = "Reopening: this was closed as noise, but the change has lasted. {why}"
    not_fixed_comment: str = "Reopening: this was closed as fixed, but it has not recovered. {why}"
    correction_comment: str = (
        "Correction: we have ruled out {culprit} as the cause. Sorry for the noise."
    )
    pull_correction_comment: str = (
        "Correction: we have ruled this change out as the cause of {issue}, so there is nothing to "
        "do here. Sorry for the noise."
    )
    not_duplicate_comment: str = (
        "Reopening: this was closed as a duplicate because of {culprit}, which has been ruled out."
    )

    repro_commands: dict[str, str] = {}  # by code repository
    configurations: dict[str, NamedConfiguration] = {}
    resolutions: dict[str, ResolutionSettings] = {}

    def __post_init__(self) -> None:
        templates = [(key, getattr(self, key), allowed) for key, allowed in _PLACEHOLDERS.items()]
        commands = ((repo, text) for repo, text in self.repro_commands.items() if text)
        templates += [(f'repro_commands."{repo}"', text, _IN_REPRO) for repo, text in commands]
        for name, resolution in self.resolutions.items():
            key = f"resolutions.{name}.comment"
            if name not in BUILT_IN and resolution.comment is None:
                raise SettingsError(f"The setting actions.{key} is missing. Give its wording.")
            if resolution.comment or (name == NOISE and resolution.comment == ""):
                templates.append((key, resolution.comment, ("note", "tests")))
        for key, template, allowed in templates:
            if problem := _template_problem(template, allowed):
                offered = ", ".join(f"{{{name}}}" for name in allowed)
                raise SettingsError(
                    f"The setting actions.{key} {problem}. It can use {offered}; "
                    "write {{ and }} for braces."
                )


def _template_problem(template: str, allowed: tuple[str, ...]) -> str:
    try:
        fields = list(Formatter().parse(template))
    except ValueError:
        return "has an unmatched brace"
    for _, name, spec, conversion in fields:
        if name is not None and (name not in allowed or spec or conversion):
            return f"has a placeholder that cannot be filled, {{{name}}}"
    return "" if template.strip() else "is empty"
