#!/bin/bash
# `faultline acceptance` on generated nccl-tests logs, and on public ones where they are present.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

# cycles EXPRESSION: a log of 200 cycles, whose time in microseconds is that of cycle i.
cycles() {
	awk 'BEGIN {
		print "# nThread 1 nGpus 1 minBytes 1073741824 maxBytes 1073741824"
		print "#  Rank  0 Group  0 Pid 7 on gpu01 device  0 [0000:1b:00] GPU"
		print "#  Rank  1 Group  0 Pid 8 on gpu02 device  0 [0000:1b:00] GPU"
		print "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong timestamp"
		for (i = 1; i <= 200; i++) {
			t = ('"$1"') * (1 + rand() / 200)
			half = sprintf("  %.1f  %.2f  %.2f  0", t, 1073741.824 / t, 1073741.824 / t)
			print "  1073741824  268435456  float  sum  -1" half half "  2026-01-05 03:12:45"
		}
		print "# Out of bounds values : 0 OK"
	}'
}

# judged STATUS FILTER [OPTION...]: of the log on standard input.
judged() {
	local status=0
	"$faultline" acceptance - --json "${@:3}" >"$work/verdict.json" || status=$?
	jq -e "def kinds: [.findings[].kind] | unique; .runs | $2" "$work/verdict.json" >/dev/null &&
		((status == $1)) && return
	head -c 2000 "$work/verdict.json"
	false
}

refused() {
	"$faultline" acceptance - 2>"$work/error"
	(($? == 2)) && grep -q "$1" "$work/error"
}

whole='.[0] | .iterated and .hosts == 2 and .sizes[0].cycles == 200 and .unread_rows == 0'
cycles 'i < 4 ? 9000 : 5000' >"$work/steady.log"
check "a steady run passes after its warm-up" judged 0 "$whole" <"$work/steady.log"
check "also in UTF-16 with bare carriage returns" judged 0 "$whole" < <(tr '\n' '\r' <"$work/steady.log" | iconv -t UTF-16)
check "limits are enforced" judged 1 '.[0] | kinds == ["bandwidth", "cycles", "p99"]' \
	--busbw 300 --cycles 500 --p99-us 4000 <"$work/steady.log"
check "a tail fails on p99" judged 1 '.[0] | kinds == ["p99"]' \
	< <(cycles 'i == 31 || i == 77 || i == 90 || i == 152 ? 9000 : 5000')
check "a slow drift fails on convergence" judged 1 '.[0] | kinds == ["convergence"]' \
	< <(cycles '5000 + 2 * i')
check "a collapse fails despite OK" judged 1 '.[0] | .printed_ok and any(kinds[]; . == "collapse")' \
	< <(cycles 'i < 150 ? 5000 : 20000')
check "a log that is cut off fails" judged 1 '.[0] | kinds == ["unfinished"]' \
	< <(head -c 9000 "$work/steady.log")
check "a launcher's prefixes and CRLF are read" judged 0 "$whole" \
	< <(sed 's/^/  0: /; s/$/\r/' "$work/steady.log")
check "NCCL's lines inside rows are skipped" judged 0 "$whole" \
	< <(sed 's/sum  -1/&gpu01:7:7 [0] NCCL INFO Connected all rings\n/' "$work/steady.log")
check "JSON is read" judged 1 '.[0] | .collective == "alltoall_perf" and kinds == ["collapse"]' \
	< <(jq -n '{args: ["build/alltoall_perf"], config: {devices: [{hostname: "gpu01"}]},
		results: [[1e7, 40], [2e7, 9]] | map({size: .[0], type: "float", root: "    -1",
		out_of_place: null, in_place: {time: 900.5, bus_bw: .[1], nwrong: null}}),
		out_of_bounds: {count: 0, okay: true}}')
check "other text is refused" refused "no nccl-tests run" <<<"hello"

samples=$checkout/../shared/samples/inputs/nccl-tests
[[ -d $samples ]] || skip "the public samples are absent"
check "a public old log passes" judged 0 '.[0] | .ranks == 8 and ([.sizes[].cycles] | add) == 34' \
	<"$samples/allreduce-old-format.log"
check "five public runs pass" judged 0 'map([.ranks, .hosts, (.sizes | length)]) ==
	[range(5) | [80, 10, 10]]' <"$samples/n10-g8-five-collectives.log"
check "a public abort and a collapse fail" judged 1 \
	'map(kinds) == [["aborted"], ["collapse"]] and .[1].printed_ok' \
	<"$samples/pair-network-failure.log"
