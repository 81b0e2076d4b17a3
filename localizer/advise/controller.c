#include "localizer/advise/controller.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "localizer/advise/guards.h"
#include "localizer/advise/moves.h"
#include "localizer/advise/remedies.h"

#define UNKNOWN_STATE UINT64_MAX
#define PROFILES_PER_HOLD 1024

struct controller *controller_new(const struct controller_settings *settings, uint64_t now_ns)
{
	const struct topology *topology = settings->topology;
	struct controller *controller = calloc(1, sizeof(*controller));

	if (!controller)
		return NULL;
	controller->policy = settings->policy;
	controller->planes = settings->planes;
	controller->n_planes = settings->n_planes;
	controller->latch = settings->latch;
	controller->journal.sink = settings->sink;
	controller->profiles = calloc(topology->n_links + 1, sizeof(struct profile));
	controller->switches = calloc(topology->n_switches + 1, sizeof(*controller->switches));
	if (outlook_init(&controller->outlook, topology, &controller->policy, settings->latch) ||
	    !controller->profiles || !controller->switches) {
		controller_free(controller);
		return NULL;
	}
	controller->outlook.unix_offset_ns = settings->unix_offset_ns;
	controller->outlook.started_ns = controller->outlook.changed_ns = now_ns;
	return controller;
}

void controller_free(struct controller *controller)
{
	if (!controller)
		return;
	advice_clear(&controller->advice);
	weighing_fini(&controller->weighing);
	journal_fini(&controller->journal);
	outlook_fini(&controller->outlook);
	free(controller->profiles);
	free(controller->switches);
	free(controller);
}

void controller_see_flow(struct controller *controller, const struct flow_record *record)
{
	sightings_add(controller->outlook.sightings, record,
	              controller->policy.link_bits_per_s / 8);
}

void controller_see_reading(struct controller *controller, const struct port_reading *reading)
{
	latch_hold(&controller->latch, true);
	profile_note(&controller->profiles[reading->link], reading,
	             controller->policy.link_bits_per_s);
	latch_hold(&controller->latch, false);
}

/* What an earlier run left on the switches is not known, so the first order covers them all. */
static void resume(struct controller *controller, uint64_t now_ns)
{
	struct outlook *outlook = &controller->outlook;

	if (controller->resumed)
		return;
	controller->resumed = true;
	governor_resume(&controller->journal, &controller->policy,
	                outlook_unix_ns(outlook, now_ns));
	JOURNAL_FOREACH(action, &controller->journal) {
		if (!action_changes_routes(action) ||
		    (!action_is_active(action) && action->operation == OPERATION_NONE))
			continue;
		for (uint32_t id = 0; id < outlook->topology->n_switches; id++)
			controller->switches[id] = (struct switch_state){.installed = UNKNOWN_STATE,
			                                                 .ordered = UNKNOWN_STATE};
		controller->installed_links = controller->ordered_links = UNKNOWN_STATE;
	}
}

static void settle_switch(struct switch_state *state, bool done)
{
	if (!state->excused && state->installed != state->ordered)
		state->installed = done ? state->ordered : UNKNOWN_STATE;
	if (done)
		state->owed = state->installed != state->ordered;
}

static void settle(struct controller *controller, struct action *action, enum hook_result result,
                   const char *message, uint64_t now_ns)
{
	bool changes = action_changes_routes(action) && result != HOOK_REFUSED;

	for (uint32_t id = 0; changes && id < controller->outlook.topology->n_switches; id++)
		settle_switch(&controller->switches[id], result == HOOK_DONE);
	if (changes && result == HOOK_DONE)
		controller->installed_links = controller->ordered_links;
	if (changes)
		controller->outlook.changed_ns = now_ns;
	dispatch_report(&controller->journal, action, result, message,
	                outlook_unix_ns(&controller->outlook, now_ns));
}

/* After a start, a report that could not be delivered is given the time to arrive. */
static void expire_order(struct controller *controller, uint64_t now_ns)
{
	struct action *action = journal_with_hook(&controller->journal);

	if (action && outlook_unix_ns(&controller->outlook, now_ns) > action->deadline_ns &&
	    now_ns - controller->outlook.started_ns > controller->policy.hold_down_ns)
		settle(controller, action, HOOK_HUNG, "no report came from `faultline apply`",
		       now_ns);
}

static int advise(struct controller *controller, const struct review *review)
{
	int status = remedies_advise(review);

	moves_advise(review);
	port_book_keep_since(&controller->ports, controller->outlook.changed_ns);
	return status ? status
	              : tuning_advise(review, &controller->weighing, &controller->ports,
	                              &controller->worthwhile_ns);
}

/* A few at a time: all of a large fabric's would hold up the other threads for milliseconds. */
static void copy_profiles(struct controller *controller)
{
	uint32_t n_links = controller->outlook.topology->n_links;

	for (uint32_t first = 0; first < n_links; first += PROFILES_PER_HOLD) {
		latch_hold(&controller->latch, true);
		memcpy(controller->outlook.profiles + first, controller->profiles + first,
		       MIN_OF(n_links - first, PROFILES_PER_HOLD) * sizeof(struct profile));
		latch_hold(&controller->latch, false);
	}
}

