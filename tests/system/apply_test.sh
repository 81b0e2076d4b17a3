#!/bin/bash
# `faultline apply` between a mock of the localizer and hooks that behave well and badly.
# shellcheck disable=SC2016 # the hooks expand their own variables
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq python3
cd "$work" || exit

port=$(free_port)
apply=("$faultline" apply --api "127.0.0.1:$port")
ticket=0
export FAULTLINE_TOKEN=0123456789abcdef0123456789abcdef

serve() {
	python3 "$checkout/tests/system/mock_orders.py" "$port" "$work" >>requests 2>>mock.log &
	mock=$!
	defer stop "$mock"
}

# offer [PADDING_BYTES]: the next claim gets an order.
offer() {
	{
		printf '{"ticket": %d, "order": {"operation": "apply", "action": ' $((++ticket))
		printf '{"id": 7, "kind": "drain", "summary": "Drain leaf1:swp1"}, "padding": "'
		head -c "${1:-0}" /dev/zero | tr '\0' x
		printf '"}}'
	} >next
	mv next answer
}

# asked FILTER: whether the requests so far satisfy it, as an array.
asked() {
	jq -e -s "$1" requests >/dev/null 2>&1
}

# reported FILTER [STATUS]: whether a report on the latest ticket does, and got that answer.
reported() {
	asked "any(.route == \"report\" and .status == ${2:-200} and
		(.body | .ticket == $ticket and ($1)))"
}

# ends STATUS RESULT MESSAGE_FILTER ARGUMENT...: runs the order that is on offer.
ends() {
	local status=0
	"${apply[@]}" --once "${@:4}" >output 2>log || status=$?
	((status == $1)) && reported ".result == \"$2\" and (.message | $3)" && return
	cut -c 1-700 log
	false
}

# hook TEXT STATUS RESULT MESSAGE_FILTER SCRIPT [OPTION...]
hook() {
	offer
	check "$1" ends "${@:2:3}" "${@:6}" -- bash -c "$5"
}

refuses() {
	"${apply[@]}" "${@:2}" 2>log
	check "refused: $1" test "$?,$(grep -cF -- "$1" log)" = 2,1
}

# is_gone PID_FILE: an orphan may stay a zombie.
is_gone() {
	[[ -s $1 ]] && ! grep -qs '^State:.[^Z]' "/proc/$(<"$1")/status"
}

# logged COUNT TEXT
logged() {
	[[ $(grep -cF -- "$2" log) == "$1" ]]
}

touch plain
refuses "usage"
refuses "usage" --
refuses "No such file" -- ./absent
refuses "Permission denied" -- ./plain
refuses "Is a directory" -- "$work"
refuses "in PATH" -- no-such-hook
refuses "--timeout" --timeout 601 -- true

serve
hook "exit 0 is done" 0 'done' '. == "exit status 0"' 'cat >order; echo noise' --json --timeout 33
check "the hook read the order" grep -q '^{"operation":"apply","action":{"id":7,.*}$' order
check "the claim names the process and the timeout, and bears the token" asked \
	'.[0] | (.body.by | test(":[0-9]+$")) and .body.timeout_s == 33 and
	.authorization == "Bearer " + env.FAULTLINE_TOKEN'
check "--json prints the outcome alone" test \
	"$(jq -c '[.ticket, .action.kind, .result, .reported]' output)" = '[1,"drain","done",true]'
check "and the log has a line" logged 1 "apply of action 7 (Drain leaf1:swp1): done"
hook "exit 2 is refused, with the last line" 1 refused '. == "last path (exit status 2)"' \
	'printf "first\nlast path\n \n" >&2; exit 2'
hook "another status is a failure" 1 failed '. == "exit status 1"' 'exit 1'
hook "so is a signal" 1 failed 'startswith("signal 9")' 'kill -KILL $$'
hook "a long line of any bytes is cut to valid UTF-8" 1 failed \
	'utf8bytelength <= 500 and startswith("a? ?é") and endswith("(exit status 3)")' \
	'printf "a\xff\0\033" >&2; for _ in {1..900}; do printf é; done >&2; exit 3'
