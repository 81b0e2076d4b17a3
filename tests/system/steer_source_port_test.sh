#!/bin/bash
# Colliding UDP flows are separated by a source port that probes have tried, with no switch changed.
set -u
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"
need python3

port=5002

# It plays the hosts' part: each sender reads its source port from a file named after its NIC.
cat >"$work/hook" <<'END'
#!/bin/bash
tee "$1/order.json" | jq -r 'select(.operation == "apply").action.flows[] | "\(.src) \(.new_sport)"' |
	while read -r nic port; do
		echo "$port" >"$1/next" && mv "$1/next" "$1/$nic"
	done
END
chmod +x "$work/hook"

start_sender() {
	port_by swp1 "$1" "$2" udp "$port" >"$work/$1:eth0"
	"$faultline" lab exec --dir "$lab" "$1" python3 "$checkout/tests/system/steady_sender.py" \
		"$(address_of "$2")" "$port" 7 "$work/$1:eth0" 2>>"$log" &
	defer stop $!
}

ordered() {
	jq -r ".action.flows[0] | $1" "$work/order.json"
}

steer_lab_up 2 '{place_by: "source-port"}'
start_localizer
check "it warns that ports cannot be found without shadow probes" grep -q 'set prober.shadow_dscp' "$log"
stop "$localizer"
configure '.prober.shadow_dscp = 7'
start_services
start_sender gpu01 gpu03
start_sender gpu02 gpu04
traffic "two flows share an uplink" '. == ["swp1"]'
start_applier "$work/hook" "$work"
newest "one is given another source port" '.kind == "place" and .by_source_port and .state == "in-force"'
check "the order has no pin for a switch" jq -e '[.switches[].pins[]] == []' "$work/order.json"
eventually "a trace of that port takes the promised path" \
	".method == \"shadow\" and [.hops[1:-1][].links[].from] == $(ordered .path)" \
	trace "$(ordered .src)" "$(ordered .dst)" --sport "$(ordered .new_sport)" --dport "$port"
traffic "and so does the flow" ". == [\"swp1\", \"$(ordered '.path[0][6:]')\"]"
newest "it is seen on its new path, though a UDP sender shows no gain" '.outcome == "unverified"'
still "no further flow is moved" 8 'actions?state=all' \
	'.steering.false_interventions == 0 and ([.actions[] | select(.applied_at)] | length == 1)'
