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
_PYTHON = re.compile(r"(lib)?python[\d.]*[a-z]?(\.so[\d.]*)?")
_DOTNET_RUNTIME = ("libcoreclr.", "libclrjit.", "libclrgc")
_STUB = re.compile(r"stub(?:<\d+>)? \w+<(.+)>")
# C# names what it generates after the method that held it: <Load>d__3, <Main>g__Local|5_1.
_GENERATED = re.compile(r"[+:]<+(?P<outer>[^>].*?)>(?P<kind>[bdg$])(?:__(?P<own>\w*))?")
# Those names count the type's members, so they change when a member is added above.
_MEMBER_NUMBER = re.compile(r"(>b__|__DisplayClass|\|)\d+(?=_\d)|(>d__)\d+")
_GENERATED_KINDS = {"b": " (lambda)", "d": " (state machine)"}
_BRACKETED = re.compile(r"<[^<>]*>|\[[^][]*\]|\([^()]*\)|`\d+")


def module_name(path: str) -> str:
    """The module's name without its folder, which differs between the commits."""
    name = path.removesuffix(" (deleted)").rpartition("/")[2]
    if name.startswith(("[kernel", "vmlinux")) or ".ko" in name:
        return KERNEL
    return JIT if _JIT_FILE.fullmatch(name) else name


def function_name(symbol: str) -> str:
    return unnumbered(_CLONE.sub("", _MANAGED_PREFIX.sub("", _TIER.sub("", symbol)))) or UNKNOWN


def unnumbered(text: str) -> str:
    """With N for the member's number in the names that C# generates: <Load>d__N."""
    return _MEMBER_NUMBER.sub(r"\1\2N", text)


def tier(symbol: str) -> str:
    found = _TIER.search(symbol)
    return found[1] if found else ""


def tier_rank(symbol: str) -> int:
    """Higher for code that replaces the lower: unoptimised, instrumented, on-stack, final."""
    name = tier(symbol)
    if not name.startswith("Optimized"):
        return 0
    return 1 if "Instrumented" in name else 2 if "OSR" in name else 3


def is_python(module: str) -> bool:
    return bool(_PYTHON.fullmatch(module))


def is_dotnet_runtime(module: str) -> bool:
    return module.startswith(_DOTNET_RUNTIME)


def owner_and_name(function: str) -> tuple[str, str]:
    """Splits a symbol as source does: ("List", "Add"). A free function's owner is ""."""
    if stub := _STUB.fullmatch(function):
        return "", stub[1]
    if generated := _generated(function):
        owner = _words(function[: generated.start()].partition("+<")[0])[-1]
        return owner, _words(generated["own" if generated["kind"] == "g" else "outer"] or "")[-1]
    # An explicit implementation has its interface between its type and its name.
    owners, _, method = _without_brackets(function).removesuffix(" const").rpartition("::")
    if owners:
        owner, name = _words(owners)[-1], _words(method)[-1]
    else:
        owner, name = ["", *_words(method)][-2:]
    return owner, owner if name in ("ctor", "cctor") else name


def brief_name(function: str) -> str:
    """The name without namespace or signature: "List::Add", "Cart::Total (lambda)"."""
    generated = _generated(function)
    kind = _GENERATED_KINDS.get(generated["kind"], "") if generated else ""
    return ("::".join(filter(None, owner_and_name(function))) or function) + kind


def parameter_count(function: str) -> int | None:
    """None without a whole signature, and for a lambda, whose signature is not its method's."""
    parameters, closed, _ = _without_brackets(function.partition("(")[2]).partition(")")
    if not closed or _generated(function):
        return None
    return parameters.count(",") + bool(parameters.strip())


def _generated(function: str) -> re.Match[str] | None:
    """Generic arguments may be generated types too, and say nothing of this function."""
    return _GENERATED.search(function.partition("(")[0].partition("[")[0]) or _GENERATED.match(
        function, function.find("::") + 1
    )


def _without_brackets(text: str) -> str:
    removed = 1
    while removed:
        text, removed = _BRACKETED.subn("", text)
    return text


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _without_brackets(text)) or [""]
