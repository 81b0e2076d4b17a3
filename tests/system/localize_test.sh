#!/bin/bash
# `faultline localize` on small files of its own, and on the published traces if they are there.
set -euo pipefail
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

cat >"$work/topology.json" <<'EOF'
{"version": 1, "switches": [{"name": "leaf"}],
 "hosts": [{"name": "a", "nics": [{"name": "eth0"}]}, {"name": "b", "nics": [{"name": "eth0"}]},
           {"name": "c", "nics": [{"name": "eth0"}]}],
 "links": [{"a": "leaf:1", "b": "a:eth0"}, {"a": "leaf:2", "b": "b:eth0"}, {"a": "leaf:3", "b": "c:eth0"}]}
EOF
cat >"$work/paths" <<'EOF'
{"path": ["a", "leaf", "b"], "sent": 1000, "lost": 21}
{"path": ["c", "leaf", "b"], "sent": 1000, "lost": 19}

{"lost": 0, "sent": 1e3, "path": ["a", "leaf", "c"], "at": "noon"}
{"path": ["c", "leaf", "a"], "sent": 1000, "lost": 0}
EOF

# localize_with LINE... : the paths above and these, from standard input.
localize_with() {
	printf '%s\n' "$@" | cat "$work/paths" - |
		"$faultline" localize --topology "$work/topology.json" --paths - --json \
			>"$work/out" 2>"$work/err"
}

holds() {
	jq -e "$@" "$work/out" >/dev/null
}

refuses() {
	local status=0
	localize_with "$1" || status=$?
	((status == 2)) && grep -q "line 6: .*$2" "$work/err" && [[ ! -s $work/out ]]
}

localize_with ''
check "a host's link is named as a directed link" holds '.faults | length == 1 and (.[0] |
	.suspects == [{type: "link", from: "leaf:2", to: "b:eth0"}] and .kind == "loss" and
	(.loss - 0.02 | fabs) < 0.001 and .confidence > 0.99 and (.next_step | test("off b")))'
"$faultline" localize --topology "$work/topology.json" --paths "$work/paths" >"$work/out"
check "people get a table" grep -Eq '^ 1 +loss .* 40 +2000 +leaf:2 to b:eth0 drops' "$work/out"

localize_with '{"path": ["a", "b"], "sent": 5, "lost": 5}' '{"path": ["a", "tor"], "sent": 5, "lost": 0}'
check "paths that the topology lacks are in the JSON" holds \
	'.paths == {total: 6, unknown: 2} and [.unknown_paths[].line] == [6, 7] and (.faults | length) == 1'
check "and on standard error" grep -q 'line 6: the topology has no link from a to b' "$work/err"

check "broken JSON is refused with its line" refuses '{"path": ["a", "leaf"' column
check "impossible counts are refused" refuses '{"path": ["a", "leaf"], "sent": 1, "lost": 2}' 'more than'
check "an endless line is refused" refuses "$(printf '%70000s' x)" 'longer than'

samples=$checkout/../shared/samples/path-loss
[[ -d $samples ]] || skip "no sample traces in ../shared/samples/path-loss"
for trace in "$samples"/*.jsonl.gz; do
	zcat "$trace" | "$faultline" localize --topology "$samples/topology.json" --paths - --json |
		jq --arg name "${trace##*/}" --slurpfile answers "$samples/answers.json" \
			-f "$checkout/tests/bench/pathloss_score.jq"
done | jq -s . >"$work/out"
check "every dense fault is found, with no false one" holds \
	'map(select(.dense)) | length > 0 and all(.right == .injected and .wrong == 0)'
# shellcheck disable=SC2016 # jq's variable
check "more sparse faults are found than Flock's, at a precision of 0.9" holds \
	'map(select(.dense | not)) | (map(.right) | add) as $right |
	$right > (map(.flock.right) | add) and $right >= 9 * (map(.wrong) | add)'
