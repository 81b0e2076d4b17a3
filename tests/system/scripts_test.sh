#!/bin/bash
# scripts/test and scripts/bench report failures, in a small tree of stand-ins.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

cd "$work" || exit
mkdir -p scripts/benches tests/system tests/unit
cp "$checkout"/scripts/{test,bench} scripts/

# stand_in FILE CODE
stand_in() {
	printf '#!/bin/bash\n# Stands in for %s.\n%s\n' "$1" "$2" >"$1"
	chmod +x "$1"
}

# ends STATUS LAST-LINE-PATTERN COMMAND...
ends() {
	"${@:3}" >out 2>err
	[[ $? == "$1" && $(tail -n 1 out) =~ ^$2$ ]] || ! sed 's/^/# /' out err
}

stand_in scripts/install-deps true
stand_in scripts/build true
stand_in scripts/lint false
stand_in scripts/fuzz 'echo "ok - one"; exit 1'
stand_in tests/system/good_test.sh 'echo "ok - one"; echo "ok - two"'
stand_in tests/system/bad_test.sh 'echo "ok - one"; echo "not ok - the reason"; exit 1'
stand_in tests/system/idle_test.sh true
stand_in tests/system/shy_test.sh 'echo "skip - no tool"'
touch tests/unit/unbuilt_test.c

check "test counts the build and each check" ends 0 "3 passed, 0 failed" scripts/test good
check "it goes on after a failure, and fails a test that checks nothing" \
	ends 1 "4 passed, 2 failed, 1 skipped" scripts/test system
check "it shows the failure's log" grep -q "| not ok - the reason" out
check "it fails with a linter or a missing suite" ends 1 "1 passed, 2 failed" scripts/test tidy unit
check "or a fuzzer" ends 1 "2 passed, 1 failed" scripts/test fuzz
check "it refuses an unknown step" ends 2 "" scripts/test nonesuch

# shellcheck disable=SC2016 # the stand-in expands them
stand_in scripts/benches/echo 'jq -nc --arg unit "${FAULTLINE_BENCH_QUICK:-0}" \
	"{name: \"echo\", \$unit, ours: ${FAULTLINE_BENCH_SEED:-0}, peer: null, ratio: 1.23456}"'
stand_in scripts/benches/broken 'exit 1'
stand_in scripts/benches/chatty 'echo hello'
check "bench passes its options on" ends 0 '.*"unit":"1","ours":7,.*' \
	scripts/bench --json --quick --seed 7 echo
check "it prints a table" ends 0 "echo +0 +8 +- +1.235" scripts/bench --seed=8 echo
check "it goes on after a failure" ends 1 "echo .*" scripts/bench
check "and names what failed" grep -q "failed: broken chatty" err
check "it describes each benchmark" ends 0 " +echo +Stands in for .*" scripts/bench --help
check "it refuses an unknown name" ends 2 "" scripts/bench nonesuch
check "and a seed that is no number" ends 2 "" scripts/bench --seed

stand_in scripts/build false
check "a failed build fails the tests" ends 1 "0 passed, 1 failed" scripts/test good
