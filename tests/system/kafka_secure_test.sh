#!/bin/bash
# The export through TLS and SASL, to a gate before the mock cluster. No secret may be told.
set -u
FAULTLINE_TEST_KAFKA=
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"
need openssl /usr/bin/python3

password=correct-horse-battery wrong=tr0ub4dor-and-three
for name in broker stranger; do
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=127.0.0.1 \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$work/$name.key" -out "$work/$name.pem" 2>/dev/null
done
"$checkout/tests/bench/kafka_gate.py" "${broker##*:}" "$work/broker.pem" "$work/broker.key" \
	faultline "$password" >"$work/gate" &
defer stop $!
wait_for 20 test -s "$work/gate" || fail "the gate starts"

mkdir "$lab"
inside=(env)
jq --arg topology "$checkout/config/topology.json" '.topology = $topology | .state_dir = "state"' \
	"$checkout/config/faultline.json" >"$config"
broker=$(<"$work/gate") use_broker

# start_with CERTIFICATE PASSWORD [DEBUG]
start_with() {
	configure ".kafka.properties += {\"security.protocol\": \"sasl_ssl\", \"ssl.ca.location\": \"$work/$1.pem\",
		\"sasl.mechanism\": \"PLAIN\", \"sasl.username\": \"faultline\", \"sasl.password\": \"$2\", debug: \"${3:-cgrp}\"}"
	start faultline-localizer
}

stop_and_keep_answers() {
	ask status --json >>"$work/told"
	curl -sf --noproxy '*' "http://$(jq -r .api.listen "$config")/metrics" >>"$work/told" || fail "metrics answer"
	stop "$pid" || fail "the localizer stops cleanly"
}

refused='.services[-1].counters | .kafka_silent_seconds >= 1 and .kafka_status_delivered == 0'

start_with stranger "$password"
check "a broker that another authority signed is refused" wait_for 30 grep -q 'certificate verify failed' "$log"
eventually "and status tells of the silence" "$refused" status
stop_and_keep_answers

start_with broker "$wrong"
check "a wrong password is logged as the cause" wait_for 30 grep -q 'bad login faultline \*\*\*' "$log"
eventually "and nothing is delivered" "$refused" status
stop_and_keep_answers

start_with broker "$password" all
check "with both right, heartbeats arrive" wait_for 30 topic_holds status 'length > 0'
check "the example consumer reads the fabric through the gate too" wait_for 30 rebuilt .whole \
	"$(<"$work/gate")" security.protocol=sasl_ssl "ssl.ca.location=$work/broker.pem" \
	sasl.mechanism=PLAIN sasl.username=faultline "sasl.password=$password"
stop_and_keep_answers

sed -i "s/$password/$password\\\\q/" "$config"
check "a mistake within the password is placed" exits 2 'invalid escape' \
	"$build/faultline-localizer" --check -c "$config"
if grep -e "$password" -e "$wrong" "$log" "$work/told" "$work/status" "$work/exit_output"; then
	fail "no password is told"
fi
ok "no password is in the log, even with debug=all, nor in the API, the heartbeats or that complaint"
