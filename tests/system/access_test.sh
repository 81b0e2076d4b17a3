#!/bin/bash
# The API on an address other than the loopback: its token and TLS. All within the lab's namespace.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need openssl

address=192.0.2.1
api=https://$address:9470
export no_proxy=$address

# refuses TEXT FILTER: whether --check refuses the configuration as the filter edits it.
refuses() {
	jq "$2" "$config" >"$lab/bad.json"
	exits 2 "$1" "$build/faultline-localizer" --check -c "$lab/bad.json"
}

# answers TEXT PATH [CURL_OPTION...]: whether the status line or a header holds the text.
answers() {
	says "$1" "${inside[@]}" curl -s -D - -o /dev/null --cacert "$lab/server.pem" "${@:3}" "$api$2"
}

# remote [VARIABLE=VALUE...] -- OPTION...: `faultline jobs` with no configuration.
remote() {
	local variables=()
	until [[ $1 == -- ]]; do
		variables+=("$1")
		shift
	done
	"${inside[@]}" env "${variables[@]}" "$faultline" jobs --api "$api" "${@:2}"
}

lab_up
"${inside[@]}" ip address add "$address/32" dev lo
certify server "$address"
certify stranger "$address"
token=$(openssl rand -hex 32)
(umask 077 && echo "$token" >"$lab/token")
echo short >"$lab/short"
bearer=(-H "Authorization: Bearer $token")

check "another address needs a token" refuses "api.token_file" ".api.listen = \"$address:9470\""
configure '.api = {listen: "0.0.0.0:9470", token_file: "token",
	tls: {certificate_file: "server.pem", key_file: "server.key", ca_file: "server.pem"}}'
check "an absent token is refused" refuses "absent: cannot read" '.api.token_file = "absent"'
check "a short token is refused" refuses "fewer than 16" '.api.token_file = "short"'
check "another's key is refused" refuses "do not match" '.api.tls.key_file = "stranger.key"'
check "what is no certificate is refused" refuses "in PEM" '.api.tls.certificate_file = "short"'

start faultline-localizer
eventually "the configuration gives a command the address, the token and the authority" '.jobs == []' jobs
check "and it can write" says "llama" add_job llama

trust=(--ca-file "$lab/server.pem")
check "a token from a file" says llama remote -- "${trust[@]}" --token-file "$lab/token"
check "a token from the environment" says llama remote FAULTLINE_TOKEN="$token" -- "${trust[@]}"
check "both files from the environment" says llama \
	remote FAULTLINE_TOKEN_FILE="$lab/token" FAULTLINE_CA_FILE="$lab/server.pem" --
check "an option outranks the environment" says llama \
	remote FAULTLINE_TOKEN=stale -- "${trust[@]}" --token-file "$lab/token"
check "no token" exits 1 "FAULTLINE_TOKEN" remote -- "${trust[@]}"
check "a wrong token" exits 1 "token is wrong" remote FAULTLINE_TOKEN="${token}0" -- "${trust[@]}"
check "an unknown authority" exits 1 "--ca-file" remote FAULTLINE_TOKEN="$token" --
check "another authority" exits 1 "cannot trust" remote FAULTLINE_TOKEN="$token" -- --ca-file "$lab/stranger.pem"

for path in /metrics /api/v1/status /api/v1/faults /api/v1/nothing; do
	check "$path needs the token" answers "WWW-Authenticate: Bearer" "$path"
done
check "so does a write" answers " 401 " /api/v1/jobs/llama -X DELETE
check "a token in the query does not count" answers " 401 " "/api/v1/status?access_token=$token"
check "a page on another origin cannot write, even with it" answers " 403 " /api/v1/jobs/llama \
	-X DELETE "${bearer[@]}" -H "Origin: https://other.invalid"
check "nor is it told that it may" answers " 403 " /api/v1/jobs/llama -X OPTIONS \
	-H "Origin: https://other.invalid" -H "Access-Control-Request-Method: DELETE"
expect "so the job is still there" '.total == 1' jobs
check "its own page can" answers " 200 " /api/v1/jobs/llama -X DELETE "${bearer[@]}" -H "Origin: $api"
check "the console needs no token" answers " 200 " /
check "and runs only its own scripts" grep -q "Policy: default-src 'none';.* script-src 'self';" "$work/output"
check "data runs none" answers "Policy: default-src 'none'; frame-ancestors 'none'"$'\r' /metrics "${bearer[@]}"
check "an error is not sniffed" answers "X-Content-Type-Options: nosniff" /metrics
check "plain HTTP gets no answer" exits 1 "no answer" \
	"${inside[@]}" "$faultline" jobs --api "http://$address:9470"
check "TLS 1.2 is spoken" answers " 200 " / --tls-max 1.2
check "the localizer stops cleanly" stop "$pid"
check "and warned of nothing" test "$(grep -c warning "$log")" = 0

configure ".api = {listen: \"$address:9470\", token_file: \"token\"}"
chmod o+r "$lab/token"
start faultline-localizer
eventually "a token works without TLS" '.jobs == []' jobs
check "with a warning" wait_for 20 grep -q "in the clear" "$log"
check "as for a token that all may read" wait_for 20 grep -q "every user may read" "$log"
check "the log never holds the token" test "$(grep -c "$token" "$log")" = 0
