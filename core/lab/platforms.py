"""Which hosts cover an issue's configuration. It is asked of every issue, so it does no I/O.

This limits what is measured unattended and what closes an issue, never a job that a person starts.
"""

import platform
from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec.structs import replace

from perftriage.core.lab.recipes.dotnet.support import special_options, variant
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.lab.requirements import why_unequipped, why_unsupported
from perftriage.core.lab.systems import fits, platform_in_name
from perftriage.core.model.evidence import Conditions, Coverage, Evidence
from perftriage.core.model.filing import Config, FiledTest
from perftriage.core.model.job import LOCAL_HOST
from perftriage.core.privacy import alias
from perftriage.core.settings import Settings

# Options from Go's and JMH's results. They tell benchmarks apart, and ask nothing of a build.
_OF_THE_BENCHMARK = ("Package", "Procs", "Mode", "Threads")


def configured_hosts(settings: Settings) -> list[str]:
    """The default host, then those under [hosts]."""
    return list(dict.fromkeys([settings.lab.host, *settings.hosts]))


def covers(settings: Settings, host: str, config: Config, found: str = "") -> bool:
    """Whether the host's measurements count for a test that was filed in this configuration.

    `found` is what the host said it is, such as "Linux/x64". Without it or patterns, an SSH host
    covers nothing, as only connecting tells what it is.
    """
    found = found or _known_platform(settings, host)
    return _coverage(settings, declared_for(settings, host), found, config) is not Coverage.NONE


def is_declared(settings: Settings, host: str, config: Config) -> bool:
    """Whether the host may clear a lasting step that was filed in this configuration."""
    declared, found = declared_for(settings, host), _known_platform(settings, host)
    return _coverage(settings, declared, found, config) is Coverage.DECLARED


def has_declared_host(settings: Settings, config: Config) -> bool:
    return any(is_declared(settings, host, config) for host in configured_hosts(settings))


def counts_for(settings: Settings, record: Evidence, config: Config) -> bool:
    """Whether the record was measured on a host that covers the configuration."""
    return coverage_of(settings, record, config) is not Coverage.NONE


def coverage_of(settings: Settings, record: Evidence, config: Config) -> Coverage:
    """Our own hosts go by today's settings, and a colleague's by what they had declared."""
    if record.colleague:
        return _coverage(settings, record.conditions, record.platform, config)
    if not record.host:
        return Coverage.NONE
    found = record.platform or _known_platform(settings, record.host)
    return _coverage(settings, declared_for(settings, record.host), found, config)


def declared_for(settings: Settings, host: str) -> Conditions:
    queue = settings.hosts[host].helix_queue if host in settings.hosts else ""
    platforms = _patterns(settings, host)
    return Conditions(platforms=platforms, helix_queue=settings.lab.helix.queue(queue))


def _coverage(settings: Settings, host: Conditions, found: str, config: Config) -> Coverage:
    if why_unsupported(settings, config):
        return Coverage.NONE
    if host.platforms is not None:
        names = (config.platform, config.queue, str(config))
        named = (fnmatchcase(name.lower(), one.lower()) for one in host.platforms for name in names)
        aliased = (alias("machine", one) == config.queue for one in host.platforms)  # in a draft
        return Coverage.DECLARED if any(named) or any(aliased) else Coverage.NONE
    system, _, arch = found.partition("/")
    if not (found and fits(config, system, arch) and _can_build(settings, config)):
        return Coverage.NONE
    is_its_own = host.helix_queue and host.helix_queue == settings.lab.helix.queue(config.queue)
    return Coverage.DECLARED if is_its_own else Coverage.ALIKE


def lacks_a_host(settings: Settings, config: Config) -> bool:
    """Whether the lab is set up, and yet no host covers the configuration."""
    return not (why_unequipped(settings) or hosts_for(settings, config))


def as_run_elsewhere(settings: Settings, config: Config) -> Config:
    """The nearest that a host can run which does not cover it. Own commands take any test."""
    if not _uses_recipe(settings):
        return config
    anywhere = Config(options=config.options)
    return Config() if why_unsupported(settings, anywhere) else anywhere


def can_be_tried(settings: Settings, test: FiledTest) -> bool:
    """Whether some host could run the test, though perhaps not as it was filed."""
    kind = RECIPES[settings.lab.recipe] if _uses_recipe(settings) else None
    is_measured = kind is None or kind.measures(test.counter, test.compare.unit)
    return is_measured and not why_unequipped(settings)


def are_run_alike(settings: Settings, one: Config, other: Config) -> bool:
    """Whether one host would build and run the same for both. Own commands know no options."""
    return not _uses_recipe(settings) or variant(one) == variant(other)


def hosts_for(
    settings: Settings, config: Config, found: Mapping[str, str] | None = None
) -> list[str]:
    """The configured hosts that cover it. `found` has the platforms of `hosts_to_ask`."""
    return [
        host
        for host in configured_hosts(settings)
        if may_cover(settings, host, config, None if found is None else found.get(host, ""))
    ]


def may_cover(settings: Settings, host: str, config: Config, found: str | None) -> bool:
    """With `found` None nobody has connected yet, and an SSH host of any platform may fit."""
    if found is None and host in hosts_to_ask(settings):
        return not why_unsupported(settings, config) and _can_build(settings, config)
    return covers(settings, host, config, found or "")


def hosts_to_ask(settings: Settings) -> list[str]:
    """The hosts that must be connected to before it is known what they cover."""
    return [
        host
        for host in configured_hosts(settings)
        if _patterns(settings, host) is None and not _known_platform(settings, host)
    ]


def why_no_host(settings: Settings, config: Config, found: Mapping[str, str] | None = None) -> str:
    """Why no configured host covers it, or ""."""
    if reason := why_unequipped(settings) or why_unsupported(settings, config):
        return reason
    if hosts_for(settings, config, found):
        return ""
    subject = " ".join((config.platform or "its platform", *_special(config)))
    return f"No host covers {subject}. Add one, or set [lab] platforms in config.toml."


def _uses_recipe(settings: Settings) -> bool:
    return not settings.lab.run and settings.lab.recipe in RECIPES


def _can_build(settings: Settings, config: Config) -> bool:
    return _uses_recipe(settings) or not _special(config)


def _special(config: Config) -> list[str]:
    options = tuple(option for option in config.options if option[0] not in _OF_THE_BENCHMARK)
    return special_options(replace(config, options=options))


def _patterns(settings: Settings, host: str) -> tuple[str, ...] | None:
    own = settings.hosts[host].platforms if host in settings.hosts else None
    return settings.lab.platforms if own is None else own


def _known_platform(settings: Settings, name: str) -> str:
    host = settings.hosts.get(name)
    if host is None and name == LOCAL_HOST:
        return Config(platform.system(), platform.machine()).platform
    if host is None or not host.helix_queue:
        return ""
    system, arch = platform_in_name(settings.lab.helix.queue(host.helix_queue))
    return f"{system}/{arch}" if arch else ""
