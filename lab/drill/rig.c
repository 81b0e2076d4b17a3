#include "lab/drill/rig.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "localizer/report/action_report.h"

#define INTERVAL_NS NS_PER_S /* of flow records and of reviews, as in the daemons */
#define HOOK_TIMEOUT_NS (10 * NS_PER_S)
#define ID_TEXT_SIZE 16

static void hear_record(void *context, const struct flow_record *record)
{
	struct rig *rig = context;

	rig->failed |= transit_put(&rig->transit, record, rig->now_ns) != 0;
}

static void pass_message(void *context, const struct training_message *message)
{
	const struct rig_settings *settings = &((struct rig *)context)->settings;

	if (settings->message)
		settings->message(settings->context, message);
}

static void pass_step(void *context, const struct training_step *step)
{
	const struct rig_settings *settings = &((struct rig *)context)->settings;

	if (settings->step)
		settings->step(settings->context, step);
}

static void note_fault(void *context, const struct fault *fault)
{
	(void)fault;
	((struct rig *)context)->review_ns = 0;
}

static void carry(void *context, const struct batch *batch, bool to_prober)
{
	struct rig *rig = context;
	const struct port_reading *readings = (const void *)batch->records;

	if (to_prober && rig->controller)
		world_order(rig->world, batch);
	if (to_prober || rig->deaf || !rig->controller)
		return;
	locator_handle(rig->world->locator, batch, rig->world->now_ns);
	for (uint32_t i = 0; batch->header.type == RECORD_READING && i < batch->header.count; i++)
		controller_see_reading(rig->controller, &readings[i]);
}

static const char *id_text(uint32_t id, char text[ID_TEXT_SIZE])
{
	snprintf(text, ID_TEXT_SIZE, "%u", id);
	return text;
}

static int keep_action(void *context, const struct action *action, bool with_pins)
{
	struct rig *rig = context;
	char id[ID_TEXT_SIZE];
	json_t *kept = json_object_get(rig->journal, id_text(action->id, id));
	json_t *pins = with_pins ? report_pins(&rig->reporter, action, SIZE_MAX)
	                         : json_incref(json_array_get(kept, 1));

	return json_object_set_new(rig->journal, id,
	                           json_pack("[oo?]", report_action(&rig->reporter, action), pins))
	               ? -ENOMEM
	               : 0;
}

static int keep_switch(void *context, const struct kill_switch *state)
{
	struct rig *rig = context;

	return json_object_set_new(rig->journal, "switch", report_kill_switch(state)) ? -ENOMEM : 0;
}

static void erase_action(void *context, uint32_t id)
{
	char text[ID_TEXT_SIZE];

	json_object_del(((struct rig *)context)->journal, id_text(id, text));
}

static bool recall_journal(struct rig *rig)
{
	struct journal *journal = &rig->controller->journal;
	const char *id;
	json_t *kept;

	journal->kill_switch = recall_kill_switch(json_object_get(rig->journal, "switch"));
	json_object_foreach(rig->journal, id, kept) {
		struct action action;
		struct error error;

		if (!json_is_array(kept))
			continue;
		if (recall_action(&rig->reporter, json_array_get(kept, 0), json_array_get(kept, 1),
		                  &action, &error)) {
			action_fini(&action);
			return false;
		}
		if (journal_restore(journal, &action))
			return false;
	}
	return true;
}

static bool start_steering(struct rig *rig)
{
	rig->controller =
		controller_new(&(struct controller_settings){.topology = rig->scenario.topology,
	                                                     .policy = rig->settings.policy,
	                                                     .sink = {keep_action, keep_switch,
	                                                              erase_action, rig}},
	                       rig->now_ns);
	for (unsigned i = 0; i < rig->scenario.n_jobs; i++) {
		rig->steppers[i] = stepper_new(rig->scenario.jobs[i].job, INTERVAL_NS);
		if (!rig->steppers[i])
			return false;
	}
	rig->review_ns = 0;
	return rig->controller && recall_journal(rig);
}

