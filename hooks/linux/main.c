#include <errno.h>

#include "hooks/hook.h"
#include "hooks/linux/wanted.h"

static int add_step(const struct survey *survey, const struct state *wanted, struct plan *plan,
                    struct error *error)
{
	static const char *const ipv4[] = {"ip", "-4", "-batch", "-", NULL};
	static const char *const ipv6[] = {"ip", "-6", "-batch", "-", NULL};
	FILE *script = plan_begin_step(plan, survey->version == 4 ? ipv4 : ipv6, error);

	if (!script)
		return -ENOMEM;

	int status = state_write_changes(&survey->ours, wanted, script);

	if (plan_end_step(plan, script, error) || status)
		return error_set(error, ENOMEM, "out of memory");
	return 0;
}

static int plan_version(const struct visit *visit, unsigned version, struct plan *plan,
                        struct error *error)
{
	struct state wanted = state_new();
	struct survey survey;
	int status = survey_take(visit, version, &survey, error);

	if (!status)
		status = wanted_work_out(visit, &survey, &wanted, error);
	if (!status)
		status = add_step(&survey, &wanted, plan, error);
	survey_free(&survey);
	state_free(&wanted);
	return status;
}

static int plan_switch(const struct visit *visit, struct plan *plan, struct error *error)
{
	if (!visit->order->routes_complete && (visit->order->weighted || visit->node->n_drained))
		return error_set(
			error, ENOTSUP,
			"the fabric is too large for the order to list its routes, which this hook "
			"needs; drain through a routing protocol, as faultline-hook-frr does");

	int status = plan_version(visit, 4, plan, error);

	return status ? status : plan_version(visit, 6, plan, error);
}

int main(int argc, char **argv)
{
	static const struct hook hook = {
		.name = "faultline-hook-linux",
		.purpose = "Drains cables, weights next hops and pins flows on Linux switches, "
			   "with rules\n"
			   "and routing tables of its own.",
		.plan = plan_switch,
	};

	return hook_main(&hook, argc, argv);
}
