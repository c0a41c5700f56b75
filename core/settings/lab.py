"""The [lab] and [hosts.NAME] tables: what to build and run, and where."""

from perftriage.core.settings.section import Section


class HostSettings(Section, frozen=True):
    ssh: str = ""


class LabSettings(Section, frozen=True):
    build: str = ""
    run: str = ""
    recipe: str = ""
    ssh_command: str = "ssh"
    remote_dir: str = "~/.cache/perftriage"
