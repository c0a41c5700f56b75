# What a Helix machine runs for a round. The calls of these functions are added below.
# Helix may run it again in the same place, so it starts by clearing up.

payload=$PWD halted=
work=$payload/work
rm -rf "$work"
mkdir -p "$work/builds" "$work/out" "$work/stopped" || exit

# now: prints a time in nanoseconds. Busybox's date has none, and the uptime counts hundredths.
case $(date +%N) in
'' | *[!0-9]*) now() { read -r up _ </proc/uptime && echo "$((${up%.*} * 100 + 1${up#*.}))0000000"; } ;;
*) now() { date +%s%N; } ;;
esac
# GNU's timeout makes a process group by itself, and busybox's does not.
grouped=$(command -v setsid)

# step NAME COMMIT SECONDS [PATTERN]: runs steps/NAME in the commit's workspace.
# out/NAME gets its status, its duration, the end of its output and the files that it wrote.
step() {
    [ -e "$work/stopped/$2" ] || [ -n "$halted" ] && return
    out=$work/out/$1 folder=$work/builds/$2
    mkdir -p "$out" "$folder" && cd "$folder" && : >"$work/stamp" || exit
    echo "$1 of $2"
    backdate "$4"
    started=$(now)
    $grouped timeout -s KILL "$3" sh "$payload/steps/$1" </dev/null >"$work/stdout" 2>"$work/stderr" &
    wait $!
    status=$?
    elapsed=$(($(now) - started))
    # timeout leads a process group, which holds whatever the step left running.
    kill -KILL -$! 2>/dev/null
    [ "$elapsed" -lt "$(($3 * 1000000000))" ] || status=timeout
    echo "$status $elapsed" >"$out/status"
    for stream in stdout stderr; do tail -c 65536 "$work/$stream" >"$out/$stream"; done
    keep "$4"
    case $1:$status in
    *:0) ;;
    launch-*:121) halted=yes ;; # no other launch could work either
    build-* | *:125 | *:timeout) : >"$work/stopped/$2" ;;
    esac
}

# Busybox compares files' times in whole seconds, too coarse to tell one launch's from the next's.
backdate() (
    IFS=
    for file in $1; do [ ! -f "$file" ] || touch -t 200001010000 "./$file"; done
)

keep() (
    IFS=
    for file in $1; do
        # Files that are older than the stamp are an earlier launch's.
        [ -f "$file" ] && [ -z "$(find "$work/stamp" -newer "./$file")" ] || continue
        mkdir -p "$(dirname "$out/files/$file")" && cp "./$file" "$out/files/$file"
        # Some tools add to a file that is there, or refuse to replace it.
        git ls-files --error-unmatch -- "$file" >/dev/null 2>&1 || rm -f "./$file"
    done
)

finish() {
    tar -czf "$work/$1" -C "$work/out" . && mv "$work/$1" "$HELIX_WORKITEM_UPLOAD_ROOT/$1"
}
