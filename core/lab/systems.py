"""Matches the platform that a test was filed on with a host's."""

from perftriage.core.model.filing import Config, architecture


def fits(config: Config, system: str, arch: str) -> bool:
    """Whether a host is like the filed one. What is unknown on either side is taken to fit."""
    pairs = ((config.os_family, system), (architecture(config.arch), architecture(arch)))
    return all(filed == found for filed, found in pairs if filed and found)


def platform_in_name(queue: str) -> tuple[str, str]:
    """The system of a Helix queue such as Ubuntu.2204.Arm64.Perf, and its architecture or ""."""
    words = queue.lower().split(".")
    system = "Windows" if "windows" in words else "macOS" if "osx" in words else "Linux"
    return system, "arm64" if "arm64" in words else "x64" if "amd64" in words else ""
