#!/bin/bash
# scripts/demo locates its fault, and leaves nothing behind however it ends.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need pgrep python3 setpriv setsid socat

mkdir "$work/tmp"
demo=(env --default-signal=INT BUILD="$build" TMPDIR="$work/tmp" "$checkout/scripts/demo")

left_nothing() {
	[[ -z $(ls -A "$work/tmp") ]] && ! pgrep -af -- "$work/tmp/"
}

check "it ends well" exits 0 "Removing the lab" "${demo[@]}"
cp "$work/exit_output" "$work/shown"
for text in "48 directed links and 8 NICs" "leaf1:swp1 to spine0:swp3 drops every packet" \
	"llama (possible): ranks 3, 5" "is closed"; do
	check "it shows \"$text\"" says "$text" cat "$work/shown"
done
check "it tells the time taken" grep -qE '^Located in [1-9][0-9]* ms' "$work/shown"
check "it leaves nothing" wait_for 10 left_nothing

# A terminal sends Ctrl-C to the whole process group.
setsid "${demo[@]}" >"$work/interrupted" 2>&1 &
pid=$!
defer stop $pid
wait_for 60 grep -q "Declaring" "$work/interrupted" || fail "a second demo starts"
check "its services run" test "$(pgrep -cf -- "faultline-[a-z]* .*$work/tmp/")" -ge 3
kill -INT -- -$pid
wait $pid
check "Ctrl-C ends it" test $? = 130
check "and leaves nothing" wait_for 10 left_nothing

kept_console() {
	curl -sf --noproxy '*' "http://127.0.0.1:$port/$1"
}

port=$(free_port)
interfaces=$(ip -brief link)
check "--keep returns, and says how to stop it" exits 0 "Stop it all" "${demo[@]}" --keep --port "$port"
owner=$(awk '/^Stop it all/ { print $NF }' "$work/exit_output")
defer stop "$owner"
check "its console is on this machine's loopback" says "<title>Faultline" kept_console ""
check "with a fault to look at" says spine2:swp3 kept_console api/v1/faults
check "yet the lab has no link here" test "$(ip -brief link)" = "$interfaces"
check "a port that is taken is refused" exits 1 "give --port" "${demo[@]}" --keep --port "$port"
kill "$owner"
check "stopping it leaves nothing" wait_for 20 left_nothing
check "and frees the port" exits 7 "" curl -sS --noproxy '*' "http://127.0.0.1:$port/"

check "without root it says what it needs" exits 1 "needs root" \
	setpriv --reuid 65534 --regid 65534 --clear-groups bash -s <"$checkout/scripts/demo"
check "and so it does without the right to make namespaces" exits 1 "--privileged" \
	setpriv --bounding-set -sys_admin "${demo[@]}"
