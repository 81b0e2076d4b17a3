#!/bin/bash
# Names and notes that could drive a terminal or reorder its text come out of every command as text.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

override=$'\xe2\x80\xae' isolate=$'\xe2\x81\xa7'
leaf=le${override}af1 job=lla${isolate}ma
note=$'\e]0;title\a\e[2J\r\xc2\x9b31m'

# harmless MARK COMMAND...: whether its output shows the mark, and holds none of those bytes.
harmless() {
	"${@:2}" >"$work/shown" 2>&1
	if LC_ALL=C grep -qaP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae|\xe2\x81\xa7' "$work/shown" ||
		! grep -qE -- "$1" "$work/shown"; then
		head -c 2000 "$work/shown" | cat -v
		false
	fi
}

# in_both_forms MARK COMMAND...
in_both_forms() {
	check "${*:2:2}" harmless "$@"
	check "and as JSON" harmless '\\u(20|00)' "${@:2}" --json
}

odd='le(\?+|\\u202e)af1|lla(\?+|\\u2067)ma'
lab_up
sed "s/\"leaf1\([\":]\)/\"$leaf\1/g" "$lab/topology.json" >"$lab/odd.json"
configure '.topology = "odd.json"'
start faultline run
covered
check "job add" harmless "$odd" add_job "$job"
lab break leaf1:swp1
eventually "a fault is located" '.faults[0].jobs | length == 1' faults
id=$(jq '.faults[0].id' "$work/answer.json")
check "JSON keeps the names as they are" test "$(jq -r '.faults[0].jobs[0].name' "$work/answer.json")" = "$job"

in_both_forms "$odd" ask ack "$id" --note "$note"
in_both_forms "$odd" ask silence add --port "$leaf:swp2" --for 1h --reason "$note"
in_both_forms "title" ask silence list
in_both_forms "title" ask fault "$id"
for command in faults links jobs; do
	in_both_forms "$odd" ask "$command"
done
in_both_forms "$odd" ask paths --reason lost
in_both_forms "$odd" ask trace gpu01:eth1 gpu04:eth0
in_both_forms "$odd" ask explain "$job"
for command in show versions traffic; do
	in_both_forms "$odd" ask job "$command" "$job"
done
in_both_forms "$odd" ask status
check "an error from the API" harmless title ask job show "$note"
check "an error of the command's own" harmless title "$faultline" "$note"
check "the services' log" harmless ready cat "$log"
