import pytest

from perftriage.core.commits.environment import are_many_and_unrelated, environment_line


@pytest.mark.parametrize(
    ("path", "before", "after", "is_a_change"),
    [
        (".github/workflows/bench.yml", 'python-version: "3.13"', 'python-version: "3.14"', True),
        ("ci/perf.yaml", "runs-on: ubuntu-22.04", "runs-on: [self-hosted]", True),
        (".gitlab-ci.yml", "image: rust:1.80", "image: rust:1.81", True),
        ("Dockerfile", "FROM node:20", "FROM node:22", True),
        (".python-version", "3.13", "3.14", True),
        ("asv.conf.json", '"pythons": ["3.11"],', '"pythons": ["3.12"],', True),
        (
            ".github/workflows/bench.yml",
            "uses: actions/setup-go@v4",
            "uses: actions/setup-go@v5",
            False,
        ),
        (".github/workflows/lint.yml", "name: Lint", "runs-on: ubuntu-24.04", False),
        ("src/app.py", "python = 3", "python = 4", False),
    ],
)
def test_only_a_replaced_runtime_compiler_or_machine_counts(path, before, after, is_a_change):
    assert environment_line(path, [f"-  {before}", f"+  {after}"]) == after * is_a_change


def test_an_images_digest_is_shortened():
    patch = ["-  image: python:3.13", f"+  image: python:3.14@sha256:{'0123abcd' * 8}"]
    assert environment_line("bench.yml", patch) == "image: python:3.14@sha256:0123abc"


@pytest.mark.parametrize("name", ["test_sum[{}]", "bench/test_cart.py::test_sum[{}.5]"])
def test_one_pytest_test_with_many_parameters_is_not_many_unrelated_tests(name):
    assert not are_many_and_unrelated(name.format(size) for size in range(9))