void rig_stop_localizer(struct rig *rig)
{
	controller_free(rig->controller);
	rig->controller = NULL;
	for (unsigned i = 0; i < rig->scenario.n_jobs; i++) {
		stepper_free(rig->steppers[i]);
		rig->steppers[i] = NULL;
	}
}

void rig_start_localizer(struct rig *rig)
{
	for (size_t i = 0; i < rig->n_open; i++)
		rig->open[i].recalled = true;
	rig->failed |=
		(rig->world && !world_restart_localizer(rig->world, rig->open, rig->n_open)) ||
		!start_steering(rig);
}

static bool start_probes(struct rig *rig)
{
	const struct job *jobs[SCENARIO_JOBS_MAX];

	for (uint32_t link = 0; link < rig->scenario.topology->n_links; link++)
		rig->links[link] = (struct link_coverage){.state = LINK_HEALTHY, .exact = true};
	if (!rig->settings.probes)
		return true;
	rig->world = world_new(&rig->scenario, (struct world_observer){note_fault, .context = rig});
	if (!rig->world)
		return false;
	rig->world->carrier = (struct world_carrier){carry, rig};
	for (unsigned i = 0; i < rig->scenario.n_jobs; i++)
		jobs[i] = rig->scenario.jobs[i].job;
	return world_set_jobs(rig->world, jobs, rig->scenario.n_jobs) == 0;
}

static bool start_jobs(struct rig *rig)
{
	const struct scenario *scenario = &rig->scenario;

	rig->taps = taps_new(
		scenario->topology,
		&(struct training_settings){.detours = {switch_rules_next_link, &rig->rules},
	                                    .ideal = rig->settings.ideal,
	                                    .link_bits_per_s = rig->settings.policy.link_bits_per_s,
	                                    .seed = scenario->seed},
		&(struct taps_settings){.mirrors = rig->settings.steers && !scenario->job_sampling,
	                                .sflow_rate =
	                                        rig->settings.steers ? scenario->job_sampling : 0,
	                                .whole_path = true,
	                                .max_flows = SIGHTINGS_MAX,
	                                .interval_ns = INTERVAL_NS,
	                                .seed = scenario->seed},
		(struct taps_observer){.record = hear_record,
	                               .step = pass_step,
	                               .message = pass_message,
	                               .context = rig});
	for (unsigned i = 0; rig->taps && i < scenario->n_jobs; i++)
		if (training_add_job(taps_training(rig->taps), scenario->jobs[i].job,
		                     &scenario->jobs[i].workload) < 0)
			return false;
	for (unsigned i = 0; rig->taps && i < scenario->n_defects; i++)
		if (training_add_defect(taps_training(rig->taps), &scenario->defects[i]))
			return false;
	return rig->taps;
}

struct rig *rig_new(const struct scenario *scenario, const struct rig_settings *settings)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	if (!rig)
		return NULL;
	rig->settings = *settings;
	rig->scenario = *scenario;
	rig->scenario.seed = settings->seed;
	rig->now_ns = SCENARIO_START_NS;
	rig->transit = (struct transit){settings->transit, {settings->seed}, NULL, NULL};
	rig->links = calloc(scenario->topology->n_links + 1, sizeof(*rig->links));
	rig->journal = json_object();
	if (!reporter_init(&rig->reporter, scenario->topology, 0) && rig->links && rig->journal &&
	    start_probes(rig) && start_jobs(rig) && (!settings->steers || start_steering(rig)))
		return rig;
	rig_free(rig);
	return NULL;
}

void rig_free(struct rig *rig)
{
	if (!rig)
		return;
	rig_stop_localizer(rig);
	world_free(rig->world);
	taps_free(rig->taps);
	transit_fini(&rig->transit);
	switch_rules_fini(&rig->rules);
	switch_rules_fini(&rig->ordered);
	reporter_fini(&rig->reporter);
	json_decref(rig->journal);
	free(rig->links);
	free(rig);
}

