#!/bin/bash
# The metrics, the alert rules and the dashboard, against a real Prometheus that scrapes the lab.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need prometheus promtool

rules=$checkout/config/prometheus/alerts.yml
dashboard=$checkout/config/grafana-dashboard.json
instance=127.0.0.1:9470
token=0123456789abcdef

scrape() {
	"${inside[@]}" curl -fs --noproxy '*' -H "Authorization: Bearer $token" "http://$instance/metrics"
}

series() {
	scrape | sed '/^#/d; s/ [^ ]*$//'
}

# prometheus_says FILTER ROUTE [PARAMETER]
prometheus_says() {
	"${inside[@]}" curl -s --noproxy '*' -G --data-urlencode "${3:-}" "http://127.0.0.1:9090/api/v1/$2" \
		>"$work/answer.json" && jq -e ".data | $1" "$work/answer.json" >/dev/null 2>&1
}

# gives QUERY FILTER: whether its values, of which there must be some, satisfy the filter.
gives() {
	wait_for 30 prometheus_says "[.result[].value[1]] | length > 0 and all(. != \"NaN\" and (tonumber | $2))" \
		query "query=$1" || give_up "$1 gives $2"
}

# queries [TITLE]: the dashboard's, with its variables filled in as Grafana would.
queries() {
	jq -r --arg title "${1:-}" --arg instance "$instance" '.panels[] | select($title == "" or .title == $title)
		| .targets[]?.expr | gsub("\\$instance"; $instance) | gsub("\\$__rate_interval"; "1m")' "$dashboard"
}

firing() {
	wait_for 30 prometheus_says "[.alerts[] | select(.state == \"firing\").labels
		| [.alertname, .kind, .severity]] == $1" alerts
}

check "the rules are well formed" says SUCCESS promtool check rules --lint-fatal "$rules"
check "and pass their tests" says SUCCESS promtool test rules "$checkout/tests/system/alerts_test.yml"
check "which leave no alert out" diff <(sed -n 's/.*- alert: //p' "$rules" | sort) \
	<(sed -n 's/.*- alertname: //p' "$checkout/tests/system/alerts_test.yml" | sort -u)

lab_up
(umask 077 && echo "$token" >"$lab/token")
configure '.api.token_file = "token" | .notifiers = [{type: "webhook", url: "http://127.0.0.1:9470/absent"}]'
start faultline run
cat >"$work/prometheus.yml" <<-EOT
	global: {scrape_interval: 1s, evaluation_interval: 1s}
	rule_files: [$rules]
	scrape_configs: [{job_name: faultline, authorization: {credentials_file: $lab/token},
	  static_configs: [{targets: ["$instance"]}]}]
EOT
"${inside[@]}" prometheus --config.file="$work/prometheus.yml" --storage.tsdb.path="$work/tsdb" \
	--web.listen-address=127.0.0.1:9090 >"$work/prometheus.log" 2>&1 &
defer stop $!
covered
series >"$work/before"
gives "$(queries "Critical faults")" '. == 0'
gives "$(queries "Links covered")" '. == 1'
ok "the dashboard shows a healthy fabric"

add_job 'evil"} 1\n{x="' >/dev/null
lab break leaf1:swp1
eventually "a fault hurts a job with an odd name" '.faults[0].jobs | length == 1' faults
check "the metrics pass promtool" promtool check metrics < <(scrape)
check "and have the same series as before" diff "$work/before" <(series)
check "none with a name from the topology" test "$(grep -c 'leaf[0-9]\|spine[0-9]\|gpu0' "$work/before")" = 0
check "the fault pages" firing '[["FaultlineFaults", "blackhole", "critical"]]'

gives "$(queries "Critical faults")" '. == 1'
gives "$(queries "Jobs affected")" '. == 1'
gives "$(queries "Probes lost")" '. > 0 and . < 1'
mapfile -t all < <(queries)
for query in "${all[@]}"; do
	gives "$query" '. >= 0'
done
check "each of the dashboard's ${#all[@]} queries has an answer" test "${#all[@]}" -gt 20
check "and so has its variable" prometheus_says ". == [\"$instance\"]" label/instance/values \
	"match[]=$(jq -r '.templating.list[1].query | capture("\\((?<metric>.*), instance").metric' "$dashboard")"
check "every metric in a rule exists" test -z "$(grep -o 'faultline_[a-z_]*' "$rules" |
	grep -vxFf <(sed 's/{.*//' "$work/before"))"

check "a silence is set" says '"until"' ask silence add --device leaf1 --for 1h --json
check "and the fault pages no more" firing '[]'
gives 'faultline_faults_open{kind="blackhole"}' '. == 1'
gives faultline_faults_silenced '. == 1'
ok "though it is still counted"