int controller_review(struct controller *controller, const struct situation *situation)
{
	struct outlook *outlook = &controller->outlook;
	struct pinning pinning = {0};
	struct review review = {.situation = situation,
	                        .outlook = outlook,
	                        .policy = &controller->policy,
	                        .planes = controller->planes,
	                        .n_planes = controller->n_planes,
	                        .pinning = &pinning,
	                        .journal = &controller->journal,
	                        .advice = &controller->advice,
	                        .today_ns = outlook_unix_ns(outlook, situation->now_ns)};

	resume(controller, situation->now_ns);
	expire_order(controller, situation->now_ns);
	advice_clear(&controller->advice);
	JOURNAL_FOREACH(action, &controller->journal) {
		action->confirmed = false;
	}
	copy_profiles(controller);

	int status = outlook_update(outlook, situation, &controller->journal, &pinning);

	if (!status)
		status = advise(controller, &review);
	if (!status) {
		governor_follow_up(&review, &controller->weighing);
		for (uint32_t i = 0; i < controller->advice.count; i++)
			guards_apply(&review, &controller->advice.list[i]);
		governor_take_advice(&review);
	} else {
		advice_clear(&controller->advice);
	}
	pinning_fini(&pinning);
	return status;
}

static uint64_t digest_links(const struct controller *controller)
{
	const struct action *weights =
		journal_current(&controller->journal, ACTION_WEIGHTS, "", true);

	return controller->outlook.down_digest +
	       (weights && action_is_wanted(weights) ? controller->outlook.speed_digest : 0);
}

/* Just after a start it is not yet known which links are down. */
static bool have_links_changed(const struct controller *controller)
{
	const struct outlook *outlook = &controller->outlook;

	if (controller->installed_links == UNKNOWN_STATE)
		return outlook->now_ns - outlook->started_ns > controller->policy.prove_ns;
	return controller->installed_links != digest_links(controller);
}

static bool is_switch_back(const struct controller *controller)
{
	for (uint32_t id = 0; id < controller->outlook.topology->n_switches; id++)
		if (controller->switches[id].owed && !controller->outlook.dead[id])
			return true;
	return false;
}

static void note_order(struct controller *controller, const struct intent *intent)
{
	for (uint32_t id = 0; id < controller->outlook.topology->n_switches; id++) {
		controller->switches[id].ordered = intent->digests[id];
		controller->switches[id].excused = controller->outlook.dead[id];
	}
	controller->ordered_links = digest_links(controller);
}

int controller_claim(struct controller *controller, const char *by, uint64_t timeout_ns,
                     uint64_t now_ns, struct order *order)
{
	const struct outlook *outlook = &controller->outlook;
	struct claim claim = {.today_ns = outlook_unix_ns(outlook, now_ns),
	                      .timeout_ns = timeout_ns,
	                      .acts = controller->policy.stage != STAGE_OBSERVE &&
	                              elapsed_ns(now_ns, outlook->now_ns) <
	                                      controller->policy.stale_ns,
	                      .links_changed = have_links_changed(controller),
	                      .switch_is_back = is_switch_back(controller)};
	struct action *action = NULL;

	*order = (struct order){0};
	controller->claimed_ns = now_ns;
	snprintf(controller->claimant, sizeof(controller->claimant), "%s", by);

	int status = outlook->now_ns ? dispatch_claim(&controller->journal, &claim, &action) : 0;

	if (action && action_changes_routes(action)) {
		if (intent_init(&order->intent, outlook, &controller->journal)) {
			settle(controller, action, HOOK_REFUSED, "the localizer ran out of memory",
			       now_ns);
			return -ENOMEM;
		}
		note_order(controller, &order->intent);
	}
	order->action = action;
	return status;
}

bool controller_orders_switch(const struct controller *controller, uint32_t node)
{
	const struct switch_state *state = &controller->switches[node];

	return !state->excused && state->installed != state->ordered;
}

int controller_report(struct controller *controller, uint64_t ticket, enum hook_result result,
                      const char *message, uint64_t now_ns)
{
	struct action *action = journal_with_hook(&controller->journal);

	if (!action || dispatch_ticket(action) != ticket)
		return -ENOENT;
	resume(controller, now_ns);
	settle(controller, action, result, message, now_ns);
	return 0;
}

bool controller_next_trace(const struct controller *controller, struct shadow_flow *flow)
{
	const struct advice *advice = &controller->advice;

	if (!advice->count || controller->policy.stage == STAGE_OBSERVE ||
	    controller->journal.kill_switch.stopped)
		return false;

	const struct action *last = &advice->list[advice->count - 1];

	for (uint32_t i = 0; last->guard == GUARD_NO_PORT && i < action_count_enforced(last); i++) {
		struct pin pin = last->pins[i];

		if (!port_book_fill(&controller->ports, &pin) &&
		    port_book_next(&controller->ports, &pin, flow))
			return true;
	}
	return false;
}
