"""A request to EgorBot, the only bot command that we write. It is built from parsed fields."""

import re

from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.filing import CommitRange, Config

_COMMAND = re.compile(r"^([\W_]*?)(@)(EgorBo?t\w*)", re.IGNORECASE | re.MULTILINE)
_HASH = re.compile(r"[0-9a-fA-F]{7,40}")
# Always spelt in full: to the bot, a bare -arm64 means Apple Silicon.
_TARGETS = {
    ("Linux", "x64"): "-linux_x64",
    ("Linux", "arm64"): "-linux_arm64",
    ("Windows", "x64"): "-windows_x64",
    ("Windows", "arm64"): "-windows_arm64",
    ("macOS", "arm64"): "-osx_arm64",
}
# The bot's processor that is nearest to the lab's, by a word in the queue's name. Its own choice
# is AMD on x64 and Cobalt on arm64, which suits the other queues.
_PROCESSORS = {
    ("tiger", "x64"): "cascadelake",
    ("ampere", "arm64"): "ampere",
}
_AZURE_SYSTEMS = {"Linux": "ubuntu24", "Windows": "windows"}


def request(test: TestAssessment) -> str:
    """The test's culprit or top suspect against its parent, or else the ends of its range."""
    return f"@EgorBot {arguments(test)}"


def arguments(test: TestAssessment, span: CommitRange | None = None) -> str:
    """With `span`, for its ends."""
    asked = replace(test, culprits=(), range=span) if span else test
    return f'{_target(test.filed.config)} -commits {_commits(asked)} --filter "{_glob(test)}"'


def is_request(text: str) -> bool:
    return text.startswith("@EgorBot ")


def disarm(text: str) -> str:
    """Typed or pasted text, with no line left that the bot would obey, even in a code block."""
    return _COMMAND.sub("\\1`\\2\u200b\\3`", text)


def _target(config: Config) -> str:
    target = _TARGETS.get((config.os_family, config.arch.lower()))
    unusual = [f"{name}:{value}" for name, value in config.unusual_options]
    if target is None or unusual:
        what = ", ".join(unusual) or f"{config.os} {config.arch}".strip() or "an unknown platform"
        raise InputError(f"EgorBot cannot run {what}. Measure it on a host of your own.")
    system = _AZURE_SYSTEMS.get(config.os_family)
    for (word, arch), processor in _PROCESSORS.items():
        if system and word in config.queue.lower() and arch == config.arch.lower():
            return f"-{system}_azure_{processor}"
    return target


def _commits(test: TestAssessment) -> str:
    commit = test.culprits[0].commit if test.culprits else None
    if commit and _HASH.fullmatch(commit.sha):
        return f"{commit.sha}~1,{commit.sha}"
    if test.range and all(map(_HASH.fullmatch, (test.range.baseline, test.range.compare))):
        return f"{test.range.baseline},{test.range.compare}"
    raise InputError("The test has no commit range for EgorBot. Pick one in its chart.")


def _glob(test: TestAssessment) -> str:
    """Whatever a shell, the bot or GitHub might read becomes a wildcard."""
    glob = re.sub(r"[^A-Za-z0-9_.]+", "*", test.filed.name)
    if not re.search("[A-Za-z]", glob):
        raise InputError("The test's name gives EgorBot nothing to filter by. Choose another test.")
    return glob if glob.endswith("*") else f"{glob}*"
