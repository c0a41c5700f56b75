"""Which configurations the .NET recipe can reproduce, and where. Light enough for every issue."""

from perftriage.core.model.filing import Config

# Any other option must be off: it would need another runtime, or switches that only the lab knows.
_PLAIN_OPTIONS = {"compilationmode": "tiered", "runkind": "micro", "runtimetype": "coreclr"}
SYSTEMS = ("Linux", "macOS")


def special_options(config: Config) -> list[str]:
    """The options that a plain build and run would not have."""
    return [
        f"{name}:{value}"
        for name, value in config.options
        if value.lower() != _PLAIN_OPTIONS.get(name.lower(), "false")
    ]


def why_unsupported_config(config: Config) -> str:
    """What rules it out on every host, or ""."""
    unusual = special_options(config)
    if config.os_family not in ("", *SYSTEMS):
        unusual.insert(0, config.os_family)
    if not unusual:
        return ""
    return (
        f"The .NET recipe cannot run {', '.join(unusual)}, only CoreCLR microbenchmarks on Linux "
        "and macOS. Set [lab] run to measure it with your own commands."
    )
