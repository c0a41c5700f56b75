"""Which configurations the .NET recipe can reproduce, and where. Light enough for every issue."""

from perftriage.core.model.filing import Config
from perftriage.core.settings.lab import DotnetConfiguration, DotnetSettings
from perftriage.core.units import BYTES, NANOSECONDS

PLAIN = "coreclr", DotnetConfiguration(options={})
SYSTEMS = ("Linux", "macOS")
_ALLOCATED = ("B/op", "Allocated")  # as a scan names it, and as BenchmarkDotNet does


def is_allocation(counter: str, unit: str | None) -> bool:
    return counter in _ALLOCATED and unit == BYTES


def measures(counter: str, unit: str | None) -> bool:
    """A counter without a unit is some count, and never the time."""
    return unit == NANOSECONDS or not (counter or unit) or is_allocation(counter, unit)


def special_options(config: Config) -> list[str]:
    """The options that a plain build and run would not have."""
    return [f"{name}:{value}" for name, value in config.unusual_options]


def variant(config: Config) -> frozenset[str]:
    """Its special options, whatever their order and case. Equal ones are built and run alike."""
    return frozenset(option.lower() for option in special_options(config))


def find_configuration(
    settings: DotnetSettings, config: Config
) -> tuple[str, DotnetConfiguration] | None:
    """The last entry with exactly these special options, and its name."""
    wanted = variant(config)
    for name, entry in reversed([PLAIN, *settings.configurations.items()]):
        if variant(Config(options=tuple(entry.options.items()))) == wanted:
            return name, entry
    return None


def why_unsupported_config(settings: DotnetSettings, config: Config) -> str:
    """What rules it out on every host, or ""."""
    own_commands = "Set [lab] run to measure it with your own commands."
    if config.os_family not in ("", *SYSTEMS):
        return (
            f"The .NET recipe cannot run {config.os_family}, only Linux and macOS. {own_commands}"
        )
    if find_configuration(settings, config):
        return ""
    options = ", ".join(special_options(config))
    for option, reason in settings.unsupported.items():
        if option.lower() in variant(config):
            return f"The .NET recipe cannot run {options}, which {reason}. {own_commands}"
    return (
        f"The .NET recipe cannot run {options}, as [lab.dotnet.configurations] has no entry with "
        "just those options. Add one, or set [lab] run."
    )