hook "a flood of output holds up nothing" 0 'done' '. == "end (exit status 0)"' \
	'head -c 20M /dev/zero; yes | head -c 20M >&2; echo end >&2' --timeout 100
hook "nor does an endless one" 1 hung 'endswith("(killed after 1 s)")' 'yes >&2' --timeout 1
hook "a hook that hangs gets SIGTERM" 1 hung '. == "tidied (killed after 2 s)"' \
	'trap "echo tidied >&2; exit 0" TERM; sleep 200 & wait' --timeout 2
hook "and then SIGKILL" 1 hung true 'trap "" TERM; sleep 200 & echo $! >child; wait' --timeout 2
check "with its children" wait_for 10 is_gone child
hook "a child that lingers holds up nothing" 0 'done' true 'sleep 200 & echo $! >lingerer'
check "and is ended" wait_for 10 is_gone lingerer
hook "the hook has its own group, no token and no blocked signal" 0 'done' true \
	'read -ra stat </proc/$$/stat; ((stat[4] == $$)) && [[ ! -v FAULTLINE_TOKEN ]] &&
	exec grep -q "^SigBlk:.0*$" /proc/self/status'
hook "a hook lists its descriptors" 0 'done' true 'ls /proc/$$/fd >descriptors; true' 9<plain
check "which are the standard three" test "$(xargs <descriptors)" = "0 1 2"

offer
check "no shell reads the arguments" ends 0 'done' true -- touch 'a; $b'
check "which arrive as they are" test -e 'a; $b'
echo 'touch interpreted' >headless
chmod +x headless
offer
check "a hook that cannot start is refused" ends 1 refused 'startswith("cannot start")' ./headless
offer 20000000
check "a hook may ignore a large order" ends 0 'done' true -- true
offer 20000000
check "or read it" ends 0 'done' true -- bash -c '(($(wc -c) > 20000000))'

stop "$mock"
: >requests
"${apply[@]}" --timeout 100 -- bash -c \
	'echo >>runs; while [[ -e hold ]]; do touch waiting; sleep 0.05; done' 2>log &
applier=$!
defer stop "$applier"
defer rm -f hold
check "it starts without the localizer" wait_for 20 logged 1 "no answer"
serve
check "and then polls over one connection" wait_for 20 asked \
	'length > 10 and (map(.port) | unique | length) == 1'
check "the outage took one line" logged 1 "no answer"

echo '{"order": {"operation": 3}}' >next && mv next answer
check "a malformed order is logged" wait_for 20 logged 1 "not as Faultline does"
echo 401 >next && mv next claim_status
check "so is a refusal, once" wait_for 20 asked 'map(select(.status == 401)) | length > 2'
check "with its cause" logged 1 "401: as the test asked"
check "and neither runs the hook" test ! -e runs
rm claim_status

touch hold
offer
wait_for 20 test -e waiting
stop "$mock"
rm hold waiting
check "a report finds the localizer away" wait_for 20 logged 2 "no answer"
echo 503 >report_status
serve
check "then unready" wait_for 20 reported true 503
rm report_status
check "and is delivered in the end" wait_for 20 reported '.result == "done"'
check "the hook ran once" test "$(wc -l <runs)" = 1

for status in 404 409; do
	echo $status >report_status
	offer
	check "after $status the ticket has lapsed" wait_for 20 logged 1 "ticket $ticket has lapsed"
done
rm report_status

rm -f waiting # which the earlier hook may have touched once more
touch hold
offer
wait_for 20 test -e waiting
kill -TERM "$applier"
rm hold
wait "$applier"
check "SIGTERM ends it with 0" test $? = 0
check "once the hook has finished and been reported" reported '.result == "done"'
check "and it claims no more" asked '.[-1].route == "report"'

offer
"${apply[@]}" --timeout 100 -- bash -c 'sleep 200 & sleep 0.5; echo $! >orphan; wait' 2>log &
applier=$!
defer stop "$applier"
wait_for 20 test -s orphan
kill -KILL "$applier"
wait "$applier" 2>/dev/null
check "a hook and its children do not outlive SIGKILL" wait_for 20 is_gone orphan
