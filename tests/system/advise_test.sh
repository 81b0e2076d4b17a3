#!/bin/bash
# Steering's commands in the observe and recommend stages, with a hook that changes nothing.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

# post ROUTE BODY: prints the answer and its status.
post() {
	"${inside[@]}" curl -s --noproxy '*' -w ' %{http_code}' -H 'Content-Type: application/json' -d "$2" \
		"http://127.0.0.1:9470/api/v1/$1" | tr -d '\n'
}

has_no_order() {
	post actions/claim '{"by": "test", "timeout_s": 1}' | sed 's/ 200$//' | jq -e '. == {order: null}' >/dev/null
}

# carry_out OPERATION HOOK: whether the next order is that, for action $id.
carry_out() {
	rm -f "$work/order.json"
	timeout 40 "${inside[@]}" "$faultline" apply -c "$config" --once sh -c "cat >'$work/order.json'; $2" >>"$log" 2>&1
	jq -e ".operation == \"$1\" and .action.id == $id" "$work/order.json" >/dev/null
}

# restart FILTER: with that change of the configuration.
restart() {
	stop "$pid"
	configure "$1"
	start faultline run
	eventually "steering is back" '.age_s != null' steering status
}

# The id of the recommended drain of a port.
recommended() {
	local drain=".advice[] | select(.target.from == \"$1\" and .state == \"recommended\" and .withheld == null)"
	eventually "a drain of $1 is recommended" "any($drain; true)" advise
	id=$(jq "$drain | .id" "$work/answer.json")
}

lab_up --link-mbps 20
start faultline run
covered
check "a healthy fabric needs no advice" says "No advice: steering sees nothing" ask advise
check "steering only observes at first" says "Stage: observe. No hold-down. Not stopped." ask steering status
check "a scheduler need not wait" exits 0 "No hold-down" ask steering status --wait
check "without flows, congestion says so" says "No flows are seen" ask congestion
check "and a link has no windows" says "No windows" ask congestion leaf1:swp1

check "an id is a number" exits 2 "not an action's id" ask action show x
for verb in show approve undo repaired; do
	check "$verb needs an action that exists" exits 1 "there is no action 99" ask action "$verb" 99
done
check "a bad state is refused" exits 2 "current, all, false" ask actions --state open
check "a bad limit" exits 2 "limit" ask advise --limit many
check "a bad wait" exits 2 "from 0 to 3600" ask steering status --wait 3601
check "seconds without --wait" exits 2 "goes with --wait" ask steering status 5
check "an unknown port" exits 1 'no cable at "leaf1:swp99"' ask congestion leaf1:swp99
check "an unknown host" exits 2 'no host "nope"' ask congestion gpu01:eth0 nope
check "an empty name" exits 2 "by: a name needs" ask steering stop --by ""
check "a long reason" exits 2 "longer than 512 bytes" ask steering stop --reason "$(printf '%513s' x)"
check "a switch that is no boolean" says "stopped: " post steering '{"stopped": "yes", "by": "test"}'
check "a body that is no JSON" says " 400" post actions/1/approve '{'
check "a report without an order" says " 409" post actions/report '{"ticket": 1, "result": "done"}'
expect "none of which stops steering" '.switch.stopped == false' steering status

add_job llama >/dev/null
"$faultline" lab train --dir "$lab" "$work/job.json" --step 200 --seconds 200 >>"$log" 2>&1 &
training=$!
defer stop $training
eventually "a job's phases are found" '.jobs[0].name == "llama"' congestion
check "and drawn as slices of its step" says "#." ask congestion
eventually "its NIC's link has idle and busy windows" '[.windows[].flows > 0] | unique == [false, true]' \
	congestion gpu01:eth0
check "which are listed" says " idle " ask congestion gpu01:eth0
check "paths are listed up to the limit" says "3 of 32 paths" ask congestion gpu01:eth0 gpu03:eth0 --limit 3
check "two NICs of one leaf have none" says "share a leaf" ask congestion gpu01:eth0 gpu02:eth0
stop $training
ask job remove llama >/dev/null

