#!/bin/bash
# The Slurm prolog and epilog: what they declare, and that nothing makes them fail or hang.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

# hook prolog|epilog [VARIABLE=VALUE...]: in an environment as bare as Slurm's.
hook() {
	timeout 20 "${inside[@]}" env -i FAULTLINE="$faultline" FAULTLINE_SLURM_SETTINGS="$work/settings" \
		SLURM_JOB_ID=7 SLURM_JOB_NODELIST='gpu[01-04]' "${@:2}" "$checkout/slurm/faultline-$1"
}

printf '#!/bin/sh\nexec sleep 60\n' >"$work/hanging"
chmod +x "$work/hanging"
lab_up
for script in prolog epilog; do
	check "the $script exits 0 while the API is down" hook $script
	check "and when the command hangs" hook $script FAULTLINE="$work/hanging"
	check "and when it is missing" hook $script FAULTLINE="$work/absent"
done

start faultline-localizer
eventually "the localizer answers" '.jobs == []' jobs
check "the prolog takes an odd name" hook prolog SLURM_JOB_NAME=$'/home/u/a "b"\n$(c)' \
	SLURM_JOB_COMMENT='x faultline:tp=2,pp=2' SLURM_JOB_ACCOUNT=lab
eventually "and declares the layout" '.jobs[0] | .name == "a__b____c_-7" and .parallel.pp == 2' jobs
check "it takes a wrong layout" hook prolog SLURM_JOB_ID=8 SLURM_JOB_COMMENT=faultline:tp=3
eventually "and declares the hosts" 'any(.jobs[]; .name == "job-8" and .pairs == 48)' jobs
check "the epilog runs" hook epilog
eventually "and ends its job only" '[.jobs[] | select(.state == "active").name] == ["job-8"]' jobs
