#!/bin/bash
# More slow clients than the API has room for delay neither detection nor other clients.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need python3

api=http://127.0.0.1:9470

# counts METRIC: whether it is above zero.
counts() {
	"${inside[@]}" curl -s --noproxy '*' "$api/metrics" | grep -q "^$1 [1-9]"
}

# Slow clients keep a place for 5 s, so a query that waited for one would run out of time.
twenty_queries() {
	for _ in $(seq 20); do
		"${inside[@]}" curl -fsS --noproxy '*' -m 4 -o /dev/null "$api/api/v1/status" || return 1
	done
}

# sends TEXT: prints the status line of the answer to just these bytes.
sends() {
	# shellcheck disable=SC2016
	"${inside[@]}" bash -c 'exec 3<>/dev/tcp/127.0.0.1/9470 && printf %b "$1" >&3 && head -n 1 <&3' - "$1"
}

endless_body_is_cut_off() {
	! timeout 8 "${inside[@]}" curl -s --noproxy '*' -H "Content-Type: application/json" -X POST -T - \
		"$api/api/v1/jobs" </dev/zero >/dev/null && ((PIPESTATUS[0] != 124))
}

lab_up
start faultline run
covered

check "a large body is refused before it is sent" says " 413 " sends \
	'POST /api/v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9000000\r\n\r\n'
# The server closes with bytes unread, and its reset can overtake the answer.
check "so are endless headers" wait_for 20 says " 431 " sends \
	"GET / HTTP/1.1\r\nX-Long: $(printf '%033000d' 0)"
check "an endless body is cut off before its time is up" endless_body_is_cut_off

"${inside[@]}" python3 "$checkout/tests/system/slow_clients.py" 9470 300 >"$work/crowd" 2>&1 &
defer stop $!
check "300 slow clients connect" wait_for 30 grep -q connected "$work/crowd"
check "they displace each other" wait_for 20 counts faultline_api_connections_displaced_total
check "others are answered" twenty_queries
check "and can write" says llama add_job llama
lab break leaf1:swp1
eventually "a fault is located meanwhile" '[.faults[].kind] == ["blackhole"]' faults
check "the crowd was there all along" kill -0 $!
check "and does not keep the services from stopping" stop "$pid"
