"""Chooses a recipe and a host by name, and touches neither the network nor the host."""

from collections.abc import Mapping, Sequence
from functools import partial

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.errors import SettingsError
from perftriage.core.lab.hosts.host import HostLimits, ShellHost
from perftriage.core.lab.hosts.shell import Connection, LocalConnection
from perftriage.core.lab.hosts.ssh import SshConnection
from perftriage.core.lab.protocols import Host, Observer, Recipe
from perftriage.core.lab.recipes.commands import OwnCommands
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.lab.requirements import why_no_recipe
from perftriage.core.model.job import LOCAL_HOST, Request
from perftriage.core.model.reading import Reading
from perftriage.core.settings import Settings
from perftriage.core.settings.history import FileSettings
from perftriage.core.settings.lab import HostSettings, LabSettings


def host_names(settings: Settings) -> list[str]:
    """The hosts' names, the default one first."""
    return list(dict.fromkeys([settings.lab.host, LOCAL_HOST, *settings.hosts]))


def recipe_for(desk: Desk, request: Request, others: Sequence[str] = ()) -> Recipe:
    if not request.recipe:
        return OwnCommands(request, partial(_read_results, desk.settings.history.files))
    if reason := why_no_recipe(desk.settings, request.recipe):
        raise SettingsError(reason)
    kind = RECIPES[request.recipe]
    return kind.create(desk.settings.lab, request, others, desk.transport, desk.clock)


def _read_results(options: FileSettings, texts: Mapping[str, str]) -> list[Reading]:
    from perftriage.core.history.files.launch import read_launch  # slow, and seldom needed

    return read_launch(texts, options)


def host_for(desk: Desk, name: str, clone: str, token: str, observer: Observer) -> Host:
    """Makes a configured host or any ssh destination. `token` tags the job's processes."""
    lab, host = desk.settings.lab, desk.settings.hosts.get(name, HostSettings())
    if host.helix_queue:
        return _helix_host(desk, host.helix_queue, clone, observer)
    connection: Connection
    if name == LOCAL_HOST and name not in desk.settings.hosts:
        connection, root = LocalConnection(), str(desk.home.lab)
    else:
        connection = SshConnection(host.ssh_command or lab.ssh_command, host.ssh or name)
        root = host.remote_dir or lab.remote_dir
    return ShellHost(connection, root, clone, _limits(lab), token, observer)


def _helix_host(desk: Desk, queue: str, clone: str, observer: Observer) -> Host:
    from perftriage.core.lab.helix.host import HelixHost
    from perftriage.core.lab.helix.http import Credentials, HelixSession

    helix, limits = desk.settings.lab.helix, _limits(desk.settings.lab)
    if not (helix.url and helix.storage):
        raise SettingsError("Helix has no address. Set [lab.helix] url and storage.")
    credentials = Credentials(helix.entra_scope, desk.user)
    session = HelixSession(helix, credentials, desk.transport, desk.clock, observer)
    return HelixHost(
        session, helix.queue(queue), clone, limits, helix.deadline_minutes, desk.clock, observer
    )


def _limits(lab: LabSettings) -> HostLimits:
    return HostLimits(
        lab.build_timeout_minutes * MINUTE, lab.run_timeout_minutes * MINUTE, lab.cache_gb
    )
