#!/bin/bash
# As their own user, with their units' capabilities alone, the services locate a fault and tell the
# service manager how they are. Only a stuck thread starves the watchdog.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need setpriv systemd-sysusers python3

manager=(python3 "$checkout/tests/system/manager.py")
services=(localizer collector prober)
declare -A pids

# setting SERVICE KEY
setting() {
	sed -n "s/^$2=//p" "$checkout/systemd/faultline-$1.service"
}

# capabilities SERVICE KEY: as setpriv writes them.
capabilities() {
	echo "-all$(setting "$@" | sed 's/ *CAP_/,+/g' | tr '[:upper:]' '[:lower:]')"
}

start_as_unit() {
	"${inside[@]}" env NOTIFY_SOCKET="$work/notify" WATCHDOG_USEC=2000000 RUNTIME_DIRECTORY="$work/run" \
		setpriv --reuid "$uid" --regid "$uid" --clear-groups --no-new-privs \
		--bounding-set "$(capabilities "$1" CapabilityBoundingSet)" \
		--inh-caps "$(capabilities "$1" AmbientCapabilities)" \
		--ambient-caps "$(capabilities "$1" AmbientCapabilities)" \
		"$work/faultline-$1" -c "$config" >>"$log" 2>&1 &
	pids[$1]=$!
	defer stop $!
}

# limit_files BYTES: to the localizer, this is a full disk.
limit_files() {
	setpriv --reuid "$uid" --regid "$uid" --clear-groups prlimit --pid "${pids[localizer]}" --fsize="$1":
}

# count SERVICE NOTICE
count() {
	grep -c "^${pids[$1]} $2" "$work/notices"
}

# has_told SERVICE NOTICE TIMES
has_told() {
	(($(count "$1" "$2") >= $3))
}

# feeds SERVICE TIMES: that many more.
feeds() {
	wait_for 30 has_told "$1" WATCHDOG=1 $(($(count "$1" WATCHDOG=1) + $2))
}

all_feed() {
	feeds localizer 8 && feeds collector 2 && feeds prober 2
}

# starves SERVICE THREAD NAME WITNESS: no meal while another service has four.
starves() {
	local holder meals status=1
	: >"$log"
	"${manager[@]}" freeze "${pids[$1]}" "$2" &
	holder=$!
	if wait_for 30 grep -q "$1: warning: the $3 thread makes no progress" "$log"; then
		meals=$(count "$1" WATCHDOG=1)
		feeds "$4" 4 && (($(count "$1" WATCHDOG=1) == meals)) && status=0
	fi
	stop "$holder"
	feeds "$1" 1 && return $status
}

mkdir -p "$work/root/etc" "$work/run" "$work/state"
systemd-sysusers --root "$work/root" "$checkout/systemd/faultline.sysusers" 2>/dev/null
uid=$(awk -F: -v user="$(setting prober User)" '$1 == user {print $3}' "$work/root/etc/passwd")
check "sysusers makes the units' user" test -n "$uid"
lab_up --rate 1000
# No broker listens there.
configure ".state_dir = \"$work/state\" | .kafka.properties[\"bootstrap.servers\"] = \"127.0.0.1:9\""
cp "$build"/faultline-{prober,collector,localizer} "$work"
chmod -R a+rX "$work"
chown "$uid" "$work/run" "$work/state"
"${manager[@]}" listen "$work/notify" >"$work/notices" &
defer stop $!
wait_for 20 test -S "$work/notify" || fail "the notices' socket opens"

trap '' XFSZ
for service in "${services[@]}"; do
	start_as_unit "$service"
done
for service in "${services[@]}"; do
	wait_for 30 has_told "$service" READY=1 1 || give_up "the $service is ready"
done
check "the localizer has no capability" grep -q '^CapEff:.0*$' "/proc/${pids[localizer]}/status"
check "the prober has three" grep -q '^CapEff:.0*7000$' "/proc/${pids[prober]}/status"
covered
lab break leaf1:swp1
eventually "they locate a fault" '[.faults[].suspects[].from] == ["leaf1:swp1"]' faults
id=$(jq '.faults[0].id' "$work/answer.json")

limit_files 1
lab break gpu04:eth0
eventually "the disk takes nothing more" '.history.ok == false and .faults.open == 2' status
holds . faults
ids=$(jq -c '[.faults[].id] | sort' "$work/answer.json")
for service in "${services[@]}"; do
	kill -HUP "${pids[$service]}"
done
for service in "${services[@]}"; do
	check "the $service is ready again after a reload" wait_for 30 has_told "$service" READY=1 2
	check "having announced it" has_told "$service" RELOADING=1 1
done
expect "even the unsaved fault keeps its id" \
	"[.faults[] | select(.kind != \"telemetry\").id] | sort | . == $ids and .[0] == $id" faults
"${inside[@]}" ip link set probe0 down
"${inside[@]}" ip link set mirror0 down
check "with no broker, disk or link, all feed the watchdog" all_feed
"${inside[@]}" ip link set probe0 up
"${inside[@]}" ip link set mirror0 up
limit_files unlimited

check "a stuck detection thread starves it" starves localizer detect '[a-z]*' prober
check "so does a stuck packet thread" starves prober main port localizer
check "and a stuck ingest thread" starves collector ingest ingest prober

for service in "${services[@]}"; do
	check "the $service stops cleanly" stop "${pids[$service]}"
	check "having announced it" wait_for 20 has_told "$service" STOPPING=1 1
done
