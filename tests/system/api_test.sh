#!/bin/bash
# What the API and the commands do with bad input.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

api=http://127.0.0.1:9470
json=(-H "Content-Type: application/json")

# answers STATUS TEXT PATH [CURL_OPTION...]
answers() {
	says "$2" "${inside[@]}" curl -s --noproxy '*' -w '\n%{http_code}' "${@:4}" "$api$3" &&
		[[ $(tail -n 1 "$work/output") == "$1" ]] &&
		{ (($1 < 400)) || head -n 1 "$work/output" | jq -e .error >/dev/null; }
}

# run_refuses STATUS TEXT FILTER: with the configuration edited by the filter.
run_refuses() {
	jq "$3" "$config" >"$lab/bad.json"
	exits "$1" "$2" timeout 30 "${inside[@]}" "$faultline" run -c "$lab/bad.json"
}

lab_up
jq '.links[0].a = "nowhere:swp1"' "$lab/topology.json" >"$lab/bad_topology.json"
check "a misspelt key is refused" run_refuses 2 'rtae' '.prober.rtae = 5'
check "a bad topology is refused" run_refuses 2 'links[0].a' '.topology = "bad_topology.json"'
check "a bad Kafka property is refused" run_refuses 2 'no.such' '.kafka.properties["no.such"] = "1"'
check "nothing was started for them" test ! -e "$lab/state"
check "a service that cannot start ends the run" run_refuses 1 'absent0' '.prober.port = "absent0"'
check "a query says when nothing answers" exits 1 "no answer from $api" ask status

start faultline-localizer
eventually "the localizer answers alone, and claims no coverage" \
	'.links == {total: 48, covered: 0} and .nics.covered == 0 and .probes.sent == 0' status

# A client that sends a byte now and then, and never a whole request.
# shellcheck disable=SC2016
"${inside[@]}" bash -c 'exec 3<>/dev/tcp/127.0.0.1/9470 && printf "GET /" >&3 || exit 1
	trap "exit 0" PIPE
	for _ in $(seq 200); do printf a >&3 || exit 0; sleep 0.2; done; exit 1' 2>/dev/null &
slow=$!
defer stop "$slow"

check "proxy variables are ignored on loopback" \
	says "No jobs" env http_proxy=http://127.0.0.1:9470/absent "${inside[@]}" "$faultline" jobs --api "$api/"
check "an unknown host in a job is refused" exits 2 "gpu05" add_job a '.hosts = "gpu[02-05]"'
check "a misspelt key in a job is refused" exits 2 "job.json" add_job a '.paralel = {}'
check "a bad state is refused" exits 2 "open, closed, all" ask faults --state shut
check "a bad id is refused" exits 2 "not a fault's id" ask fault x
check "an absent fault is a failure" exits 1 "no fault 999" ask fault 999
check "an absent job is a failure" exits 1 "no job" ask job remove a
expect "lists are paged" '.total == 48 and (.links | length) == 3' links --offset 45 --limit 10

add_job 'a/b %c' >/dev/null
job=(--data-binary "@$work/job.json")
check "a job replaces its namesake" answers 200 '"ranks":8' /api/v1/jobs "${json[@]}" "${job[@]}"
check "an unknown path" answers 404 "nothing at" /api/v1/nothing
check "a wrong method" answers 405 "GET, POST" /api/v1/jobs -X PUT
check "an unknown parameter" answers 400 "this route takes state" '/api/v1/faults?stat=all'
check "a query that is not UTF-8" answers 400 "UTF-8" '/api/v1/links?device=%ff'
check "an excessive limit" answers 400 "0 to 10000" '/api/v1/links?limit=10001'
check "a form" answers 415 "application/json" /api/v1/jobs "${job[@]}"
check "broken JSON" answers 400 "line 1" /api/v1/jobs "${json[@]}" -d '{"name":'
check "a foreign origin" answers 403 "may not" /api/v1/jobs "${json[@]}" "${job[@]}" \
	-H "Origin: http://example.invalid"
check "a foreign host" answers 403 "foreign" /api/v1/jobs "${json[@]}" "${job[@]}" \
	-H "Host: 127.0.0.1.example.invalid:9470"
head -c 9M /dev/zero >"$work/large"
large=("${json[@]}" --data-binary "@$work/large")
check "a large body" answers 413 "8 MiB" /api/v1/jobs "${large[@]}"
check "a large body in chunks" answers 413 "8 MiB" /api/v1/jobs "${large[@]}" \
	-H "Transfer-Encoding: chunked"
for service in prober collector; do
	check "metrics name the $service's drops" answers 200 \
		"faultline_${service}_drops_total{plane=\"0\",reason=\"unknown_exporter\"} 0" /metrics
done

coproc holder { sqlite3 "$lab/state/history.db"; }
printf '.timeout 10000\nBEGIN IMMEDIATE;\nSELECT 1;\n' >&"${holder[1]}"
read -r <&"${holder[0]}"
check "a job that cannot be saved is refused" exits 1 "cannot write" add_job unsaved
echo .quit >&"${holder[1]}"
expect "and only the good job was kept" '[.jobs[].name] == ["a/b %c"]' jobs
check "a slow client is cut off" wait "$slow"
check "the localizer stops cleanly" stop "$pid"

sed -i 's/gpu04/gpu40/' "$lab/topology.json"
start faultline-localizer
eventually "a job that no longer fits is kept and reported" \
	'.jobs | map([.state, (.problem | contains("gpu04"))]) == [["invalid", true]]' jobs
check "and can be removed by its odd name" says "Removed" ask job remove 'a/b %c'
stop "$pid"

rm "$lab"/state/history.db*
echo '{"version": 1, "jo' >"$lab/state/jobs.json"
check "a damaged state file is named" \
	exits 1 "jobs.json" timeout 30 "${inside[@]}" "$build/faultline-localizer" -c "$config"
check "and left as it was" grep -q '"jo$' "$lab/state/jobs.json"
