#!/bin/bash
# Hooks that fail, hang and lie leave the switches as they were, and the journal says so.
set -u
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"

# The first argument says how it goes wrong, and the others are the real hook. An undo works.
cat >"$work/hook" <<'END'
#!/bin/bash
order=$(cat)
[[ $1 == lie ]] || "${@:2}" <<<"$order" || exit
[[ $(jq -r .operation <<<"$order") == apply ]] || exit 0
case $1 in
fail) echo "the line card is on fire" >&2 && exit 1 ;;
hang) exec sleep 200 ;;
esac
END
chmod +x "$work/hook"

finish() {
	lab repair
	no_open_faults "the fault closes"
	stop "$applier"
}

test_failure() {
	start_applier "$work/hook" fail "${linux_hook[@]}"
	lab break leaf1:swp2 --loss 20
	newest "a hook that fails after its change gets an undo" \
		'.state == "ended" and .ending == "hook-failed" and .orders == 2 and (.message | contains("on fire"))'
	check "which clears the switches" untouched
	withheld "it is not tried again at once" tried
	finish
}

test_hang() {
	start_applier --timeout 5 "$work/hook" hang "${linux_hook[@]}"
	lab break leaf1:swp4 --loss 20
	check "a hook changes the switches" wait_for 40 touched
	newest "and hangs, so it is killed and undone" \
		'.state == "ended" and .ending == "hook-failed" and (.message | contains("hung in the apply"))'
	check "which clears the switches" untouched
	finish
}

test_lie() {
	start_applier "$work/hook" lie
	start_transfer "$(flow_by swp1 gpu01 gpu03)"
	soon "a transfer's path is known" congestion '.flows.with_path == 1'
	lab break leaf0:swp1 --loss 20
	newest "a hook that does nothing is found out" \
		'.outcome == "no-effect" and .false_intervention and .ending == "rolled-back" and .state == "ended"'
	withheld "the drain is not proposed again" tried
	restart_localizer
	withheld "nor after a restart" tried
	still "it is on record as a false intervention" 4 'actions?state=false' \
		'.total == 1 and .steering.active == 0 and .steering.waiting == 0'
}

steer_lab_up 2 '{}'
start_services
test_failure
test_hang
test_lie
