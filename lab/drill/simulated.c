#include "lab/drill/simulated.h"

#include <errno.h>
#include <stdio.h>

#define RESTART_TAKES_NS (2 * NS_PER_S)
/* The steps under way at the end get this long to finish. */
#define TAIL_NS (30 * NS_PER_S)

struct player {
	const struct trial_plan *plan;
	struct trial *trial;
	struct rig *rig;
	struct random random;
	uint32_t link;     /* that is struck, or NONE */
	uint32_t first_id; /* of the actions since the injection */
};

static void note_step(void *context, const struct training_step *step)
{
	struct player *player = context;

	player->rig->failed |= trial_note_step(player->trial, step->job, step->end_ns) != 0;
}

/* Any link between switches that a job's gradients or experts cross now, or NONE. */
static uint32_t draw_link(struct player *player)
{
	uint32_t drawn = NONE, count = 0;

	for (uint32_t job = 0; job < player->trial->n_jobs; job++) {
		size_t n_flows;
		const struct training_flow *flow =
			training_flows(taps_training(player->rig->taps), job, &n_flows);

		for (; n_flows--; flow++) {
			bool heavy = flow->origin && flow->sent_bytes &&
			             (flow->origin->axis == JOB_DP || flow->origin->axis == JOB_EP);

			for (unsigned i = 1; heavy && i + 1 < flow->n_links; i++)
				if (!random_below(&player->random, ++count))
					drawn = flow->links[i];
		}
	}
	return drawn;
}

static int strike_link(struct player *player, struct error *error)
{
	static const enum effect effects[MISHAPS] = {
		[MISHAP_DEAD_LINK] = EFFECT_DEAD, [MISHAP_CONGESTED_QUEUE] = EFFECT_CONGEST};
	const struct topology *topology = player->rig->scenario.topology;
	enum effect effect = effects[player->plan->mishap];

	player->link = draw_link(player);
	if (player->link == NONE)
		return error_set(
			error, EINVAL,
			"no job's gradients cross a link between switches, so there is nothing "
			"to strike; spread a job over several leaves");

	struct component place = effect == EFFECT_DEAD
	                                 ? component_cable(topology, player->link)
	                                 : (struct component){COMPONENT_LINK, player->link};
	struct defect defect = defect_on(effect, place, player->rig->now_ns);

	defect.end_ns = defect.start_ns + player->plan->mishap_ns;
	if (effect != EFFECT_DEAD)
		defect.share = effect == EFFECT_DROP ? player->plan->loss : 0;
	component_text(topology, place, player->trial->place);
	return rig_add_defect(player->rig, &defect)
	               ? error_set(error, ENOSPC, "the scenario leaves no room for another fault")
	               : 0;
}

/* The two ranks trade places, and are put back by the same draw. */
static void swap_ranks(struct player *player)
{
	const struct scenario *scenario = &player->rig->scenario;
	struct random random = {player->plan->seed};
	uint32_t index = random_below(&random, scenario->n_jobs);
	const struct job *job = scenario->jobs[index].job;
	uint32_t one = random_below(&random, job->n_ranks), other = one;

	for (int i = 0;
	     i < 100 && topology_nic_switch(scenario->topology, job->rank_nics[one]) ==
	                        topology_nic_switch(scenario->topology, job->rank_nics[other]);
	     i++)
		other = random_below(&random, job->n_ranks);
	training_swap_nics(taps_training(player->rig->taps), index, job->rank_nics[one],
	                   job->rank_nics[other]);
	snprintf(player->trial->place, sizeof(player->trial->place), "ranks %u and %u of %s", one,
	         other, job->name);
}

static void watch_link(struct player *player)
{
	struct rig *rig = player->rig;
	struct link_coverage link =
		coverage_of_link(rig->world->locator, player->link, rig->now_ns);

	if (link.state >= LINK_SUSPECT)
		trial_mark(player->trial, MARK_DETECTED, rig->now_ns);
	if (link.fault)
		trial_mark(player->trial, MARK_LOCATED, rig->now_ns);
}

