# shellcheck shell=bash
# For tests of the topics: $broker is a mock cluster, or the one that FAULTLINE_TEST_KAFKA names.

# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/watch_lib.sh"
need kcat jsonschema

broker=${FAULTLINE_TEST_KAFKA:-}
mock=
began_ms=$(date +%s%3N)

end_mock() {
	[[ -z $mock ]] || crash "$mock"
	mock=
}

if [[ -z $broker ]]; then
	# kcat keeps its mock cluster for as long as its input is open.
	mkfifo "$work/hold"
	kcat -P -b 127.0.0.1:1 -t hold -X test.mock.num.brokers=1 0<>"$work/hold" 2>"$work/mock.log" &
	mock=$!
	defer end_mock
	wait_for 20 grep -qs 'replaced with' "$work/mock.log" || fail "the mock cluster starts"
	broker=$(sed -n 's/.*replaced with //p' "$work/mock.log")
fi

# read_topic TOPIC: writes {key, value} lines to $work/TOPIC, and ends the test if one lacks its stamp.
read_topic() {
	timeout 20 kcat -C -b "$broker" -t "faultline.$1" -o -500 -e -q -J -X fetch.wait.max.ms=10 2>/dev/null |
		jq -c --argjson since "$began_ms" 'select(.ts >= $since) |
			{key, value: (.payload // "null" | fromjson)}' >"$work/$1"
	quietly jq -se 'all(.[].value | values; .schema_version == 1 and (.record_id | length) == 32)' "$work/$1" ||
		fail "every message of $1 has a schema version and a record id"
}

quietly() {
	"$@" >/dev/null
}

# rebuilt FILTER BROKER [PROPERTY...]: whether the example consumer's state satisfies the filter.
rebuilt() {
	"$checkout/examples/fabric_state.py" "${@:2}" >"$work/state.json" && quietly jq -e "$1" "$work/state.json"
}

# topic_holds TOPIC FILTER
topic_holds() {
	read_topic "$1" && jq -se "$2" "$work/$1" >/dev/null
}

# conforms TOPIC FILTER FILE: whether there are such messages, and the topic's schema fits them all.
conforms() {
	jq '{definitions: (.definitions // {}), "$schema": .["$schema"], minItems: 1, items: .}' \
		"$checkout/config/$1.schema.json" >"$work/schema.json"
	jq -s "map($2)" "$3" | PYTHONWARNINGS=ignore jsonschema "$work/schema.json"
}

# The lab has no route out, so a localizer that is to reach the broker runs outside it.
use_broker() {
	configure ".kafka.properties[\"bootstrap.servers\"] = \"$broker\" |
		.api.listen = \"127.$((RANDOM % 250 + 1)).$((RANDOM % 250)).1:9470\""
}
