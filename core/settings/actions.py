"""The [actions] table: labels and comment templates."""

from perftriage.core.settings.section import Section


class ActionSettings(Section, frozen=True):
    untriaged_label: str = ""
    regression_labels: tuple[str, ...] = ()  # added after a transfer
    outside_cause_label: str = ""
    filing_labels: tuple[str, ...] = ()  # on a draft that is filed
    bot_repo: str = ""  # where EgorBot listens; "" when there is none
