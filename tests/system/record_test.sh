#!/bin/bash
# `faultline record` in the lab, and `faultline replay` of what it saved.
set -u
# shellcheck source=tests/system/record_lib.sh
source "$(dirname "$0")/record_lib.sh"

tape=$work/incident.tape
verdicts='[.faults[] | {kind, state, suspects}] | sort'

lab_up --rate 1000
check "nothing to record without the services" exits 1 "collector is not running" ask record "$tape"
configure '.notifiers = [{type: "webhook", url: "http://127.0.0.1:1/hunter2"}]'
start faultline run
services=$pid
covered

lab break gpu03:eth0
eventually "one fault is open before the window" '[.faults[].kind] == ["unreachable"]' faults
begin_recording "$tape"
check "a second reader is turned away" exits 1 "another" ask record "$work/second.tape"
lab break leaf1:swp1
eventually "a second is located while recording" 'any(.faults[]; .kind == "blackhole")' faults
lab repair gpu03:eth0
eventually "the first closes" '[.faults[].kind] == ["blackhole"]' faults
record_on "$tape"
ask faults --state all --json | jq "$verdicts" >"$work/live.json"
check "SIGTERM ends the recording well" stop "$recorder"

check "the replay agrees with the verdicts on the tape" replays "$tape" \
	'.agrees and (.recording | .ending == "signal" and .damaged_stretches + .refused_entries == 0)'
check "and with the API's" diff "$work/live.json" <(jq "$verdicts" "$work/replayed.json")
check "it worked the new fault out for itself" replays "$tape" \
	'[.faults, .live | .[] | select(.kind == "blackhole") | .evidence] | length == 2 and all(length > 0)'
check "the recording is private" test "$(stat -c %a "$tape")" = 600
check "and holds no secret" test "$(grep -ac hunter2 "$tape")" = 0
check "an existing file is kept" exits 2 "File exists" ask record "$tape"
cp "$faultline" "$work/faultline"
chmod 755 "$work"
check "anyone can replay it, gzipped too" says "gave the same verdicts" \
	setpriv --reuid 65534 --regid 65534 --clear-groups "$work/faultline" replay - < <(gzip -1 <"$tape")

bytes=$(stat -c %s "$tape")
head -c $((bytes - 1000000)) "$tape" >"$work/cut.tape"
check "a cut-off recording is an error" exits 2 "is cut off after" "$faultline" replay "$work/cut.tape"
check "  but gives what it has" replays "$work/cut.tape" \
	'.recording.ending == "cut-off" and any(.faults[]; .kind == "blackhole")' 2
cp "$tape" "$work/damaged.tape"
yes | dd of="$work/damaged.tape" bs=1000 seek=$((bytes / 1000 - 3000)) count=600 iflag=fullblock \
	conv=notrunc status=none
check "so is a damaged one" exits 2 "is damaged from byte" "$faultline" replay "$work/damaged.tape"
check "  whose gap accuses nothing" replays "$work/damaged.tape" \
	'.agrees and .recording.damaged_stretches == 1 and .recording.ending == "signal"' 2

check "--mib ends a recording" exits 0 "reached --mib" ask record "$work/small.tape" --mib 1
check "within its bound" test "$(stat -c %s "$work/small.tape")" -le 1048576
check "--seconds ends one" exits 0 "Recorded" ask record "$work/short.tape" --seconds 1
check "that keeps the open fault" replays "$work/short.tape" \
	'.agrees and .recording.ending == "time" and .recording.seconds <= 1 and (.faults | length) == 1'

begin_recording "$work/reloaded.tape"
record_on "$work/reloaded.tape"
jq '.links |= map(select([.a, .b] | all(. != "leaf2:swp2")))' "$lab/topology.json" >"$work/edited.json"
mv "$work/edited.json" "$lab/topology.json"
check "files that the services have not loaded are refused" exits 1 "reload or restart" \
	ask record "$work/stale.tape"
kill -HUP "$services"
check "a reload ends a recording well" wait "$recorder"
check "  with a message" grep -q "or reloaded" "$work/record.log"
check "  and it replays" replays "$work/reloaded.tape" '.agrees and .recording.ending == "hangup"'
eventually "the new topology is covered" '.links.total == 46 and .links.covered == 46' status
check "and can be recorded" wait_for 20 ask record "$work/rewired.tape" --seconds 2
check "  with the open fault" replays "$work/rewired.tape" '.agrees and any(.faults[]; .kind == "blackhole")'

lab repair
no_open_faults "the second closes"
stop "$services"
configure 'del(.notifiers) | .collector += {workers: 2, queues: 2}'
start faultline run
covered
begin_recording "$work/workers.tape"
lab break spine2:swp1 --loss 30
eventually "loss is located with workers and queues" '[.faults[].kind] == ["loss"]' faults
record_on "$work/workers.tape"
kill -STOP "$recorder"
lab break gpu02:eth1
wait_for 40 holds 'any(.faults[]; .kind == "unreachable")' faults
located=$?
kill -CONT "$recorder"
check "a stuck recorder holds up no verdict" test "$located" = 0
record_on "$work/workers.tape"
stop "$pid"
wait "$recorder"
check "stopping the services ends the recording" grep -q "ended early" "$work/record.log"
check "and it replays too" replays "$work/workers.tape" '.agrees and any(.faults[]; .kind == "loss")'
