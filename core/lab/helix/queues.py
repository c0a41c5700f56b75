"""What a queue's name, such as Ubuntu.2204.Arm64.Perf, says of its machines."""


def platform_in_name(queue: str) -> tuple[str, str]:
    """The system, and the architecture or ""."""
    words = queue.lower().split(".")
    system = "Windows" if "windows" in words else "macOS" if "osx" in words else "Linux"
    return system, "arm64" if "arm64" in words else "x64" if "amd64" in words else ""


def is_named_public(queue: str) -> bool:
    """Whether it is named as most public queues are, like Ubuntu.2204.Amd64.Open."""
    return "open" in queue.lower().split(".")
