# Runs `work`, and leaves none of its processes behind. This shell leads a process group.
# Standard input closes when the job cancels, times out, dies or loses its connection.

descendants() {
    family=" $$ "
    table=$(ps -A -o pid= -o ppid= 2>/dev/null)
    while :; do
        known=$family
        set -- $table
        while [ $# -ge 2 ]; do
            case $family in
            *" $1 "*) ;;
            *" $2 "*) family="$family$1 " && echo "$1" ;;
            esac
            shift 2
        done
        [ "$known" = "$family" ] && break
    done
}

# With the ticket open here too, the turn lasts until the work has really stopped.
if [ -p "$ticket" ]; then exec 9<>"$ticket"; fi
exec 8<&0
{
    trap '' HUP PIPE TERM
    while read -r _; do :; done
    # Listed before anything is killed, since an orphan no longer shows whose it was.
    doomed=$(descendants)
    own=$(exec sh -c 'echo $PPID')
    for pid in $doomed; do [ "$pid" = "$own" ] || kill -KILL "$pid"; done
    sweep "$tag"
    kill -KILL 0
} <&8 >/dev/null 2>&1 &

# A command that cleans up with `kill 0` must not take its own report with it.
trap : TERM
printf '\n%s start %s\n' "$mark" "$(date +%s%N 2>/dev/null)"
(work) </dev/null 8<&- 9>&-
status=$?
# Or the shell's "Killed", about its own clean-up, would pass for the command's last words.
exec 2>/dev/null
printf '\n%s end %s %s\n' "$mark" "$status" "$(date +%s%N 2>/dev/null)"
# The job hangs up on reading that. The watcher would then list every process, to find none of ours.
kill -KILL $!
sweep "$tag"
kill -KILL 0
