#include "localizer/report/steering_report.h"

#include "localizer/advise/guards.h"
#include "localizer/report/action_report.h"
#include "localizer/report/job_report.h"
#include "localizer/report/order_report.h"

/* `faultline apply` asks twenty times a second, except while its hook runs. */
#define APPLIER_SILENT_NS (3 * NS_PER_S)

static uint64_t hold_down_until_ns(const struct controller *controller, uint64_t now_ns)
{
	const struct action *running = journal_with_hook(&controller->journal);
	uint64_t until_ns =
		running ? running->deadline_ns + controller->policy.hold_down_ns
			: guards_hold_down_ns(&controller->journal, &controller->policy);

	return running || until_ns > outlook_unix_ns(&controller->outlook, now_ns) ? until_ns : 0;
}

struct steering_counts steering_counts(const struct controller *controller, uint64_t now_ns)
{
	struct steering_counts counts = {.advised = controller->advice.count,
	                                 .holding = hold_down_until_ns(controller, now_ns),
	                                 .stuck = journal_stuck(&controller->journal, UINT32_MAX)};

	JOURNAL_FOREACH(action, &controller->journal) {
		counts.waiting += action_is_waiting(action);
		counts.undoing += action->state == ACTION_UNDOING;
		counts.active += action_is_active(action);
		counts.false_interventions += action_is_false(action);
	}
	return counts;
}

static json_t *report_applier(const struct controller *controller, uint64_t now_ns)
{
	bool present = controller->claimed_ns &&
	               (elapsed_ns(now_ns, controller->claimed_ns) < APPLIER_SILENT_NS ||
	                journal_with_hook(&controller->journal));

	return json_pack("{sb ss? so}", "present", present, "name",
	                 controller->claimed_ns ? controller->claimant : NULL, "age_s",
	                 report_age(now_ns, controller->claimed_ns));
}

json_t *report_steering(const struct controller *controller, uint64_t now_ns)
{
	const struct journal *journal = &controller->journal;
	struct steering_counts counts = steering_counts(controller, now_ns);

	return json_pack(
		"{ss so sb so sb sb so si si si si si si so}", "stage",
		stage_names[controller->policy.stage], "switch",
		report_kill_switch(&journal->kill_switch), "holding", counts.holding,
		"hold_down_until", report_unix_time(hold_down_until_ns(controller, now_ns)),
		"stuck", counts.stuck, "journal_ok", !journal->failing, "applier",
		report_applier(controller, now_ns), "advised", counts.advised, "waiting",
		counts.waiting, "active", counts.active, "undoing", counts.undoing, "max_actions",
		controller->policy.max_actions, "false_interventions", counts.false_interventions,
		"age_s", report_age(now_ns, controller->outlook.now_ns));
}

json_t *report_action_in_full(const struct reporter *reporter, const struct controller *controller,
                              const struct action *action, size_t limit)
{
	const struct forwarding *forwarding = controller->weighing.forwarding;
	bool has_routes =
		action->kind == ACTION_WEIGHTS && action->state != ACTION_ENDED && forwarding;
	size_t n_routes = 0;
	json_t *routes = has_routes ? report_weights(forwarding, limit, &n_routes) : json_array();
	json_t *report = report_action(reporter, action);

	report = report_set(report, "flows", report_pins(reporter, action, limit));
	report = report_set(report, "routes", routes);
	return report_set(report, "routes_total", json_integer((json_int_t)n_routes));
}
