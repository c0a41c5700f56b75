"""Whether the settings allow a measurement. It is asked of every issue, so it does no I/O."""

from perftriage.core.model.filing import Config
from perftriage.core.settings import Settings


def why_unmeasurable(settings: Settings, config: Config) -> str:
    """What stops a test of this configuration from being measured, or ""."""
    if not settings.lab.run:
        return "No benchmark command is set. Set [lab] run in config.toml."
    if not settings.code.clone:
        return "There is no clone to build from. Set [code] clone in config.toml."
    return ""
