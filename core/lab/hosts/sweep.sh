# Kills the processes that carry a tag in their environment, where /proc shows that.
# It finds the ones that left their process group, and the ones whose job died.
sweep() {
    for found in $(grep -ls "PERFTRIAGE_TAG=$1" /proc/[0-9]*/environ 2>/dev/null); do
        found=${found#/proc/}
        kill -KILL "${found%/environ}" 2>/dev/null
    done
}
