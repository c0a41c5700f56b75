"""The dispatcher between two real .NET processes, started as BenchmarkDotNet starts a corerun."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

from perftriage.core.lab.recipes.dotnet import dispatcher
from tests.support.dotnet import BUILD, plant_shop, use_dotnet

# The parent copies the folder, and hears from each child through an inherited pipe.
PROGRAM = """using System;
using System.Diagnostics;
using System.IO;
using System.IO.Pipes;

if (args.Length > 0)
{
    using var writer = new StreamWriter(new AnonymousPipeClientStream(PipeDirection.Out, args[0]));
    string side = Environment.GetEnvironmentVariable("SIDE");
    if (side == "hangs") Process.GetCurrentProcess().WaitForExit();
    writer.Write(Environment.GetEnvironmentVariable("BUILD") + side);
    return;
}
Directory.CreateDirectory("bdn/copy");
foreach (string file in Directory.GetFiles("bdn/dispatcher"))
    File.Copy(file, "bdn/copy/" + Path.GetFileName(file));
for (int launch = 0; launch < 2; launch++)
{
    var pipe = new AnonymousPipeServerStream(PipeDirection.In, HandleInheritability.Inheritable);
    string words = $"out/Shop.dll {pipe.GetClientHandleAsString()} --benchmarkId 0";
    var child = Process.Start(Path.GetFullPath("bdn/copy/corerun"), words);
    pipe.DisposeLocalCopyOfClientHandle();
    string said = new StreamReader(pipe).ReadToEnd();
    child.WaitForExit();
    Console.WriteLine($"{said}:{child.ExitCode}");
}
"""
LIBRARIES = ("System.IO.Pipes", "System.Diagnostics.Process", "System.ComponentModel.Primitives")


def test_it_becomes_each_runs_runtime_and_ends_one_that_hangs(tmp_path, monkeypatch):
    use_dotnet(monkeypatch)
    plant_shop(shop := tmp_path / "shop")
    (shop / "Program.cs").write_text(PROGRAM)
    references = " ".join(f'"-r:$references/{name}.dll"' for name in LIBRARIES)
    build = (shop / "build.sh").read_text()
    (shop / "build.sh").write_text(build.replace("*.cs", f"Program.cs {references}"))
    subprocess.run(BUILD, shell=True, cwd=shop, check=True)
    for commit in "ab":
        (corerun := shop / f"at-{commit}/Core_Root/corerun").parent.mkdir(parents=True)
        corerun.write_text(f'#!/bin/sh\nBUILD={commit} exec dotnet "$@"\n')
        corerun.chmod(0o755)
    (shop / "bdn/results").mkdir(parents=True)
    (folder := shop / "bdn/dispatcher").mkdir()
    Path(shutil.copy(dispatcher.__file__, folder / "corerun")).chmod(0o755)
    (folder / "workspaces").write_text(f"{shop}/at-")

    def launch(seconds, *runs):
        (folder / "plan.json").write_text(json.dumps({"runs": runs, "seconds": seconds}))
        shutil.rmtree(shop / "bdn/copy", ignore_errors=True)
        (shop / "bdn/results/starts.json").unlink(missing_ok=True)
        return subprocess.check_output(["dotnet", "out/Shop.dll"], cwd=shop, text=True).split()

    assert launch(60, ("b", {"SIDE": "1"}), ("a", {"SIDE": "2"})) == ["b1:0", "a2:0"]
    assert launch(0.5, ("a", {"SIDE": "hangs"})) == [f":{128 + signal.SIGALRM}"] * 2
