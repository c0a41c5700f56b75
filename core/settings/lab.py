"""The [lab] and [hosts.NAME] tables: what to build and run, and where."""

from perftriage.core.settings.section import PositiveFloat, PositiveInt, Section


class HostSettings(Section, frozen=True):
    ssh: str = ""  # the destination; the host's own name when empty
    ssh_command: str = ""  # these two replace [lab]'s
    remote_dir: str = ""


class LabSettings(Section, frozen=True):
    build: str = ""
    run: str = ""
    wall_clock: bool = False
    bdn_json: str = ""
    recipe: str = ""
    host: str = "local"
    ssh_command: str = "ssh"
    remote_dir: str = "~/.cache/perftriage"
    build_timeout_minutes: PositiveFloat = 180
    run_timeout_minutes: PositiveFloat = 30
    cache_gb: PositiveFloat = 50
    max_runs: PositiveInt = 400
    max_builds: PositiveInt = 40
    max_minutes: PositiveFloat = 24 * 60
