"""A small C# repository with planted regressions, built by the real SDK's compiler."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.lab import git

BUILD = "sh build.sh"
_INSTALLED = Path(__file__).parents[2] / "build/dotnet/lib/dotnet"
# No command here uses NuGet. These keep the SDK from calling home as well.
_OFFLINE = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}
_BUILD = """set -e
mkdir -p out
for file in "$DOTNET_ROOT"/packs/Microsoft.NETCore.App.Ref/*/ref/*/System.Runtime.dll; do
    references=${file%/*}
done
for compiler in "$DOTNET_ROOT"/sdk/*/Roslyn/bincore/csc.dll; do :; done
export DOTNET_TC_CallCounting=0 DOTNET_EnableWriteXorExecute=0 DOTNET_gcServer=0  # a quicker start
dotnet "$compiler" -nologo -optimize -out:out/Shop.dll *.cs \\
    "-r:$references/System.Runtime.dll" "-r:$references/System.Console.dll"
echo '{"runtimeOptions": {"rollForward": "LatestMajor",
  "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' \\
    >out/Shop.runtimeconfig.json
"""
_PROGRAM = """using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Shop;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool IsOptimised<T>()
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        _ = new object(); // which only the last tier leaves out
        return GC.GetAllocatedBytesForCurrentThread() == before;
    }

    // The JIT's own thread may lag on a busy machine. So this goes on until the JIT has optimised
    // one method, and then another that joined its queue behind all the rest.
    [MethodImpl(MethodImplOptions.NoOptimization)]
    static void WarmUp(uint[] words)
    {
        do _ = Checksum.Fold(words) + Ledger.Total(words);
        while (!IsOptimised<int>() || !IsOptimised<long>());
    }

    static void Main(string[] args)
    {
        int rounds = int.Parse(args[0]);
        var words = new uint[512];
        for (uint i = 0; i < words.Length; i++) words[i] = i * 2654435761;
        WarmUp(words);
        long sum = 0, before = GC.GetAllocatedBytesForCurrentThread();
        var watch = Stopwatch.StartNew();
        for (int i = 0; i < rounds; i++) sum += Checksum.Fold(words) + Ledger.Total(words);
        long time = watch.Elapsed.Ticks * 100 / rounds;
        long bytes = (GC.GetAllocatedBytesForCurrentThread() - before) / rounds;
        Console.WriteLine($"BenchmarkOrder {rounds} {time} ns/op {bytes} B/op");
        Console.WriteLine(args.Length > 1 ? $"{bytes} B" : $"{time} ns");
    }
}
"""
_CHECKSUM = """using System.Runtime.CompilerServices;

namespace Shop;

static class Checksum
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static uint Fold(uint[] words)
    {
        uint hash = 17;
        foreach (uint word in words)
            hash = STEP;
        return hash;
    }
}
"""
_LEDGER = """using System.Runtime.CompilerServices;

namespace Shop;

static class Ledger
{
    public static KEPT Last;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static uint Total(uint[] amounts)
    {
        uint total = 0;
        foreach (uint amount in amounts)
            Last = total += amount;BOXED
        return total;
    }
}
"""
_PLAIN_LEDGER = _LEDGER.replace("KEPT", "uint").replace("BOXED", "")
# By the tag of each commit.
_CHANGES = {
    "start": {
        "build.sh": _BUILD,
        "Program.cs": _PROGRAM,
        "Checksum.cs": _CHECKSUM.replace("STEP", "hash + word"),
        "Ledger.cs": _PLAIN_LEDGER,
    },
    "division": {"Checksum.cs": _CHECKSUM.replace("STEP", "(hash + word) % (word | 1)")},
    "boxing": {"Ledger.cs": _LEDGER.replace("KEPT", "object").replace("BOXED", " // any type")},
    "readme": {"README": "A shop.\n"},
}


def use_dotnet(monkeypatch):
    """Puts the SDK that `.ci/run` installs on the PATH, or skips the test."""
    if not shutil.which("dotnet", path=_INSTALLED):
        pytest.skip("needs the .NET SDK in build/dotnet; .ci/run installs it with micromamba")
    monkeypatch.setenv("PATH", str(_INSTALLED), prepend=os.pathsep)
    for name, value in {**_OFFLINE, "DOTNET_ROOT": str(_INSTALLED)}.items():
        monkeypatch.setenv(name, value)


def plant_shop(folder):
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    for tag, files in _CHANGES.items():
        for name, text in files.items():
            (folder / name).write_text(text)
        git(folder, "add", ".")
        git(folder, "commit", "-q", "-m", tag.capitalize())
        git(folder, "tag", tag)
