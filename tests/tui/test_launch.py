import subprocess
import sys


def test_the_first_frame_imports_nothing_heavy():
    program = "import sys, perftriage.tui.cli, perftriage.tui.app; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert not {"numpy", "scipy", "httpx", "git", "pathspec", "markdown_it"} & set(loaded)
