"""Whether a file is on a network file system, where SQLite's locks cannot be trusted."""

from pathlib import Path

_NETWORK_KINDS = ("nfs", "cifs", "smb", "afs", "ceph", "lustre", "gpfs", "9p", "sshfs", "glusterfs")


def network_warning(journal: Path, mounts: Path = Path("/proc/self/mounts")) -> str:
    """A warning with its remedy; "" for a local disk, or where the system does not tell."""
    try:
        table = mounts.read_text(errors="replace")
    except OSError:
        return ""
    fields = (line.split() for line in table.splitlines())
    kinds = {Path(row[1].replace("\\040", " ")): row[2] for row in fields if len(row) > 2}
    kind = next((kinds[folder] for folder in journal.resolve().parents if folder in kinds), "")
    if not kind.removeprefix("fuse.").startswith(_NETWORK_KINDS):
        return ""
    return (
        f"The journal is on a network file system ({kind}), where two machines can damage it. "
        f"Move {journal.parent} to a local disk, and set PERFTRIAGE_HOME to it."
    )
