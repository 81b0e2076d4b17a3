#include "cli/drill_lab/player.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "cli/drill_lab/ring.h"
#include "cli/drill_lab/rival.h"
#include "cli/drill_lab/watch.h"
#include "common/service/clock.h"
#include "lab/drill/goodput.h"

#define POLL_NS (50 * NS_PER_MS)
#define RESTART_TAKES_NS (2 * NS_PER_S)
/* For the services to start, for steering to settle, and for a step to end. */
#define PATIENCE_NS (60 * NS_PER_S)

struct player {
	const struct trial_plan *plan;
	struct trial *trial;
	struct site site;
	struct random random;
	struct ring ring;
	struct transfer *transfer;
	struct rival *rival;
	uint32_t link;    /* that is struck, or NONE */
	uint32_t pair[2]; /* of misplaced ranks */
	struct error *error;
};

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
	interrupted = number;
}

static void catch_signals(void)
{
	static const int stops[] = {SIGINT, SIGTERM, SIGHUP};

	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		signal(stops[i], note_signal);
}

/* The transfers and the API tell Unix times. */
static uint64_t today_ns(void)
{
	return clock_read_ns(CLOCK_REALTIME);
}

static int take_step(struct player *player)
{
	struct transfer_report report;
	int status = transfer_poll(player->transfer, POLL_NS, &report);

	if (status == -ENODATA)
		return error_set(player->error, EIO,
		                 "the job ended early; a trial in the lab lasts at most %d s",
		                 TRANSFER_SECONDS_MAX);
	if (status == 0 && trial_note_step(player->trial, 0, report.ended_unix_ns))
		return error_set(player->error, ENOMEM, "out of memory");
	return 0;
}

/* Lets a moment pass. */
static int tick(struct player *player)
{
	struct trial *trial = player->trial;

	if (interrupted)
		return error_set(player->error, EINTR, "the drill was interrupted");
	if (trial->marks_ns[MARK_INJECTED] && !trial->marks_ns[MARK_ENDED]) {
		watch_mishap(&player->site, trial, player->link, today_ns());
		watch_journal(&player->site, trial);
	}
	if (!player->transfer)
		clock_sleep_ns(POLL_NS);
	else if (take_step(player))
		return -EIO;
	return crew_check(&player->site.crew, player->error);
}

static int play_until(struct player *player, uint64_t until_ns)
{
	while (today_ns() < until_ns)
		if (tick(player))
			return -EIO;
	return 0;
}

static int await(struct player *player, bool (*holds)(struct site *site), const char *complaint)
{
	for (uint64_t limit_ns = today_ns() + PATIENCE_NS; !holds(&player->site);) {
		if (today_ns() > limit_ns)
			return error_set(player->error, ETIMEDOUT, "%s within a minute", complaint);
		if (tick(player))
			return -EIO;
	}
	return 0;
}

/* A job that stays stalled is a result, and no error. */
static int play_steps(struct player *player, uint32_t count)
{
	const struct trial_job *job = player->trial->jobs;
	uint64_t limit_ns = today_ns() + PATIENCE_NS;

	for (uint32_t last = job->n_steps + count; job->n_steps < last && today_ns() < limit_ns;)
		if (tick(player))
			return -EIO;
	return 0;
}

static int start_job(struct player *player)
{
	player->transfer = ring_start(&player->ring, player->site.fabric, player->error);
	return player->transfer ? 0 : -EIO;
}

static int stop_job(struct player *player, struct error *error)
{
	struct transfer_totals totals;
	int status = player->transfer ? transfer_stop(player->transfer, &totals, error) : 0;

	player->transfer = NULL;
	return status;
}

/* Between two steps, so that none is cut short and none loses its computing time. */
static int swap_ranks(struct player *player)
{
	const struct trial_job *job = player->trial->jobs;

	if (play_steps(player, 1) || stop_job(player, player->error))
		return -EIO;
	ring_swap(&player->ring, player->pair);
	if (job->n_steps)
		clock_sleep_ns(
			elapsed_ns(job->ends_ns[job->n_steps - 1] + RING_COMPUTE_NS, today_ns()));
	return start_job(player);
}

/* The healthy pace is that of the last steps, so no action may fall among them. */
static int warm_up(struct player *player)
{
	struct site *site = &player->site;

	if (ring_draw(&player->ring, site->fabric, &player->random, player->error) ||
	    await(player, watch_is_ready, "probes did not cover the lab") || start_job(player))
		return -EIO;
	player->trial->n_jobs = 1;
	player->trial->jobs[0].gpus = player->ring.n_ranks;
	if (play_until(player, today_ns() + player->plan->warm_up_ns) ||
	    await(player, watch_is_settled, "steering did not settle on the healthy fabric"))
		return -EIO;
	return play_steps(player, HEALTHY_STEPS + 1);
}

