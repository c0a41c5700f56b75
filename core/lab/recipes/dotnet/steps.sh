# The .NET recipe's steps. Each starts in a commit's workspace, and takes its input from variables.
set -e
export GIT_TERMINAL_PROMPT=0 MSBUILDDISABLENODEREUSE=1
# With it, benchmarks_ci.py would upload every build log.
unset HELIX_WORKITEM_UPLOAD_ROOT
workspace=$PWD
mkdir -p "$PERFTRIAGE_SHARED"
shared=$(cd "$PERFTRIAGE_SHARED" && pwd)
sampled=refs/sampled/$PERFTRIAGE_SEARCH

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

# Sets `benchmarks` to the commit that the job has pinned, or to the last that gave a sample for
# this test and range, or else to the branch's.
fetch_benchmarks() {
    command -v python3 >/dev/null || { echo "python3 is missing" >&2 && exit 1; }
    mkdir -p "$shared/performance"
    cd "$shared/performance"
    [ -d .git ] || git -c init.defaultBranch=main init -q --template=
    # Only one job at a time is here, so a lock is one that a killed job left.
    rm -f .git/index.lock .git/shallow.lock
    if ! benchmarks=$(git rev-parse -q --verify "${PERFTRIAGE_PINNED_BENCHMARKS:-$sampled}^{commit}"); then
        fetched=refs/pins/${PERFTRIAGE_PINNED_BENCHMARKS:-branch}
        git fetch -q --depth 1 -- "$PERFTRIAGE_BENCHMARKS" \
            "+${PERFTRIAGE_PINNED_BENCHMARKS:-$PERFTRIAGE_BENCHMARKS_REF}:$fetched"
        benchmarks=$(git rev-parse "$fetched^{commit}")
    fi
}

# Enters a checkout that has its own SDK and the compiled benchmarks. Its file `sdk` is written last.
enter_benchmarks() {
    fetch_benchmarks
    framework=$PERFTRIAGE_FRAMEWORK
    if [ -z "$framework" ]; then
        framework=$(git show "$benchmarks:scripts/channel_map.py" 2>/dev/null |
            programs framework "${workspace%"$PERFTRIAGE_COMMIT"}")
    fi
    folder=$shared/benchmarks/$benchmarks-$framework-$PERFTRIAGE_SETUP
    if [ -n "$PERFTRIAGE_SDK" ] && [ "$(cat "$folder/sdk" 2>/dev/null)" != "$PERFTRIAGE_SDK" ]; then
        folder=$folder-$PERFTRIAGE_SDK
    fi
    if [ ! -s "$folder/sdk" ]; then
        echo "${PERFTRIAGE_MARK}installing the SDK and building the benchmarks"
        mkdir -p "$shared/benchmarks"
        find "$shared/benchmarks" -mindepth 1 -maxdepth 1 -mtime +6 -exec rm -rf {} +
        rm -rf "$folder"
        git worktree prune
        git -c core.hooksPath=/dev/null worktree add -q -f -f --detach "$folder" "$benchmarks"
        cd "$folder"
        {
            run_script scripts/benchmarks_ci.py -f "$framework" --build-only \
                ${PERFTRIAGE_SDK:+--dotnet-versions "$PERFTRIAGE_SDK"} && ls tools/dotnet/*/sdk >sdk
        } 2>&1 | tee "$results/setup.log"
        [ -s sdk ]
        rm "$results/setup.log"
    fi
    touch "$folder"
    cd "$folder"
}

programs() {
    python3 -IS "$scratch/recorder/corerun" "$@"
}

start_programs() {
    status=0
    programs run "$folder/programs" "$workspace/Core_Root/corerun" || status=$?
}

# Has BenchmarkDotNet build the program of these filters, which are one a line. See programs.py.
build_program() {
    echo "${PERFTRIAGE_MARK}building the test's program"
    filters=$1
    set -- --corerun "$scratch/recorder/corerun" "--bdn-arguments=$PERFTRIAGE_BDN_ARGUMENTS"
    while IFS= read -r filter; do set -- "$filter" "$@"; done <<END
$filters
END
    rm -rf "$scratch/artifacts"
    run_script scripts/benchmarks_ci.py -f "$framework" --filter "$@" --run-only \
        --dotnet-path "$PWD"/tools/dotnet/*/ --bdn-artifacts "$scratch/artifacts" 2>&1 |
        tee "$results/setup.log"
    programs keep "$folder/programs" && rm "$results/setup.log"
}

# Another test may be what BenchmarkDotNet refused. Without a log, it never got to any test.
build_program_alone() {
    [ "$PERFTRIAGE_FILTERS" != "$PERFTRIAGE_FILTER" ] &&
        ls "$scratch"/artifacts/*.log >/dev/null 2>&1 && build_program "$PERFTRIAGE_FILTER"
}

# Benchmarks that cannot be set up are not used again, by this round or by a later job.
give_up() {
    git -C "$shared/performance" update-ref -d "$sampled" 2>/dev/null || :
    exit 121 # a fleet's machine, which was handed the whole round, stops at this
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
        --build-only --allow-non-admin-execution \
        --repo-storage-path "$repos" --artifact-storage-path "$shared/artifacts"
    runner=$(ls "$shared/artifacts/$PERFTRIAGE_RUN_TYPE-$PERFTRIAGE_COMMIT"-*/$PERFTRIAGE_RUNNER)
    mv "${runner%/*}" "$workspace/Core_Root"
}

# One run on this commit's runtime. The first also builds what the later ones use.
run() {
    scratch=$workspace/bdn results=$workspace/bdn/results
    rm -rf "$scratch"
    mkdir -p "$scratch/recorder" "$results"
    printf '%s\n' "$PERFTRIAGE_PROGRAMS" >"$scratch/recorder/corerun"
    printf '%s\n' "$PERFTRIAGE_PLAN" >"$scratch/plan.json"
    chmod +x "$scratch/recorder/corerun"
    unset PERFTRIAGE_PROGRAMS PERFTRIAGE_PLAN
    trap give_up EXIT
    enter_benchmarks
    printf '{"benchmarks": "%s", "sdk": "%s", "framework": "%s"}\n' \
        "$benchmarks" "$(cat sdk)" "$framework" >"$results/pin.json"
    start_programs
    if [ $status = 3 ]; then # none is kept for these tests
        build_program "$PERFTRIAGE_FILTERS" || build_program_alone
        echo "$PERFTRIAGE_MARK"
        start_programs
    fi
    trap - EXIT
    [ $status = 0 ] || exit 1
    [ -n "$PERFTRIAGE_PINNED_BENCHMARKS" ] || git update-ref "$sampled" "$benchmarks"
}
