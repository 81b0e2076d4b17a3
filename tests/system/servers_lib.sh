# shellcheck shell=bash
# A lab with several probe servers, whose services meet in librdkafka's mock cluster.

# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/watch_lib.sh"
need kcat

# The mock cluster listens on loopback only, so it runs where the services do. Sets $broker_pid.
start_broker() {
	mkfifo "$work/hold"
	"${inside[@]}" kcat -P -b 127.0.0.1:1 -t hold -X test.mock.num.brokers=1 \
		0<>"$work/hold" 2>"$work/mock.log" &
	broker_pid=$!
	defer crash "$broker_pid"
	wait_for 20 grep -qs 'replaced with' "$work/mock.log" || fail "the mock cluster starts"
	configure ".kafka.properties[\"bootstrap.servers\"] =
		\"$(sed -n 's/.*replaced with //p' "$work/mock.log")\""
}

# shares NAME=STATE:LINKS...: a filter for the status.
shares() {
	echo "[.servers[] | \"\\(.name)=\\(.state):\\(.links)\"] | join(\" \") == \"$*\""
}

# shellcheck disable=SC2034 # the callers use it
all_covered='.links.covered == .links.total and .nics.covered == .nics.total'
