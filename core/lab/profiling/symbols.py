"""Names of functions, made equal across commits, processes and JIT tiers."""

import re

UNKNOWN = "[unknown]"
KERNEL = "kernel"
JIT = "jit"

_TIER = re.compile(r"(?<=\))\[(\w+)\]$")
# A compiler's clones of a function, and Rust's hash of it.
_CLONE = re.compile(
    r"(\.(isra|constprop|part|cold|lto_priv|llvm)(\.\d+)?| \[clone [^]]*\]|::h[0-9a-f]{16})+$"
)
# .NET writes "instance void [Assembly] Namespace.Type::Method(int32)".
_MANAGED_PREFIX = re.compile(r"^.*? \[[\w.-]+\] (?=\S+::)")
_JIT_FILE = re.compile(r"perf-\d+\.map|jitted-\d+-\d+\.so")
_BRACKETED = re.compile(r"<[^<>]*>|\[[^][]*\]|\([^()]*\)|`\d+")


def module_name(path: str) -> str:
    """The module's name without its folder, which differs between the commits."""
    name = path.removesuffix(" (deleted)").rpartition("/")[2]
    if name.startswith(("[kernel", "vmlinux")) or ".ko" in name:
        return KERNEL
    return JIT if _JIT_FILE.fullmatch(name) else name


def function_name(symbol: str) -> str:
    return _CLONE.sub("", _MANAGED_PREFIX.sub("", _TIER.sub("", symbol))) or UNKNOWN


def tier(symbol: str) -> str:
    found = _TIER.search(symbol)
    return found[1] if found else ""


def owner_and_name(function: str) -> tuple[str, str]:
    """Splits a symbol as source does: ("List", "Add"). A free function's owner is ""."""
    removed = 1
    while removed:
        function, removed = _BRACKETED.subn("", function)
    *owners, name = re.findall(r"\w+", function.removesuffix(" const")) or [""]
    owner = owners[-1] if owners else ""
    return owner, owner if name in ("ctor", "cctor") else name
