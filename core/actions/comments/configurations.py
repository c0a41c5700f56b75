"""Configurations and hosts, as an author knows them."""

from collections.abc import Iterable

from msgspec.structs import replace

from perftriage.core.markdown import plain
from perftriage.core.model.evidence import Evidence
from perftriage.core.model.filing import Config
from perftriage.core.privacy import measured_on
from perftriage.core.settings.actions import ActionSettings, NamedConfiguration
from perftriage.core.text import listed

_MOST_NAMED = 6


def known_as(config: Config, settings: ActionSettings) -> tuple[str, NamedConfiguration, list[str]]:
    """The entry that has most of its options, with its name, and the unusual options left over."""
    entries = [
        (name, entry)
        for name, entry in settings.configurations.items()
        if all(config.option(key) == value.lower() for key, value in entry.options.items())
    ]
    nothing = "", NamedConfiguration({})
    name, entry = max(reversed(entries), key=lambda one: len(one[1].options), default=nothing)
    covered = {key.lower() for key in entry.options}
    rest = [f"{key}:{value}" for key, value in config.unusual_options if key.lower() not in covered]
    return name if covered else "", entry, rest


def configuration_name(config: Config, settings: ActionSettings) -> str:
    """Such as "Linux/x64", or "Linux/x64 (Mono interpreter)"."""
    where, how = config.platform, _runtime(config, settings)
    return plain(f"{where} ({how})" if where and how else where or how)


def _runtime(config: Config, settings: ActionSettings) -> str:
    name, _, rest = known_as(config, settings)
    return ", ".join(filter(None, (name, *rest)))


def as_measured(config: Config, record: Evidence | None) -> Config:
    """The filed configuration, with the options that the measurement had in place of its own."""
    if record is None or record.options is None or {*record.options} == {*config.unusual_options}:
        return config
    return replace(config, options=record.options)


def unlike_filed(record: Evidence, config: Config, settings: ActionSettings) -> str:
    """Such as ", not on Windows/arm64", if the test was not measured as it was filed."""
    if config.platform and config.platform.lower() != record.platform.lower():
        return f", not on {configuration_name(config, settings)}"
    if (measured := as_measured(config, record)) is config:
        return ""
    filed = _runtime(config, settings)
    return plain(f", not with {filed}" if filed else f", with {_runtime(measured, settings)}")


def configuration_names(configs: Iterable[Config], settings: ActionSettings) -> str:
    """Each once, in a sentence's list. Empty if none is known."""
    names = dict.fromkeys(configuration_name(config, settings) for config in configs)
    return listed([name for name in names if name], _MOST_NAMED)


def host_of(record: Evidence) -> str:
    return plain(measured_on(record.platform, record.processor))
