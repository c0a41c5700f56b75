"""The [lab] and [hosts.NAME] tables: what to build and run, and where."""

from typing import Annotated, Literal

from msgspec import Meta

from perftriage.core.settings.section import PositiveFloat, PositiveInt, SettingsTable, Url

Archive = Literal["coreclr", "mono"]
_Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]


class HostSettings(SettingsTable, frozen=True):
    ssh: str = ""  # the destination; the host's own name when empty
    ssh_command: str = ""  # these two replace [lab]'s
    remote_dir: str = ""
    helix_queue: str = ""  # makes it a fleet in place of a box
    platforms: tuple[str, ...] | None = None  # replaces [lab]'s

    def __post_init__(self) -> None:
        if self.helix_queue and (self.ssh or self.ssh_command or self.remote_dir):
            raise ValueError("a host has either helix_queue or the settings for ssh, not both")


class DotnetConfiguration(SettingsTable, frozen=True):
    """How the .NET recipe runs the tests that were filed with these options."""

    options: dict[str, str]
    archive: Archive = "coreclr"
    variables: dict[_Variable, str] = {}  # for the benchmark's process
    build_variables: dict[_Variable, str] = {}  # for compiling the benchmarks
    arguments: tuple[str, ...] = ()  # for BenchmarkDotNet


class DotnetSettings(SettingsTable, frozen=True):
    framework: str = ""  # else that of each range's older end
    usual_framework: str = ""  # for a comment's command, if no job has chosen one
    build_cache: Url = ""
    runtime: str = ""  # these two are whatever `git clone` takes
    benchmarks: str = ""
    benchmarks_ref: str = "main"
    sdk: Annotated[str, Meta(pattern=r"^(\d[\w.+-]*)?$")] = ""  # a version; else the newest
    other_tests: Annotated[int, Meta(ge=0)] = 5  # of the issue, beside the job's own
    other_seconds: PositiveFloat = 30  # what they may add to a run, together
    configurations: dict[str, DotnetConfiguration] = {}
    unsupported: dict[str, str] = {}  # by option, a clause that says what it lacks


class PythonSettings(SettingsTable, frozen=True):
    interpreter: str = ""  # else the one that a test's results name, or python3
    asv_conf: str = ""  # else the clone's own


class HelixSettings(SettingsTable, frozen=True):
    url: Url = ""
    storage: Url = ""  # {account} stands for the account that Helix names
    entra_scope: str = ""  # signs in through the Azure CLI, in place of HELIX_TOKEN
    deadline_minutes: PositiveFloat = 12 * 60
    queues: dict[str, str] = {}  # from an issue's name for a queue to Helix's

    def queue(self, name: str) -> str:
        return self.queues.get(name, name)


class LabSettings(SettingsTable, frozen=True):
    build: str = ""
    run: str = ""
    wall_clock: bool = False
    result: str = ""
    match: str = ""
    recipe: str = ""
    host: str = "local"
    # Patterns for the issues that a host covers. Unset: what it can build for its platform.
    platforms: tuple[str, ...] | None = None
    ssh_command: str = "ssh"
    remote_dir: str = "~/.cache/perftriage"
    build_timeout_minutes: PositiveFloat = 180
    run_timeout_minutes: PositiveFloat = 30
    cache_gb: PositiveFloat = 50
    max_runs: PositiveInt = 400
    max_builds: PositiveInt = 40
    max_minutes: PositiveFloat = 24 * 60
    experiments: dict[str, str] = {}  # by name, the variables that each sets: "A=1 B=2"
    dotnet: DotnetSettings = DotnetSettings()
    python: PythonSettings = PythonSettings()
    helix: HelixSettings = HelixSettings()

    def __post_init__(self) -> None:
        if sum(map(bool, (self.result, self.match, self.wall_clock))) > 1:
            raise ValueError("a sample comes from only one of result, match and wall_clock")
