"""Where settings and data live."""

import os
from pathlib import Path

from msgspec import Struct

_APP = "perftriage"


class Home(Struct, frozen=True):
    config_dir: Path
    cache_dir: Path
    data_dir: Path
    simulated: bool = False

    @classmethod
    def under(cls, folder: Path, simulated: bool = False) -> "Home":
        return cls(folder, folder, folder, simulated)

    @classmethod
    def locate(cls) -> "Home":
        if folder := os.environ.get("PERFTRIAGE_HOME"):
            return cls.under(Path(folder).expanduser().absolute())
        import platformdirs

        return cls(
            platformdirs.user_config_path(_APP),
            platformdirs.user_cache_path(_APP),
            platformdirs.user_data_path(_APP),
        )

    def demo(self) -> "Home":
        return Home.under(self.data_dir / "demo", simulated=True)

    @property
    def config(self) -> Path:
        return self.config_dir / "config.toml"

    @property
    def cache(self) -> Path:
        return self.cache_dir / "cache.sqlite"

    @property
    def journal(self) -> Path:
        return self.data_dir / "journal.sqlite"

    @property
    def logs(self) -> Path:
        return self.data_dir / "logs"

    @property
    def lab(self) -> Path:
        """Private checkouts and builds."""
        return self.cache_dir / "lab"

    @property
    def sandbox(self) -> Path:
        """The simulated GitHub and lab of a demo home."""
        return self.data_dir / "sandbox"


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def private_file(path: Path) -> Path:
    """Create the file, if it is missing, so that only its owner can read it."""
    private_folder(path.parent)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return path
