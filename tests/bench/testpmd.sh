# shellcheck shell=bash
# What the benchmarks against dpdk-testpmd share. Gives $drivers and a temporary folder, $work.

drivers=${BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}/tests/bench
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
	echo "$(basename "$0"): $1" >&2
	exit 1
}

command -v dpdk-testpmd >/dev/null || die "dpdk-testpmd is missing; install dpdk-dev"
[[ -d $drivers ]] || die "$drivers is missing; build with the tests, or set BUILD"

# testpmd_mpps Rx|Tx DEVICE MIB OPTION...: its median over five seconds, after two to warm up.
testpmd_mpps() {
	local cpu pid samples=() deadline=$((SECONDS + 120))
	cpu=$(awk '{ print $39 }' /proc/self/stat)
	echo "$(basename "$0"): running dpdk-testpmd" >&2
	: >"$work/testpmd.log"
	# Its main thread only sleeps and prints, so it shares the forwarding thread's CPU.
	timeout 130 stdbuf -oL dpdk-testpmd --lcores "0@$cpu,1@$cpu" --no-pci --no-huge -m "$3" \
		--no-shconf --no-telemetry --vdev "$2" -- --no-mlockall --no-flush-rx \
		--stats-period 1 --burst 64 "${@:4}" >"$work/testpmd.log" 2>&1 &
	pid=$!
	while ((${#samples[@]} < 7 && SECONDS < deadline)) && kill -0 "$pid" 2>/dev/null; do
		sleep 1
		mapfile -t samples < <(awk -v key="$1-pps:" '$1 == key && $2 > 0 { print $2 }' \
			"$work/testpmd.log")
	done
	kill "$pid" 2>/dev/null || true
	wait "$pid" || true
	((${#samples[@]} >= 7)) || die "dpdk-testpmd failed: $(tail "$work/testpmd.log")"
	printf '%s\n' "${samples[@]:2:5}" | sort -n | LC_ALL=C awk 'NR == 3 { print $1 / 1e6 }'
}

# print_result NAME OURS PEER
print_result() {
	LC_ALL=C awk -v name="$1" -v ours="$2" -v peer="$3" 'BEGIN {
		printf "{\"name\": \"%s\", \"unit\": \"Mpps\", ", name
		printf "\"ours\": %.2f, \"peer\": %.2f, \"ratio\": %.3f}\n", ours, peer, ours / peer
	}'
}