# With one uplink left, the flows of a leaf's two NICs collide whatever the hash.
for port in swp1 swp2 swp3; do
	lab break --down "leaf2:$port"
done
"$faultline" lab transfer --dir "$lab" --seconds 100 gpu03:eth0,gpu01:eth0 gpu04:eth0,gpu02:eth0 \
	gpu01:eth0,gpu03:eth0 gpu02:eth0,gpu04:eth0 >>"$log" 2>&1 &
transfer=$!
defer stop $transfer
eventually "two flows collide" 'any(.collisions[]; .from == "leaf2:swp4" and .next_at)' congestion
check "and their link is listed" says "leaf2:swp4" ask congestion
stop $transfer
lab repair
no_open_faults "the cables are back"

lab break leaf1:swp1
eventually "a broken link is to be drained" 'any(.advice[]; .kind == "drain" and .target.from == "leaf1:swp1"
	and .id == null and .withheld == null and .predicted_gain > 0.9)' advise
check "with the capacity that would remain" says "3 of 4 uplinks remain" ask advise
check "and what to do next" says 'set steering.stage to "recommend"' ask advise
expect "observing journals nothing" '.total == 0' actions --state all
check "and hands out no order" has_no_order

restart '.steering += {stage: "recommend", kinds: ["drain"], hold_down_s: 600}'
recommended leaf1:swp1
check "advice names the command that approves" says "faultline action approve $id" ask advise
check "and warns that nothing would carry it out" says "no \`faultline apply\` is running" ask advise
check "no order is given before the approval" has_no_order
check "it is not in quarantine" exits 1 "only one in quarantine" ask action repaired "$id"

check "steering stops" says "Stopped by ada" ask steering stop --by ada --reason $'new \e[31moptics'
check "and the reason stays text" says "new ?[31moptics" ask steering status
eventually "advice goes on, but is withheld" 'any(.advice[]; .withheld.guard == "stopped")' advise
check "with the cure" says "faultline steering resume" ask advise
check "an approval says that it must wait" says "it is withheld for now" ask action approve "$id" --by ada
check "and cannot be repeated" exits 1 "only a recommended one" ask action approve "$id"
check "no order is given while stopped" has_no_order
check "steering resumes" says "Not stopped." ask steering resume
check "and the hook gets the drain" carry_out apply true
check "which is then in force" says "Action $id, in-force" ask action show "$id"
expect "and is listed for its fault" "[.actions[].id] == [$id]" \
	actions --fault "$(ask action show "$id" --json | jq .fault)"
expect "but not for another" '.total == 0' actions --fault 9999
check "a scheduler's wait for the hold-down is bounded" exits 1 "not over after 1 s" ask steering status --wait 1

check "the drain is undone" says "is now undoing" ask action undo "$id" --by ada
for try in 1 2 3; do
	check "the hook fails, try $try" carry_out undo 'echo no route to leaf1 >&2; exit 1'
done
check "so the action is stuck" says "an action is stuck" ask actions
check "with the hook's words" says "no route to leaf1" ask action show "$id"
ask action undo "$id" >/dev/null
check "a mended hook undoes it" carry_out undo true
check "the journal keeps it" says "ended (by-operator)" ask actions --state all
expect "as no false intervention" '.total == 0' actions --state false
eventually "and it is not proposed again" 'any(.advice[]; .withheld.guard == "tried")' advise

restart '.steering += {hold_down_s: 1, repeats: 2}'
check "a short hold-down can be waited for" exits 0 "No hold-down" ask steering status --wait 40
lab break leaf3:swp1
recommended leaf3:swp1
check "an action that waits can be declined" says "is now ended" ask action undo "$id"

offend_twice leaf2:swp1
recommended leaf2:swp1
ask action approve "$id" >/dev/null
check "a repeat offender is drained" carry_out apply true
lab repair leaf2:swp1
check "and waits for a word on its repair" says "faultline action repaired $id" ask action show "$id"
expect "which ends the quarantine" '.pardoned and (.quarantined | not)' action repaired "$id"
