"""Choosing a recipe and a host by name. Choosing touches neither the network nor the host."""

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.errors import SettingsError
from perftriage.core.lab.clone import Clone
from perftriage.core.lab.hosts.host import Limits, ShellHost
from perftriage.core.lab.hosts.shell import Link, LocalLink
from perftriage.core.lab.hosts.ssh import SshLink
from perftriage.core.lab.own_commands import OwnCommands
from perftriage.core.lab.protocols import Host, Observer, Recipe
from perftriage.core.model.job import LOCAL_HOST, Request
from perftriage.core.settings import Settings
from perftriage.core.settings.lab import HostSettings


def host_names(settings: Settings) -> list[str]:
    """The default one first."""
    return list(dict.fromkeys([settings.lab.host, LOCAL_HOST, *settings.hosts]))


def recipe_for(desk: Desk, request: Request) -> Recipe:
    if request.recipe:
        raise SettingsError(f"There is no recipe {request.recipe!r}. Set [lab] run instead.")
    return OwnCommands(request.commands, request.test)


def host_for(desk: Desk, name: str, clone: str, token: str, observer: Observer) -> Host:
    """`name` is a configured host or any ssh destination; `token` tags the job's processes."""
    return shell_host_for(desk, name, clone, token, observer)


def shell_host_for(desk: Desk, name: str, clone: str, token: str, observer: Observer) -> ShellHost:
    lab = desk.settings.lab
    link: Link
    if name == LOCAL_HOST and name not in desk.settings.hosts:
        link, root = LocalLink(), str(desk.home.lab)
    else:
        host = desk.settings.hosts.get(name, HostSettings())
        link = SshLink(host.ssh_command or lab.ssh_command, host.ssh or name)
        root = host.remote_dir or lab.remote_dir
    limits = Limits(
        lab.build_timeout_minutes * MINUTE, lab.run_timeout_minutes * MINUTE, lab.cache_gb
    )
    return ShellHost(link, root, Clone(clone) if clone else None, limits, token, observer)
