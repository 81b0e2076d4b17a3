#!/bin/bash
# Faults reach a real Alertmanager and a mock webhook, across their outages and the localizer's crash.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need prometheus-alertmanager python3 openssl

# start_webhook NAME PORT STATUS [CERTIFICATE KEY]: $work/NAME.status sets its answers from then on.
start_webhook() {
	echo "$3" >"$work/$1.status"
	"${inside[@]}" python3 "$checkout/tests/system/mock_webhook.py" "$2" "$work/$1.status" "${@:4}" \
		>"$work/$1.posts" 2>>"$log" &
	defer stop $!
}

start_alertmanager() {
	"${inside[@]}" prometheus-alertmanager --config.file="$work/alertmanager.yml" --cluster.listen-address= \
		--storage.path="$work/alertmanager" --web.listen-address=127.0.0.1:9093 2>>"$work/alertmanager.log" &
	alertmanager=$!
	defer stop "$alertmanager"
}

posts_hold() {
	jq -s . "$work/$1.posts" >"$work/answer.json" && jq -e "$2" "$work/answer.json" >/dev/null
}

# posted TEXT NAME FILTER: waits until that webhook's posts satisfy the filter.
posted() {
	wait_for 40 posts_hold "$2" "$3" || give_up "$1"
	ok "$1"
}

# told TEXT EVENTS: waits until the webhook has taken just these since the last call, repeats aside.
told() {
	story+=${story:+, }$2
	posted "$1" hook "reduce (.[] | select(.status == 200).body) as \$it ([];
		if any(.id == \$it.id) then . else . + [\$it] end)
		| map([.event, .reason // empty] | join(\" \")) | join(\", \") == \"$story\""
}

alerts_hold() {
	"${inside[@]}" curl -fs --noproxy '*' http://127.0.0.1:9093/api/v2/alerts >"$work/answer.json" &&
		jq -e "$1" "$work/answer.json" >/dev/null
}

alerts() {
	wait_for 40 alerts_hold "$2" || give_up "$1"
	ok "$1"
}

refuses() {
	jq "$2" "$config" >"$lab/bad.json"
	exits 2 "$1" "$build/faultline-localizer" --check -c "$lab/bad.json" && ! grep -q s3cret "$work/output"
}

lab_up
story=
echo 'https://127.0.0.1:8001/hook/s3cret-path' >"$lab/hook.url"
echo s3cret-token >"$lab/hook.token"
certify hook 127.0.0.1
configure '.notifiers = [
	{type: "alertmanager", url: "http://127.0.0.1:9093", resend_s: 1, labels: {site: "lab"}},
	{type: "webhook", url_file: "hook.url", token_file: "hook.token", ca_file: "hook.pem"},
	{type: "webhook", name: "stuck", url: "http://user:s3cret@127.0.0.1:8002/"},
	{type: "webhook", name: "picky", url: "http://127.0.0.1:8003/"}] | .notifiers[].min_severity = "critical"'
check "a bad URL is refused, and not quoted" refuses "notifiers[2]: its URL" '.notifiers[2].url = "file:///s3cret"'
check "an absent token is refused" refuses "absent: cannot read" '.notifiers[1].token_file = "absent"'
cat >"$work/alertmanager.yml" <<-EOT
	route: {receiver: pager, group_wait: 0s, group_interval: 1s, group_by: [fault]}
	receivers: [{name: pager, webhook_configs: [{url: "http://127.0.0.1:8004/"}]}]
EOT
start_alertmanager
start_webhook hook 8001 200 "$lab/hook.pem" "$lab/hook.key"
start_webhook stuck 8002 0
start_webhook picky 8003 400
start_webhook pager 8004 200
start faultline-prober
start faultline-collector
start faultline-localizer
covered
no_open_faults "all is well"

add_job llama >/dev/null
lab break leaf1:swp1
told "a fault reaches the webhook, over TLS" firing
posted "with its token, its place and its job" hook '.[0] | .authorization == "Bearer s3cret-token"
	and .path == "/hook/s3cret-path" and (.body | .url == "http://127.0.0.1:9470/#/fault?id=\(.fault.id)"
	and .fault.suspects[0].from == "leaf1:swp1" and .fault.jobs[0].name == "llama")'
id=$(jq '.[0].body.fault.id' "$work/answer.json")
firing="map(.labels) == [{alertname: \"FaultlineFault\", fault: \"$id\", kind: \"blackhole\",
	severity: \"critical\", site: \"lab\"}] and (.[0].annotations | .jobs == \"llama\" and (.summary | test(\"leaf1\")))"
alerts "and Alertmanager" "$firing"
posted "which pages" pager 'any(.body.status == "firing")'
posted "while another receiver hangs" stuck 'length > 0'
eventually "a notice that is rejected is counted, and not sent again" \
	'.notifiers[3].counters | .dropped == 1 and .queued == 0' status

crash "$alertmanager"
start_alertmanager
alerts "an Alertmanager that has forgotten it is told again" "$firing"
crash "$pid"
start faultline-localizer
eventually "the fault outlives a crash of the localizer" "[.faults[].id] | index($id)" faults
ask ack "$id" --by on-call >/dev/null
told "which goes on where it was" updated
alerts "under the same labels" "$firing and .[0].annotations.acknowledged_by == \"on-call\""

silence=$(ask silence add --device leaf1 --for 1h --json | jq .id)
told "a silence resolves it" "resolved silenced"
alerts "in Alertmanager too" '. == []'
posted "which tells its pager" pager 'last.body.status == "resolved"'
ask silence remove "$silence" >/dev/null
told "it fires again when the silence ends" firing
alerts "in Alertmanager too" "$firing"

echo 503 >"$work/hook.status"
lab repair leaf1:swp1
alerts "a repair resolves it" '. == []'
posted "a webhook that fails is tried again" hook 'map(select(.status == 503)) | length > 1'
expect "and status shows it" '.notifiers[1].counters | .failing == 1 and .queued == 1' status
check "to people too" says "Notifier webhook is failing" ask status
crash "$pid"
echo 200 >"$work/hook.status"
start faultline-localizer
told "the resolve outlives a crash" "resolved cleared"

covered
ask silence add --device leaf2 --for 1h >/dev/null
lab break leaf2:swp1
eventually "a fault opens under a silence" 'any(.faults[]; .silenced)' faults
lab break leaf3:swp2
told "and only the next one pages" firing
alerts "in Alertmanager too" 'map(.annotations.summary | test("leaf3")) == [true]'

began=$SECONDS
check "the localizer stops cleanly" stop "$pid"
check "without waiting for the receiver that hangs" test $((SECONDS - began)) -lt 8
check "the log names a receiver that failed" grep -q "notifier webhook: the receiver answered 503" "$log"
check "and no secret is in it, or in the state" test -z "$(grep -rls s3cret "$log" "$lab/state")"
echo '{"version": 1, "cur' >"$lab/state/notifier-webhook.json"
check "a damaged queue is named" exits 1 "notifier-webhook.json" \
	timeout 30 "${inside[@]}" "$build/faultline-localizer" -c "$config"
