# The .NET recipe's steps. Each starts in a commit's workspace, and takes its input from variables.
set -e
export GIT_TERMINAL_PROMPT=0 MSBUILDDISABLENODEREUSE=1
# With it, benchmarks_ci.py would upload every build log.
unset HELIX_WORKITEM_UPLOAD_ROOT
workspace=$PWD
mkdir -p "$PERFTRIAGE_SHARED"
shared=$(cd "$PERFTRIAGE_SHARED" && pwd)

# Runs one of dotnet/performance's scripts. When they cannot shut the build server down, they kill
# every dotnet process of the user, so that step is taken out: the host ends what a command leaves.
# Some versions kill from other places too, and those find a killall and a pkill that do nothing.
run_script() {
    mkdir -p "$shared/guard"
    for tool in killall pkill; do
        printf '#!/bin/sh\necho "Not run: %s $*"\n' $tool >"$shared/guard/$tool"
        chmod +x "$shared/guard/$tool"
    done
    PATH=$shared/guard:$PATH python3 -c '
import os, runpy, sys
script = sys.argv[0] = os.path.abspath(sys.argv.pop(1))
sys.path[0] = os.path.dirname(script)
import dotnet
dotnet.shutdown_server = lambda *arguments, **named: None
runpy.run_path(script, run_name="__main__")' "$@"
}

# Sets `benchmarks` to the commit that the job has pinned, or else to the branch's. The branch is
# fetched once for each test and range.
fetch_benchmarks() {
    command -v python3 >/dev/null || { echo "python3 is missing" >&2 && exit 1; }
    mkdir -p "$shared/performance"
    cd "$shared/performance"
    [ -d .git ] || git -c init.defaultBranch=main init -q --template=
    # Only one job at a time is here, so a lock is one that a killed job left.
    rm -f .git/index.lock .git/shallow.lock
    pin=refs/pins/${PERFTRIAGE_PINNED_BENCHMARKS:-$PERFTRIAGE_SEARCH}
    if ! benchmarks=$(git rev-parse -q --verify "${PERFTRIAGE_PINNED_BENCHMARKS:-$pin}^{commit}"); then
        git fetch -q --depth 1 -- "$PERFTRIAGE_BENCHMARKS" \
            "+${PERFTRIAGE_PINNED_BENCHMARKS:-$PERFTRIAGE_BENCHMARKS_REF}:$pin"
        benchmarks=$(git rev-parse "$pin^{commit}")
    fi
}

# Enters a checkout that has its own SDK and the compiled benchmarks. Its file `sdk` is written last.
enter_benchmarks() {
    fetch_benchmarks
    folder=$shared/benchmarks/$benchmarks-$PERFTRIAGE_SETUP
    if [ -n "$PERFTRIAGE_SDK" ] && [ "$(cat "$folder/sdk" 2>/dev/null)" != "$PERFTRIAGE_SDK" ]; then
        folder=$folder-$PERFTRIAGE_SDK
    fi
    if [ ! -s "$folder/sdk" ]; then
        mkdir -p "$shared/benchmarks"
        find "$shared/benchmarks" -mindepth 1 -maxdepth 1 -mtime +6 -exec rm -rf {} +
        rm -rf "$folder"
        git worktree prune
        git -c core.hooksPath=/dev/null worktree add -q -f -f --detach "$folder" "$benchmarks"
        cd "$folder"
        run_script scripts/benchmarks_ci.py -f "$PERFTRIAGE_FRAMEWORK" --build-only \
            ${PERFTRIAGE_SDK:+--dotnet-versions "$PERFTRIAGE_SDK"}
        ls tools/dotnet/*/sdk >sdk
    fi
    touch "$folder"
    cd "$folder"
}

run_benchmarks() {
    if [ -n "$PERFTRIAGE_BDN_ARGUMENTS" ]; then
        set -- "$@" "--bdn-arguments=$PERFTRIAGE_BDN_ARGUMENTS"
    fi
    # The filters are one a line.
    while IFS= read -r filter; do set -- "$filter" "$@"; done <<END
$PERFTRIAGE_FILTERS
END
    run_script scripts/benchmarks_ci.py -f "$PERFTRIAGE_FRAMEWORK" --filter "$@" --run-only \
        --dotnet-path "$PWD"/tools/dotnet/*/ --bdn-artifacts "$workspace/bdn"
}

unpack() {
    tar -xzf "$PERFTRIAGE_ARCHIVE"
    rm "$PERFTRIAGE_ARCHIVE"
}

# benchmarks_local.py runs `git checkout -f` in the runtime's clone, which is why that is ours.
compile() {
    fetch_benchmarks
    git -c core.hooksPath=/dev/null checkout -q -f --detach "$benchmarks"
    repos=$shared/$PERFTRIAGE_CLONES
    if [ ! -d "$repos/runtime" ]; then
        rm -rf "$repos"
        git clone -q -- "$PERFTRIAGE_RUNTIME" "$repos/unfinished"
        mv "$repos/unfinished" "$repos/runtime"
    fi
    git -C "$repos/runtime" remote set-url -- origin "$PERFTRIAGE_RUNTIME"
    rm -rf "$repos/runtime/.git/index.lock" "$shared"/artifacts/CoreRun-* "$shared"/artifacts/Mono*
    cd scripts
    run_script benchmarks_local.py --commits "$PERFTRIAGE_COMMIT" --run-types "$PERFTRIAGE_RUN_TYPE" \
        -f "$PERFTRIAGE_FRAMEWORK" --build-only --allow-non-admin-execution \
        --repo-storage-path "$repos" --artifact-storage-path "$shared/artifacts"
    runner=$(ls "$shared/artifacts/$PERFTRIAGE_RUN_TYPE-$PERFTRIAGE_COMMIT"-*/$PERFTRIAGE_RUNNER)
    mv "${runner%/*}" "$workspace/Core_Root"
}

# One run on this commit's own corerun, for a profile or a disassembly.
run_once() {
    rm -rf "$workspace/bdn"
    enter_benchmarks
    run_benchmarks --corerun "$workspace/Core_Root/corerun"
}

# Many runs, on any commits, by way of the dispatcher. See launch.py.
launch() {
    rm -rf "$workspace/bdn"
    dispatcher=$workspace/bdn/dispatcher results=$workspace/bdn/results
    mkdir -p "$dispatcher" "$results"
    printf '%s\n' "$PERFTRIAGE_DISPATCHER" >"$dispatcher/corerun"
    printf '%s\n' "$PERFTRIAGE_PLAN" >"$dispatcher/plan.json"
    printf '%s' "${workspace%"$PERFTRIAGE_COMMIT"}" >"$dispatcher/workspaces"
    chmod +x "$dispatcher/corerun"
    unset PERFTRIAGE_DISPATCHER PERFTRIAGE_PLAN
    enter_benchmarks
    printf '{"benchmarks": "%s", "sdk": "%s"}\n' "$benchmarks" "$(cat sdk)" >"$results/pin.json"
    status=0
    run_benchmarks --corerun "$dispatcher/corerun" || status=$?
    "$dispatcher/corerun"
    exit $status
}
