# Waits for this machine's turn, first come first served, and holds it until standard input closes.
#
# A ticket is a numbered FIFO that its owner keeps open. Reading one ends when the owner is
# gone, however it went, so no ticket is ever stale and any user can wait on any other.

refuse() {
    printf '\n%s end 1\n' "$mark"
    exit 1
}

mkdir -p "${queue%/*}/" 2>/dev/null
mkdir -m 777 "$queue" 2>/dev/null
cd "$queue" || refuse

exec 8<&0
{
    while read -r _; do :; done
    kill -KILL 0
} <&8 >/dev/null 2>&1 &

find_last() {
    last=0
    for ticket in [1-9]*; do
        case $ticket in *[!0-9]*) continue ;; esac
        if [ "$ticket" -gt "$last" ]; then last=$ticket; fi
    done
}

while :; do
    mkfifo -m 666 "new.$mark" || refuse
    exec 9<>"new.$mark"
    find_last
    mine=$((last + 1))
    ln "new.$mark" "$mine" 2>/dev/null
    linked=$?
    rm -f "new.$mark"
    # With a later ticket already out, this number was free only because its turn has passed.
    find_last
    if [ "$linked" = 0 ] && [ "$last" = "$mine" ]; then break; fi
    failures=$((${failures:-0} + 1))
    if [ "$failures" -gt 100 ]; then echo "cannot link a ticket" >&2 && refuse; fi
done

for ticket in [1-9]*; do
    case $ticket in *[!0-9]*) continue ;; esac
    if [ "$ticket" -lt "$mine" ] && [ -p "$ticket" ]; then
        (exec 3<>"$ticket" 4<"$ticket" 3>&- && exec cat <&4) >/dev/null 2>&1
        rm -f "$ticket"
    fi
done

printf '\n%s start %s\n' "$mark" "$PWD/$mine"
# Writing is how a box notices that the other end has vanished without a word.
while sleep 60 9>&- && echo; do :; done
