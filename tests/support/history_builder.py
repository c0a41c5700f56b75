"""Git histories for tests, written by one `git fast-import`."""

import subprocess

START = 1_780_000_000


def git(folder, *arguments, feed=None):
    done = subprocess.run(
        ["git", *map(str, arguments)], cwd=folder, input=feed, capture_output=True, check=True
    )
    return done.stdout.decode().strip()


def _data(content):
    data = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%s\n" % (len(data), data)


def _quoted(path):
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in path.encode())


class HistoryBuilder:
    """Commits are numbered from 0, and `write` gives their hashes in that order."""

    def __init__(self, folder):
        self.folder = folder
        self.files = {}
        self._script = []
        self._tip = None

    def commit(self, message, files, *, email="dev@example.invalid", merging=None, side=False):
        """`files` maps a path to its content, or to None to remove it."""
        number = len(self._script)
        script = f"commit refs/heads/{'side' if side else 'main'}\nmark :{number + 1}\n"
        script += f"committer Demo Dev <{email}> {START + 3600 * number} +0000\n"
        script = script.encode() + _data(message)
        for word, parent in ((b"from", self._tip), (b"merge", merging)):
            script += b"" if parent is None else b"%s :%d\n" % (word, parent + 1)
        for path, content in files.items():
            if content is None:
                script += b"D %s\n" % _quoted(path)
            else:
                script += b"M 100644 inline %s\n" % _quoted(path) + _data(content)
        self._script.append(script)
        if not side:
            self._tip = number
            self.files |= files
        return number

    def merge(self, message, files):
        """A side branch of one commit, and its merge."""
        return self.commit(message, files, merging=self.commit("wip", files, side=True))

    def write(self):
        self.folder.mkdir(parents=True)
        git(self.folder, "init", "--quiet", "--initial-branch=main")
        marks = self.folder.absolute() / ".git" / "marks"
        script = b"".join(self._script)
        git(self.folder, "fast-import", "--quiet", f"--export-marks={marks}", feed=script)
        shas = dict(line.split() for line in marks.read_text().splitlines())
        return [shas[f":{number + 1}"] for number in range(len(shas))]
