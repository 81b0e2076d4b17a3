#!/bin/bash
# The console's maps of 131,072 NICs, served by a localizer alone that asks for a token.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need "${FAULTLINE_TEST_CHROMIUM:-chromium}" curl jq python3

port=$(free_port)
url=http://127.0.0.1:$port/
token=0123456789abcdef0123456789abcdef
(umask 077 && echo $token >"$work/token")
"$build/tests/clos_file" 32 64 >"$work/topology.json" || fail "the topology is written"
jq -n --arg listen "127.0.0.1:$port" --arg dead "127.0.0.1:$(free_port)" '{
	topology: "topology.json", state_dir: "state", kafka: {properties: {"bootstrap.servers": $dead}},
	notifiers: [{type: "alertmanager", url: "http://\($dead)"}],
	api: {listen: $listen, token_file: "token"},
	prober: {port: "probe0", address: "198.19.200.2/30", gateway: "198.19.200.1", dscp: 5},
	collector: {port: "mirror0", address: "198.19.201.2/30", gateway: "198.19.201.1"}}' >"$work/faultline.json"
"$build/faultline-localizer" -c "$work/faultline.json" >"$work/log" 2>&1 &
defer stop $!

# answers STATUS PATH [CURL-OPTION...]
answers() {
	[[ $(curl -s --noproxy '*' -o "$work/answer" -w '%{http_code}' "${@:3}" "$url$2") == "$1" ]]
}

api() {
	answers "$1" "api/v1/$2" -H "Authorization: Bearer $token"
}

serves_every_file() {
	local file
	for file in $(cd "$checkout/localizer/console" && echo ./*.{html,js,svg} ./*/*); do
		answers 200 "console/${file#./}" && cmp "$work/answer" "$checkout/localizer/console/$file" || return
	done
}

wait_for 120 answers 200 "" || { cat "$work/log" && fail "the localizer starts"; }
check "every file of the console is in the program, and needs no token" serves_every_file
check "no other file is served" answers 404 console/../../meson.build --path-as-is
check "the maps need the token" answers 401 api/v1/map
for route in map "map/group?id=0&limit=128" "map/group?id=32&limit=128" "map/device?name=leaf7" \
	"map/hosts?limit=2048" "search?q=swp&limit=200"; do
	api 200 "$route" || fail "$route answers"
	check "$route stays under 100 kB" test "$(wc -c <"$work/answer")" -lt 100000
done
for route in "400 map/group" "400 map/group?id=0&limit=129" "404 map/group?id=33" "404 map/device?name=x" \
	"404 map/cable?port=leaf0" "404 map/hosts?job=x" "400 map?sort=x" "400 search?q="; do
	check "${route#* } is refused" api "${route% *}" "${route#* }"
done

python3 -B "$checkout/tests/system/console_scale.py" "$url" $token
