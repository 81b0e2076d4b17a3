#include <errno.h>
#include <unistd.h>

#include "hooks/frr/drain.h"
#include "hooks/frr/pbr.h"
#include "hooks/hook.h"

#define CONFIRM_TRIES 15
#define CONFIRM_PAUSE_US 100000

static int check_order(const struct visit *visit, struct error *error)
{
	if (visit->order->weighted && !visit->order->routes_complete)
		return error_set(error, ENOTSUP,
		                 "the fabric is too large for the order to list its routes, which "
		                 "weights need");
	for (size_t i = 0; i < visit->node->n_drained; i++)
		if (!visit->node->drained[i].peer_address.version)
			return error_set(error, EINVAL,
			                 "the drain of %s has no peer_address, which probes need "
			                 "to cross it",
			                 visit->node->drained[i].port);
	return 0;
}

/* Both are to be freed, whatever this returns. */
static int compare(const struct visit *visit, struct survey *survey, struct state *wanted,
                   struct error *error)
{
	int status = survey_take(visit, survey, error);

	*wanted = state_new();
	if (!status)
		status = drain_work_out(visit, survey, wanted, error);
	return status ? status : pbr_work_out(visit, survey, wanted, error);
}

static int add_step(const struct survey *survey, const struct state *wanted, struct plan *plan,
                    struct error *error)
{
	/* Only with a file does vtysh's exit status tell of a rejected line. */
	static const char *const words[] = {"vtysh", "-f", "/dev/stdin", NULL};
	FILE *script = plan_begin_step(plan, words, error);

	if (!script)
		return -ENOMEM;
	state_write_changes(&survey->ours, wanted, survey->as_number, script);
	return plan_end_step(plan, script, error);
}

static int plan_switch(const struct visit *visit, struct plan *plan, struct error *error)
{
	struct survey survey;
	struct state wanted;
	int status = check_order(visit, error);

	if (status)
		return status;
	status = compare(visit, &survey, &wanted, error);
	if (!status)
		status = add_step(&survey, &wanted, plan, error);
	survey_free(&survey);
	state_free(&wanted);
	return status;
}

static int confirm_once(const struct visit *visit, struct error *error)
{
	struct survey survey;
	struct state wanted;
	int status = compare(visit, &survey, &wanted, error);

	if (!status && !state_equal(&survey.ours, &wanted))
		status = error_set(error, EIO,
		                   "FRR took the commands, but its configuration differs; "
		                   "--dry-run shows how");
	if (!status && pbr_pending_map(&survey))
		status = error_set(error, EAGAIN,
		                   "pbrd has not installed all of %s; see `show pbr map detail`",
		                   pbr_pending_map(&survey));
	survey_free(&survey);
	state_free(&wanted);
	return status;
}

/* pbrd answers before zebra has acted, and accepts next hops that it cannot use. */
static int confirm_switch(const struct visit *visit, struct error *error)
{
	int status = confirm_once(visit, error);

	for (int tries = 1; status == -EAGAIN && tries < CONFIRM_TRIES; tries++) {
		usleep(CONFIRM_PAUSE_US);
		status = confirm_once(visit, error);
	}
	return status;
}

int main(int argc, char **argv)
{
	static const struct hook hook = {
		.name = "faultline-hook-frr",
		.purpose = "Drains cables, weights next hops and pins flows in an eBGP fabric of "
			   "FRR,\n"
			   "through vtysh.",
		.ignores_ports = true,
		.plan = plan_switch,
		.confirm = confirm_switch,
	};

	return hook_main(&hook, argc, argv);
}
