"""Whether the settings allow a measurement. It is asked of every issue, so it does no I/O."""

import platform

from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.lab.systems import fits, platform_in_name
from perftriage.core.model.evidence import setup_of
from perftriage.core.model.filing import Config
from perftriage.core.model.job import LOCAL_HOST, Commands
from perftriage.core.settings import Settings


def why_unmeasurable(settings: Settings, config: Config) -> str:
    """What stops a test of this configuration from being measured on a configured host, or ""."""
    if reason := why_unequipped(settings) or why_unsupported(settings, config):
        return reason
    if settings.lab.run or _fits(settings, suitable_host(settings, config), config):
        return ""
    return f"No host is {config.platform}. Add one under [hosts] in config.toml."


def why_unequipped(settings: Settings) -> str:
    """What stops every issue from being measured, or ""."""
    lab = settings.lab
    if not lab.run and (reason := why_no_recipe(settings, lab.recipe)):
        return reason
    if (lab.run or RECIPES[lab.recipe].needs_clone) and not settings.code.clone:
        return "There is no clone to build from. Set [code] clone in config.toml."
    return ""


def why_unsupported(settings: Settings, config: Config) -> str:
    """What stops this configuration on every host, or "". The user's commands know their own."""
    kind = None if settings.lab.run else RECIPES.get(settings.lab.recipe)
    return kind.why_unsupported(settings.lab, config) if kind else ""


def why_no_recipe(settings: Settings, name: str) -> str:
    if not name:
        return "No benchmark command is set. Set [lab] run in config.toml."
    if name not in RECIPES:
        names = " or ".join(f'"{known}"' for known in RECIPES)
        return f"There is no recipe {name!r}. Set [lab] recipe to {names}, or [lab] run."
    return RECIPES[name].why_not_set_up(settings.lab)


def suitable_host(settings: Settings, config: Config) -> str:
    """The default host, unless the recipe needs another. Then the issue's own queue is best."""
    lab = settings.lab
    if lab.run:
        return lab.host
    filed = lab.helix.queue(config.queue)
    own = [
        n for n, h in settings.hosts.items() if filed and lab.helix.queue(h.helix_queue) == filed
    ]
    names = (lab.host, *own, *settings.hosts, LOCAL_HOST)
    return next((name for name in names if _fits(settings, name, config)), lab.host)


def _fits(settings: Settings, name: str, config: Config) -> bool:
    """Whether a host may fit. Only connecting tells what an SSH host is, so any may."""
    host = settings.hosts.get(name)
    if host is None and name == LOCAL_HOST:
        return fits(config, Config(platform.system()).os_family, platform.machine())
    if host is None or not host.helix_queue:
        return True
    system, arch = platform_in_name(settings.lab.helix.queue(host.helix_queue))
    return system == "Linux" and fits(config, system, arch)


def recipe_and_commands(settings: Settings) -> tuple[str, Commands]:
    """What the settings measure an issue with."""
    lab = settings.lab
    commands = Commands(lab.build, lab.run, lab.wall_clock, lab.result, lab.match)
    return "" if lab.run else lab.recipe, commands


def current_setup(settings: Settings) -> str:
    return setup_with(settings, *recipe_and_commands(settings))


def setup_with(settings: Settings, recipe: str, commands: Commands) -> str:
    """A recipe with another SDK or interpreter is another way of measuring."""
    tools = RECIPES[recipe].chosen_tools(settings.lab) if recipe in RECIPES else ()
    return setup_of(" ".join((recipe, *tools)) if any(tools) else recipe, commands)
