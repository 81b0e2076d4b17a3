# shellcheck shell=bash
# What the tests of the running system share: a lab, the services in it, and questions to them.

# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need jq curl ip
need_root

lab=$work/lab
config=$lab/faultline.json
log=$work/services.log

# Runs a command where the services run.
inside=("$faultline" lab exec --dir "$lab" probe)

# ask COMMAND...: a query of the running system.
ask() {
	"${inside[@]}" "$faultline" "$@" -c "$config"
}

# holds FILTER COMMAND...: whether the query's JSON satisfies the jq filter.
holds() {
	ask "${@:2}" --json >"$work/answer.json" 2>&1 && jq -e "$1" "$work/answer.json" >/dev/null
}

give_up() {
	tail -c 4000 "$work/answer.json" "$log"
	fail "$1"
}

# expect TEXT FILTER COMMAND...
expect() {
	holds "${@:2}" || give_up "$1"
	ok "$1"
}

# eventually TEXT FILTER COMMAND...
eventually() {
	wait_for 40 holds "${@:2}" || give_up "$1"
	ok "$1"
}

# says TEXT COMMAND...: whether the command's output holds the text.
says() {
	"${@:2}" >"$work/output" 2>&1
	grep -qF -- "$1" "$work/output" || {
		head -c 4000 "$work/output"
		false
	}
}

# exits STATUS TEXT COMMAND...: whether it ends with that status and says the text.
exits() {
	local status=0
	"${@:3}" >"$work/exit_output" 2>&1 || status=$?
	says "$2" cat "$work/exit_output" && ((status == $1))
}

lab() {
	"$faultline" lab "$1" --dir "$lab" "${@:2}" >/dev/null || fail "lab $*"
}

# lab_up [OPTION...]
# shellcheck disable=SC2120
lab_up() {
	lab up --owner $$ --clear-after 1 "$@"
	defer lab_down
}

lab_down() {
	"$faultline" lab down --dir "$lab" >/dev/null 2>&1
}

# start PROGRAM [ARGUMENT...]: runs it in the background with the configuration, and sets $pid.
start() {
	"${inside[@]}" "$build/$1" "${@:2}" -c "$config" >>"$log" 2>&1 &
	pid=$!
	defer stop "$pid"
}

covered() {
	eventually "every link and NIC is covered" \
		'.links.total > 0 and .links.covered == .links.total and .nics.covered == .nics.total' \
		status
}

no_open_faults() {
	eventually "$1" '.faults == []' faults
}

# add_job NAME [FILTER]: two ranks on each of the lab's hosts, in one ring for each rail.
add_job() {
	jq -n --arg name "$1" '{name: $name, hosts: "gpu[01-04]", gpus_per_host: 2,
		parallel: {tp: 2, dp: 4}} | '"${2:-.}" >"$work/job.json"
	ask job add "$work/job.json"
}

# configure FILTER: edits the configuration with jq.
configure() {
	jq "$1" "$config" >"$work/edited.json" && mv "$work/edited.json" "$config"
}

# certify NAME ADDRESS: $lab/NAME.key, and in NAME.pem its certificate for there and the loopback.
certify() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj "/CN=$1" \
		-addext "subjectAltName=IP:$2,IP:127.0.0.1" -keyout "$lab/$1.key" -out "$lab/$1.pem" 2>/dev/null
}

crash() {
	kill -KILL "$1"
	wait "$1" 2>/dev/null
}

# offend_twice PORT: with a steering.repeats of 2, leaves a recommended drain that quarantines.
offend_twice() {
	local open="any(.faults[].suspects[]; .from == \"$1\" or .to == \"$1\")"
	lab break "$1"
	eventually "$1 fails" "any(.advice[]; .target.from == \"$1\" and .id)" advise
	lab repair "$1"
	eventually "recovers" "$open | not" faults
	lab break "$1"
	eventually "and fails again, so it is to be kept out" \
		'any(.actions[]; .quarantined and .state == "recommended" and .withheld == null)' actions
}
