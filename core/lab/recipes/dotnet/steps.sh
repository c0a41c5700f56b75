# The .NET recipe's steps. Each starts in a commit's workspace, and takes its input from variables.
set -e
export GIT_TERMINAL_PROMPT=0
workspace=$PWD
mkdir -p "$PERFTRIAGE_SHARED"
shared=$(cd "$PERFTRIAGE_SHARED" && pwd)

# The branch is fetched once for each pin, so that a search runs one version of its benchmark.
enter_benchmarks() {
    command -v python3 >/dev/null || { echo "python3 is missing" >&2 && exit 1; }
    mkdir -p "$shared/performance"
    cd "$shared/performance"
    [ -d .git ] || git -c init.defaultBranch=main init -q --template=
    # Only one job at a time is here, so a lock is one that a killed job left.
    rm -f .git/index.lock .git/shallow.lock
    if ! git rev-parse -q --verify "refs/pins/$PERFTRIAGE_PIN" >/dev/null; then
        git fetch -q --depth 1 -- "$PERFTRIAGE_BENCHMARKS" \
            "+$PERFTRIAGE_BENCHMARKS_REF:refs/pins/$PERFTRIAGE_PIN"
    fi
    git -c core.hooksPath=/dev/null checkout -q -f --detach "refs/pins/$PERFTRIAGE_PIN"
}

unpack() {
    tar -xzf "$PERFTRIAGE_ARCHIVE"
    rm "$PERFTRIAGE_ARCHIVE"
}

# benchmarks_local.py runs `git checkout -f` in repos/runtime, which is why that clone is ours.
compile() {
    enter_benchmarks
    if [ ! -d "$shared/repos/runtime" ]; then
        rm -rf "$shared/repos"
        git clone -q -- "$PERFTRIAGE_RUNTIME" "$shared/repos/unfinished"
        mv "$shared/repos/unfinished" "$shared/repos/runtime"
    fi
    git -C "$shared/repos/runtime" remote set-url -- origin "$PERFTRIAGE_RUNTIME"
    rm -rf "$shared/repos/runtime/.git/index.lock" "$shared"/artifacts/CoreRun-*
    cd scripts
    python3 benchmarks_local.py --commits "$PERFTRIAGE_COMMIT" --run-types CoreRun \
        -f "$PERFTRIAGE_FRAMEWORK" --build-only --allow-non-admin-execution \
        --repo-storage-path "$shared/repos" --artifact-storage-path "$shared/artifacts"
    mv "$shared/artifacts/CoreRun-$PERFTRIAGE_COMMIT"-*/Core_Root "$workspace/Core_Root"
}

measure() {
    rm -rf "$workspace/bdn"
    enter_benchmarks
    version="$(git rev-parse HEAD) $PERFTRIAGE_FRAMEWORK"
    if [ "$(cat ../compiled 2>/dev/null)" = "$version" ]; then set -- --run-only; fi
    if [ -n "$PERFTRIAGE_BDN_ARGUMENTS" ]; then
        set -- "$@" "--bdn-arguments=$PERFTRIAGE_BDN_ARGUMENTS"
    fi
    # Until a report shows that they work, the benchmarks count as not compiled.
    rm -f ../compiled
    status=0
    python3 scripts/benchmarks_ci.py -f "$PERFTRIAGE_FRAMEWORK" --filter "$PERFTRIAGE_FILTER" "$@" \
        --corerun "$workspace/Core_Root/corerun" --bdn-artifacts "$workspace/bdn" || status=$?
    if ls "$workspace"/bdn/results/*.json >/dev/null 2>&1; then echo "$version" >../compiled; fi
    exit $status
}