static void watch_journal(struct player *player)
{
	const struct controller *controller = player->rig->controller;
	struct trial *trial = player->trial;
	bool repaired = trial->marks_ns[MARK_REPAIRED];

	/* Where no fault is opened, it is the advice that shows what was understood. */
	if (!repaired && controller->advice.count &&
	    (trial->mishap == MISHAP_MISPLACED_RANK || trial->mishap == MISHAP_CONGESTED_QUEUE)) {
		trial_mark(trial, MARK_DETECTED, player->rig->now_ns);
		trial_mark(trial, MARK_LOCATED, player->rig->now_ns);
	}
	trial->actions = trial->false_interventions = 0;
	trial->left_drained = false;
	JOURNAL_FOREACH(action, &controller->journal) {
		if (action->id < player->first_id || !action->applied_ns)
			continue;
		trial->actions++;
		trial->false_interventions += action_is_false(action);
		trial->left_drained |= action->kind == ACTION_DRAIN && action_is_active(action);
		if (action->state == ACTION_IN_FORCE && !repaired)
			trial_mark(trial, MARK_ACTED, action->changed_ns);
		if (action->ending == END_REPAIRED && action->ended_ns)
			trial_mark(trial, MARK_RESTORED, action->ended_ns);
	}
}

static void play_until(struct player *player, uint64_t until_ns)
{
	struct rig *rig = player->rig;

	while (rig->now_ns < until_ns && rig_step(rig)) {
		if (!rig->controller)
			continue;
		if (player->link != NONE && rig->world && !player->trial->marks_ns[MARK_REPAIRED])
			watch_link(player);
		if (player->trial->mishap == MISHAP_TELEMETRY_GAP &&
		    rig->controller->outlook.blind) {
			trial_mark(player->trial, MARK_DETECTED, rig->now_ns);
			trial_mark(player->trial, MARK_LOCATED, rig->now_ns);
		}
		watch_journal(player);
	}
}

static int inject(struct player *player, struct error *error)
{
	struct rig *rig = player->rig;

	trial_mark(player->trial, MARK_INJECTED, rig->now_ns);
	player->first_id = rig->controller ? rig->controller->journal.last_id + 1 : 0;
	if (player->plan->mishap == MISHAP_MISPLACED_RANK) {
		swap_ranks(player);
	} else if (player->plan->mishap == MISHAP_TELEMETRY_GAP) {
		rig->deaf = true;
		snprintf(player->trial->place, sizeof(player->trial->place),
		         "all that the collector tells");
	} else {
		return strike_link(player, error);
	}
	return 0;
}

static bool steps_are_over(const struct trial *trial)
{
	for (const struct trial_job *job = trial->jobs; job < trial->jobs + trial->n_jobs; job++)
		if (!job->n_steps || job->ends_ns[job->n_steps - 1] <= trial->marks_ns[MARK_ENDED])
			return false;
	return true;
}

static void play_mishap(struct player *player)
{
	const struct trial_plan *plan = player->plan;
	struct rig *rig = player->rig;
	uint64_t repair_ns = rig->now_ns + plan->mishap_ns;

	play_until(player, rig->now_ns + plan->mishap_ns / 3);
	rig->deaf = false;
	if (plan->mishap == MISHAP_RESTART && rig->controller) {
		rig_stop_localizer(rig);
		play_until(player, rig->now_ns + RESTART_TAKES_NS);
		rig_start_localizer(rig);
	}
	play_until(player, repair_ns);
	trial_mark(player->trial, MARK_REPAIRED, rig->now_ns);
	if (plan->mishap == MISHAP_MISPLACED_RANK)
		swap_ranks(player);
	play_until(player, rig->now_ns + plan->recovery_ns);
	trial_mark(player->trial, MARK_ENDED, rig->now_ns);
	for (uint64_t limit_ns = rig->now_ns + TAIL_NS;
	     rig->now_ns < limit_ns && !steps_are_over(player->trial) && rig_step(rig);)
		continue;
}

int simulated_trial(void *context, const struct trial_plan *plan, struct trial *trial,
                    struct error *error)
{
	struct simulation_venue *venue = context;
	struct rig_settings settings = venue->settings;
	struct player player = {plan, trial, .random = {random_mix(plan->seed)}, .link = NONE};

	settings.seed = plan->seed;
	settings.step = note_step;
	settings.context = &player;
	trial->mishap = plan->mishap;
	trial->n_jobs = venue->scenario->n_jobs;
	for (uint32_t i = 0; i < trial->n_jobs; i++)
		trial->jobs[i].gpus = venue->scenario->jobs[i].job->n_ranks;
	player.rig = rig_new(venue->scenario, &settings);

	bool running =
		player.rig && rig_run_until(player.rig, SCENARIO_START_NS + plan->warm_up_ns);
	int status = running ? inject(&player, error) : 0;

	venue->probe_rate =
		running && player.link != NONE ? player.rig->links[player.link].rate : 0;
	if (running && !status)
		play_mishap(&player);
	if (!player.rig || player.rig->failed)
		status = error_set(error, ENOMEM, "out of memory");
	rig_free(player.rig);
	return status;
}
