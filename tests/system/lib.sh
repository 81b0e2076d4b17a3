# shellcheck shell=bash
# What the system tests share. Gives $checkout, $build, $faultline and a temporary folder, $work.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath "${BUILD:-$checkout/build}")
# shellcheck disable=SC2034 # the tests use it
faultline=$build/faultline
work=$(mktemp -d)
cleanups=()

# defer COMMAND...: runs it when the test ends, however it ends; the latest first.
defer() {
	cleanups=("$(printf '%q ' "$@")" "${cleanups[@]}")
}

clean_up() {
	local step
	for step in "${cleanups[@]}"; do
		eval "$step" || true
	done
}

trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
defer rm -rf "$work"

ok() {
	echo "ok - $1"
}

skip() {
	echo "skip - $1"
	exit 0
}

fail() {
	echo "not ok - $1"
	exit 1
}

# check TEXT COMMAND...
check() {
	"${@:2}" || fail "$1"
	ok "$1"
}

need() {
	local program
	for program; do
		type -P "$program" >/dev/null || skip "$program is not installed"
	done
}

# With -e, jq 1.6 succeeds when it is given no input at all.
jq() {
	[[ $1 == -e ]] || {
		command jq "$@"
		return
	}
	local output
	output=$(command jq "$@") && [[ $output ]] && echo "$output"
}

need_root() {
	unshare --net --mount true 2>/dev/null || skip "making namespaces needs root"
}

# wait_for SECONDS COMMAND...: repeats the command until it succeeds, or fails at the deadline.
wait_for() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS <= deadline)) || return 1
		sleep 0.05
	done
}

# stop PID: ends a child of the test and returns its exit status.
stop() {
	kill "$1" 2>/dev/null || true
	wait "$1" 2>/dev/null
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}
