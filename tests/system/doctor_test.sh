#!/bin/bash
# Each thing that the doctor looks for is caused in the lab, and named first.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need nft python3

# finds TEXT STAGE PATTERN [CURE]: the first thing wrong.
finds() {
	wait_for 40 is_first "${@:2}" || give_up "$1"
	ok "$1"
}

is_first() {
	ask doctor --json --seconds 1 >"$work/answer.json" 2>"$work/errors"
	(($? == 1)) && jq -e --arg stage "$1" --arg text "$2" --arg cure "${3:-}" '.first_wrong |
		.stage == $stage and (.text | test($text)) and (.cure | contains($cure))' \
		"$work/answer.json" >/dev/null
}

at() {
	"$faultline" lab exec --dir "$lab" "$@" || fail "$*"
}

# restart_with FILTER: the services, with the lab's topology edited.
restart_with() {
	stop "$pid"
	jq "$1" "$work/topology.json" >"$lab/topology.json"
	start faultline run
}

lab_up --mirror erspan3 --no-decap spine1
cp "$lab/topology.json" "$config" "$work"
finds "services that do not run" services "no status" "systemctl start"
at probe ip link set mirror0 down
finds "a port that is down comes before that" interface "mirror0 is down" "ip link set mirror0 up"
at probe ip link set mirror0 up
start faultline-localizer
finds "a localizer alone" services "from the prober of plane 0, the collector"
stop "$pid"

(umask 077 && echo 0123456789abcdef >"$lab/token")
configure '.api.token_file = "token"'
start faultline-localizer
FAULTLINE_TOKEN=fedcba9876543210 finds "a wrong token" services "no status" "wrong token"
stop "$pid"

configure '.prober.gateway = "198.19.200.77" | .prober.address |= sub("/.*"; "/24")'
start faultline run
finds "a wrong gateway" gateway "prober of plane 0 from 198.19.200.77$"
cp "$work/faultline.json" "$config"
restart_with .
covered
eventually "a sound fabric passes each stage that applies" '.ok and ([.checks[] | select(.state == "ok").stage] ==
	["configuration", "interface", "services", "gateway", "mirrors", "format", "decapsulation", "dscp", "hosts", "clocks"])' doctor
check "its missing feeds are listed" jq -e '[.missing_feeds[].feed] ==
	["Flow telemetry", "Port counters", "Running jobs", "Shadow probes", "Kafka", "Notifiers"]' "$work/answer.json"
check "with what they disable" exits 0 "Disables  Telling congestion" ask doctor --seconds 1

lab break leaf2 --copies
finds "a switch that does not mirror" mirrors "comes from: leaf2$" switch-config
lab repair
lab break spine0 --truncate 60
finds "copies that are cut short" format "spine0 \(60 bytes\)$"
lab repair
lab break leaf1:swp1 --remark 9
finds "a rewritten class" dscp "DSCP 5 becomes 9 between leaf1 and spine0$"
lab repair
lab break core0 --clock 50
finds "a switch's clock" clocks "core0 \((49|50|51)%\)$"
lab repair

restart_with '(.switches[] | select(.name == "leaf3")).address = "198.18.99.9"'
finds "copies from another address" mirrors \
	"no switch has: $(jq -r '.switches[] | select(.name == "leaf3").address' "$work/topology.json")$"
restart_with '(.switches[] | select(.name == "leaf3")).mirror = {format: "nvidia"}'
finds "a wrong profile" format 'leaf3 \{"format": "auto"\}$'
restart_with '(.switches[] | select(.name == "spine1")).decap = true'
finds "a switch that does not decapsulate" decapsulation "do not leave at: spine1$"
at gpu03 nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; policy drop; }'
restart_with .
finds "a host's firewall" hosts "gpu03:eth0, gpu03:eth1$" firewall
at gpu03 nft delete table inet wall

configure '.kafka.properties["bootstrap.servers"] = "127.0.0.1:9"'
finds "brokers that are away" kafka "127.0.0.1:9.*refused"

# A localizer elsewhere, whose clock is an hour ahead.
mkdir -p "$work/site/api/v1"
ask status --json | jq '.time = (now + 3600 | todate)' >"$work/site/api/v1/status"
"${inside[@]}" python3 -m http.server -b 127.0.0.1 -d "$work/site" 9471 2>/dev/null >&2 &
defer stop $!
configure 'del(.kafka) | .api.url = "http://127.0.0.1:9471"'
finds "the localizer's clock" clocks "3[56][0-9]{2} s ahead" NTP
check "the services stop cleanly" stop "$pid"

echo '{' >"$lab/topology.json"
check "an invalid file" exits 2 "topology.json: line 2" ask doctor