static int strike_link(struct player *player)
{
	const struct topology *topology = player->site.fabric->topology;
	bool dead = player->plan->mishap == MISHAP_DEAD_LINK;
	char port[PORT_TEXT_SIZE], loss[32];

	player->link = watch_draw_link(&player->site, &player->random);
	if (player->link == NONE)
		return error_set(
			player->error, EIO,
			"no flow of the job was seen between two switches, so there is nothing "
			"to strike; lengthen --warm-up, and see that the switches mirror");
	component_text(topology,
	               dead ? component_cable(topology, player->link)
	                    : (struct component){COMPONENT_LINK, player->link},
	               player->trial->place);
	trial_mark(player->trial, MARK_INJECTED, today_ns());
	if (player->plan->mishap == MISHAP_CONGESTED_QUEUE) {
		player->rival = rival_start(player->site.fabric, player->link, player->error);
		return player->rival ? 0 : -EIO;
	}
	snprintf(loss, sizeof(loss), "--loss=%f", 100 * player->plan->loss);
	return crew_lab(&player->site.crew, "break",
	                (const char *const[]){topology_from_port(topology, player->link, port),
	                                      dead ? "--both" : loss, NULL},
	                player->error);
}

static int inject(struct player *player)
{
	struct trial *trial = player->trial;
	int status = 0;

	if (trial->mishap == MISHAP_MISPLACED_RANK) {
		ring_draw_pair(&player->ring, player->site.fabric->topology, &player->random,
		               player->pair);
		snprintf(trial->place, sizeof(trial->place), "ranks %u and %u", player->pair[0],
		         player->pair[1]);
		status = swap_ranks(player);
	} else if (trial->mishap == MISHAP_TELEMETRY_GAP) {
		snprintf(trial->place, sizeof(trial->place), "all that the collector tells");
		crew_signal(&player->site.crew, CREW_COLLECTOR, SIGSTOP);
	} else {
		return strike_link(player);
	}
	trial_mark(trial, MARK_INJECTED, today_ns());
	return status;
}

static int restart_localizer(struct player *player)
{
	crew_kill(&player->site.crew, CREW_LOCALIZER);
	if (play_until(player, today_ns() + RESTART_TAKES_NS))
		return -EIO;
	return crew_start(&player->site.crew, CREW_LOCALIZER, player->error);
}

static int repair(struct player *player)
{
	struct rival *rival = player->rival;
	int status = 0;

	player->rival = NULL;
	if (player->plan->mishap == MISHAP_MISPLACED_RANK)
		status = swap_ranks(player);
	else if (rival)
		status = rival_stop(rival, player->error);
	else if (player->link != NONE)
		status = crew_lab(&player->site.crew, "repair", (const char *const[]){NULL},
		                  player->error);
	trial_mark(player->trial, MARK_REPAIRED, today_ns());
	return status;
}

static int play_mishap(struct player *player)
{
	const struct trial_plan *plan = player->plan;
	uint64_t injected_ns = player->trial->marks_ns[MARK_INJECTED];

	if (play_until(player, injected_ns + plan->mishap_ns / 3))
		return -EIO;
	crew_signal(&player->site.crew, CREW_COLLECTOR, SIGCONT);
	if ((plan->mishap == MISHAP_RESTART && restart_localizer(player)) ||
	    play_until(player, injected_ns + plan->mishap_ns) || repair(player) ||
	    play_until(player, today_ns() + plan->recovery_ns))
		return -EIO;
	trial_mark(player->trial, MARK_ENDED, today_ns());
	if (!watch_journal(&player->site, player->trial))
		return error_set(player->error, EIO, "the localizer does not answer any more");
	return play_steps(player, 1);
}

int lab_trial(void *context, const struct trial_plan *plan, struct trial *trial,
              struct error *error)
{
	const struct lab_venue *venue = context;
	struct player player = {plan, trial, .random = {random_mix(plan->seed)}, .link = NONE,
	                        .error = error};
	struct error ignored;

	catch_signals();
	trial->mishap = plan->mishap;

	bool failed = site_open(&player.site, venue->topology, venue->steering, error) ||
	              warm_up(&player) || inject(&player) || play_mishap(&player);

	rival_stop(player.rival, &ignored);
	/* If the transfers broke off, they know best why. */
	failed |= stop_job(&player, error) != 0;
	site_close(&player.site);
	return failed ? -EIO : 0;
}
