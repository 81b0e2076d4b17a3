#!/bin/bash
# The query row of `scripts/bench serve`: a real localizer on a million stored faults, and 20 clients.
# FAULTLINE_BENCH_HISTORY names a folder in which the history stays for the next run.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/../system/lib.sh"

faults=1000000 seconds=15
[[ ${FAULTLINE_BENCH_QUICK:-} != 1 ]] || faults=40000 seconds=3
folder=${FAULTLINE_BENCH_HISTORY:-$work}/$faults
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

if [[ ! -f $folder/state/history.db ]]; then
	mkdir -p "$folder" && "$build/tests/bench/history_fill" "$folder" "$faults" "$port" || exit 1
fi
sed -i -E "s/127.0.0.1:[0-9]+/127.0.0.1:$port/" "$folder/faultline.json"
"$build/faultline-localizer" -c "$folder/faultline.json" >"$work/log" 2>&1 &
defer stop $!
wait_for 30 grep -q serving "$work/log" || {
	cat "$work/log" >&2
	exit 1
}
"$build/tests/bench/history_bench" "$port" "$faults" "$seconds"
