from concurrent.futures import ThreadPoolExecutor

from filelock import FileLock

from perftriage.core.locks import is_locked


def test_one_who_asks_is_never_taken_for_the_holder(tmp_path):
    with FileLock(path := tmp_path / "1.lock"):
        assert is_locked(path)
    path.touch()
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(is_locked, [path] * 200))
