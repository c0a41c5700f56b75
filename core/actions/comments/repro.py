"""The command with which an author compares two commits. It is never one of [lab]'s."""

import re
import shlex

from perftriage.core.actions.comments.configurations import known_as
from perftriage.core.markdown import code_block, inert_in_shell, paragraphs
from perftriage.core.model.filing import FiledTest
from perftriage.core.settings import Settings

_HEADING = "To compare the two commits:"
_COMMAND = re.compile(rf"^{_HEADING}\n\n(`{{3,}})sh\n(.*?)\n\1$", re.DOTALL | re.MULTILINE)
_REVISION = re.compile(r"[0-9a-fA-F]{7,64}(~1)?")
_FRAMEWORK = re.compile(r"net\d+\.\d+")
# BenchmarkDotNet's filter has no escape. These would not get through every shell and its parser.
_NOT_IN_FILTER = re.compile(r"[^\w .,:;()<>\[\]{}=+/#~-]", re.ASCII)


def repro_command(
    test: FiledTest, good: str, bad: str, settings: Settings, framework: str = ""
) -> str:
    """A code block, or "" if the team has no command that would run this configuration.

    `framework` is the one that was measured, if any was.
    """
    commands = {repo.lower(): text for repo, text in settings.actions.repro_commands.items()}
    template = commands.get(settings.github.code_repo.lower(), "").strip()
    if not (template and _REVISION.fullmatch(good) and _REVISION.fullmatch(bad)):
        return ""
    _, entry, rest = known_as(test.config, settings.actions)
    if "{options}" in template and (rest or entry.repro is None):
        return ""
    measured, dotnet = framework if _FRAMEWORK.fullmatch(framework) else "", settings.lab.dotnet
    command = template.format(
        good=good,
        bad=bad,
        test=_quoted(test.name),
        filter=_quoted(_NOT_IN_FILTER.sub("?", test.name)),
        options=entry.repro,
        framework=measured or dotnet.framework or dotnet.usual_framework,
    )
    return paragraphs(_HEADING, code_block(command, "sh"))


def commands_in(comment: str) -> list[str]:
    """A team writes its template to be posted, so the paths in it are not private."""
    return [found[2] for found in _COMMAND.finditer(comment)]


def _quoted(name: str) -> str:
    quoted = shlex.quote(name)
    return inert_in_shell(quoted if quoted.startswith("'") else f"'{name}'")