static void take_records(struct rig *rig)
{
	struct flow_record record;

	while (transit_take(&rig->transit, rig->now_ns, &record)) {
		if (rig->deaf || !rig->controller)
			continue;

		struct flow_nics nics = flow_find_nics(rig->scenario.topology, &record);

		controller_see_flow(rig->controller, &record);
		for (unsigned i = 0; i < rig->scenario.n_jobs; i++)
			stepper_see(rig->steppers[i], &record, nics);
	}
	for (unsigned i = 0; rig->controller && i < rig->scenario.n_jobs; i++)
		stepper_tick(rig->steppers[i], rig->now_ns);
}

void rig_review(struct rig *rig)
{
	struct beat beats[SCENARIO_JOBS_MAX];

	for (unsigned i = 0; i < rig->scenario.n_jobs; i++)
		beats[i] = beat_of(rig->scenario.jobs[i].job, stepper_series(rig->steppers[i]),
		                   stepper_pace(rig->steppers[i]));
	if (rig->world)
		rig->n_open = locator_list_open(rig->world->locator, rig->open);
	for (uint32_t link = 0; rig->world && link < rig->scenario.topology->n_links; link++)
		rig->links[link] = coverage_of_link(rig->world->locator, link, rig->now_ns);
	rig->review_ns = rig->now_ns + INTERVAL_NS;
	rig->failed |= controller_review(rig->controller,
	                                 &(struct situation){rig->now_ns, rig->open, rig->n_open,
	                                                     rig->links, beats,
	                                                     rig->scenario.n_jobs}) != 0;
}

static void start_hook(struct rig *rig)
{
	struct order order;

	rig->failed |= controller_claim(rig->controller, "drill", HOOK_TIMEOUT_NS, rig->now_ns,
	                                &order) != 0;
	if (order.action) {
		rig->ticket = dispatch_ticket(order.action);
		rig->hook_done_ns = rig->now_ns + rig->settings.hook_ns;
		rig->orders++;
		if (action_changes_routes(order.action))
			rig->failed |= switch_rules_init(&rig->ordered, rig->scenario.topology,
			                                 &order.intent) != 0;
	}
	intent_fini(&order.intent);
}

/* Routes change at the end of the hook's time. Its report waits for a localizer that is down. */
static void finish_hook(struct rig *rig)
{
	if (rig->ordered.topology) {
		switch_rules_fini(&rig->rules);
		rig->rules = rig->ordered;
		rig->ordered = (struct switch_rules){0};
		training_reroute(taps_training(rig->taps));
	}
	if (!rig->controller)
		return;
	controller_report(rig->controller, rig->ticket, HOOK_DONE, "simulated", rig->now_ns);
	rig->ticket = rig->review_ns = 0;
}

bool rig_step(struct rig *rig)
{
	rig->now_ns += TAPS_TICK_NS;
	if (rig->world)
		world_run_until(rig->world, rig->now_ns);
	rig->failed |= taps_run_until(rig->taps, rig->now_ns) != 0;
	take_records(rig);
	if (rig->ticket && rig->now_ns >= rig->hook_done_ns)
		finish_hook(rig);
	if (rig->controller && rig->now_ns >= rig->review_ns)
		rig_review(rig);
	if (rig->controller && !rig->ticket)
		start_hook(rig);
	return !rig->failed;
}

bool rig_run_until(struct rig *rig, uint64_t until_ns)
{
	while (!rig->failed && rig->now_ns < until_ns)
		rig_step(rig);
	return !rig->failed;
}

int rig_add_defect(struct rig *rig, const struct defect *defect)
{
	int status = rig->world ? fabric_add_defect(rig->world->fabric, defect) : 0;

	return status ? status : training_add_defect(taps_training(rig->taps), defect);
}

void rig_cut(struct rig *rig, uint32_t link)
{
	uint32_t ends[] = {link, rig->scenario.topology->links[link].reverse};

	training_withdraw(taps_training(rig->taps), link);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		rig->links[ends[i]].state = LINK_UNKNOWN;
		if (rig->controller)
			controller_see_reading(rig->controller,
			                       &(struct port_reading){.time_ns = rig->now_ns,
			                                              .link = ends[i],
			                                              .state = OPER_DOWN});
	}
}
