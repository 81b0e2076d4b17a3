# shellcheck shell=bash
# For tests of the topics: $broker is a mock cluster, or the one that FAULTLINE_TEST_KAFKA names.

# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/watch_lib.sh"
need kcat jsonschema

broker=${FAULTLINE_TEST_KAFKA:-}
mock=
began=$(date -u +%FT%T)
if [[ -z $broker ]]; then
	# kcat keeps its mock cluster for as long as its input is open.
	mkfifo "$work/hold"
	kcat -P -b 127.0.0.1:1 -t hold -X test.mock.num.brokers=1 0<>"$work/hold" 2>"$work/mock.log" &
	mock=$!
	defer crash "$mock"
	wait_for 20 grep -qs 'replaced with' "$work/mock.log" || fail "the mock cluster starts"
	broker=$(sed -n 's/.*replaced with //p' "$work/mock.log")
fi

# read_topic TOPIC: writes {key, value} lines to $work/TOPIC.
read_topic() {
	timeout 20 kcat -C -b "$broker" -t "faultline.$1" -o -500 -e -q -J 2>/dev/null |
		jq -c --arg since "$began" '{key, value: (.payload | fromjson)} |
			select((.value | .located_at // .sent_at // .last_seen // .time // .valid_from) >= $since)' >"$work/$1"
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
