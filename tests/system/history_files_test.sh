#!/bin/bash
# The history's file: an earlier release's state, a newer or damaged file, and a full disk.
# released_state/ is what the programs of commit 3292587 left in the lab, with no broker to reach.
set -u
if [[ -z ${OWN_MOUNTS:-} ]] && unshare --mount true 2>/dev/null; then
	OWN_MOUNTS=1 exec unshare --mount --propagation private "$0"
fi
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need sqlite3

released=$checkout/tests/system/released_state
state=$lab/state
db=$state/history.db

get() {
	"${inside[@]}" curl -sf --noproxy '*' "http://127.0.0.1:9470$1"
}

# refused TEXT: whether the localizer ends with that message and leaves the file as it was.
refused() {
	cp "$db" "$work/before.db"
	exits 1 "$1" timeout 30 "${inside[@]}" "$build/faultline-localizer" -c "$config" &&
		cmp "$db" "$work/before.db"
}

fill_disk() {
	! cat /dev/zero >>"$state/ballast" 2>/dev/null
}

lab_up
mkdir -p "$state"
mount -t tmpfs -o size=8m tmpfs "$state" || fail "a small disk is mounted"
defer umount --lazy "$state"
cp "$released"/{faults,jobs}.json "$state"
configure '.kafka = {properties: {"bootstrap.servers": "127.0.0.1:9"}}'
check "the disk is full from the start" fill_disk
start faultline-localizer
eventually "the released jobs are imported" \
	"[.jobs[] | [.name, .state]] == $(jq -c '[.jobs[] | [.name, "active"]]' "$released/jobs.json")" jobs
same='map({id, kind, summary, suspects, first_seen, evidence, example, jobs: [.jobs[].name]})'
expect "and the open faults, still open" \
	"(.faults | map(select(.kind != \"telemetry\")) | sort_by(.id) | $same) == $(jq -c ".open | $same" "$released/faults.json")" faults
get "/api/v1/events?after=0" >"$work/events.json"
# shellcheck disable=SC2016
check "and every revision that waited for Kafka" jq -e --slurpfile old "$released/faults.json" \
	'$old[0].outbox as $outbox | .events[:$outbox | length] | map(del(.acknowledged, .silenced)) == $outbox' \
	"$work/events.json"
expect "which still wait" \
	".services[-1].counters.kafka_faults_waiting >= $(jq '.outbox | length' "$released/faults.json")" status
expect "all that without a history on the disk" '.history.ok == false' status
check "so the old files stay in place" cmp "$released/faults.json" "$state/faults.json"
rm "$state/ballast"
eventually "with room, the history is made" '.history.ok' status
check "and the old files are kept" cmp "$released/faults.json" "$state/faults.json.imported"
localizer=$pid
start faultline-prober
start faultline-collector
covered
no_open_faults "a healthy fabric closes the imported faults"

check "the disk is filled" fill_disk
eventually "the status says so" '.history | .ok == false and (.problem | contains("disk is full"))' status
check "and the log" grep -q "history is degraded" "$log"
check "and a metric" says "history_ok 0" get /metrics
check "and the command" says "History is degraded" ask status
lab break spine1:swp1
eventually "a fault is located all the same" '[.faults[].suspects[].from] == ["spine1:swp1"]' faults
id=$(jq '.faults[0].id' "$work/answer.json")
check "with an id that the release never used" test "$id" -ge "$(jq .next_id "$released/faults.json")"
check "an acknowledgement that cannot be kept is refused" exits 1 "disk is full" ask ack "$id"
lab repair
eventually "the fault closes" "[.faults[].id] == [$id]" faults --state closed --port spine1:swp1
rm "$state/ballast"
eventually "with room again, the history recovers" '.history | .ok and .unsaved == 0' status

fill_disk
crash "$localizer"
start faultline-localizer
eventually "it has kept that fault, and starts on a full disk" '.state == "closed"' fault "$id"
covered
rm "$state/ballast"
check "the localizer stops cleanly" stop "$pid"

cp "$db" "$work/good.db"
sqlite3 "$db" 'PRAGMA user_version = 999'
check "a newer file is refused and left alone" refused "schema version 999"
head -c 20000 "$work/good.db" >"$db"
check "so is one that is cut short" refused "history.db is damaged"
cp "$work/good.db" "$db"
dd if=/dev/zero of="$db" bs=4096 seek=3 count=6 conv=notrunc status=none
check "or has lost pages" refused "history.db is damaged"
cp "$released/jobs.json" "$db"
check "or is no database" refused "history.db is damaged"
: >"$db"
check "or is empty" refused "history.db is damaged"
