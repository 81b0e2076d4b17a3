/* The benchmarks of where flows are placed. Only that of a balanced fabric runs probes. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "lab/drill/casting.h"
#include "lab/drill/rig.h"
#include "tests/bench/steering_studies.h"

#define DOWN_SHARE 0.05
#define PATHS_REMEMBERED 8

/* What the jobs did from a moment on. */
struct meter_reading {
	uint64_t from_ns;
	enum job_axis axis;
	struct job_reading {
		double bytes, transfer_ns, step_ns;
		double longest_ns, exchange_ns; /* in the step under way; summed over the steps */
		uint32_t steps;
	} jobs[SCENARIO_JOBS_MAX];
};

static void read_message(void *context, const struct training_message *message)
{
	struct meter_reading *meter = context;
	struct job_reading *job = &meter->jobs[message->flow->job];

	if (!message->flow->origin || message->flow->origin->axis != meter->axis ||
	    message->start_ns < meter->from_ns)
		return;
	/* A large message is told in parts, each with the time of the whole. */
	job->bytes += (double)message->bytes;
	job->transfer_ns += (double)message->transfer_ns * (double)message->bytes;
	job->longest_ns = fmax(job->longest_ns, (double)message->transfer_ns);
}

static void read_step(void *context, const struct training_step *step)
{
	struct meter_reading *meter = context;
	struct job_reading *job = &meter->jobs[step->job];

	if (step->start_ns >= meter->from_ns) {
		job->steps++;
		job->step_ns += (double)(step->end_ns - step->start_ns);
		job->exchange_ns += job->longest_ns;
	}
	job->longest_ns = 0;
}

static struct rig *start(const struct scenario *scenario, struct rig_settings settings,
                         struct meter_reading *meter)
{
	settings.policy = settings.policy.max_pins ? settings.policy : policy_default();
	settings.policy.stage = STAGE_APPLY;
	settings.hook_ns = NS_PER_S / 2;
	settings.message = read_message;
	settings.step = read_step;
	settings.context = meter;

	struct rig *rig = rig_new(scenario, &settings);

	if (!rig)
		study_fail("out of memory");
	return rig;
}

static void run_until(struct rig *rig, double seconds)
{
	if (!rig_run_until(rig, SCENARIO_START_NS + (uint64_t)(seconds * NS_PER_S)))
		study_fail("out of memory");
}

static struct meter_reading meter_from(double seconds, enum job_axis axis)
{
	return (struct meter_reading){.from_ns = SCENARIO_START_NS + (uint64_t)(seconds * NS_PER_S),
	                              .axis = axis};
}

/* Returns how many orders the hook was given. */
static uint32_t measure(const struct scenario *scenario, struct rig_settings settings,
                        struct meter_reading *meter, double seconds)
{
	struct rig *rig = start(scenario, settings, meter);

	run_until(rig, seconds);

	uint32_t orders = rig->orders;

	rig_free(rig);
	return orders;
}

static double step_of(const struct job_reading *job)
{
	return job->steps ? job->step_ns / job->steps : INFINITY;
}

/* Means over the jobs. */
static void compare_rings(const struct meter_reading *meter, const struct meter_reading *ideal,
                          unsigned n_jobs, double *bandwidth, double *step)
{
	for (unsigned i = 0; i < n_jobs; i++) {
		const struct job_reading *job = &meter->jobs[i], *best = &ideal->jobs[i];

		if (job->bytes > 0)
			*bandwidth += best->transfer_ns / best->bytes /
			              (job->transfer_ns / job->bytes) / n_jobs;
		*step += step_of(job) / step_of(best) / n_jobs;
	}
}

static struct scenario *ring_scenario(uint64_t seed)
{
	return study_scenario(study_full_fabric(seed), 0,
	                      &(struct casting_wish){seed / 3 % 2 ? 4 : 2, seed / 6 % 2, 0}, seed);
}

/* Compares a steered run's last stretch with the same under ECMP, which it returns, and the ideal.
 */
static struct meter_reading judge_rings(const struct scenario *scenario, uint64_t seed,
                                        const struct meter_reading *placed, double seconds,
                                        double figures[STUDY_FIGURES])
{
	struct meter_reading ecmp = {.from_ns = placed->from_ns, .axis = JOB_DP}, ideal = ecmp;

	measure(scenario, (struct rig_settings){.seed = seed}, &ecmp, seconds);
	measure(scenario, (struct rig_settings){.seed = seed, .ideal = true}, &ideal, seconds);
	compare_rings(placed, &ideal, scenario->n_jobs, &figures[PLACED_BANDWIDTH],
	              &figures[PLACED_STEP]);
	compare_rings(&ecmp, &ideal, scenario->n_jobs, &figures[ECMP_BANDWIDTH],
	              &figures[ECMP_STEP]);
	return ecmp;
}

void study_rings(uint64_t seed, double figures[STUDY_FIGURES])
{
	struct scenario *scenario = ring_scenario(seed);
	struct meter_reading placed = meter_from(40, JOB_DP);

	figures[PLACED_ACTIONS] =
		measure(scenario, (struct rig_settings){.seed = seed, .steers = true}, &placed, 60);
	judge_rings(scenario, seed, &placed, 60, figures);
	scenario_free(scenario);
}

struct itinerary {
	uint64_t paths[PATHS_REMEMBERED]; /* digests, the latest first */
	unsigned returns;
};

static void note_path(struct itinerary *itinerary, const struct training_flow *flow)
{
	uint64_t digest = 0;

	for (unsigned i = 0; i < flow->n_links; i++)
		digest = random_mix(digest + flow->links[i] + 1);
	if (digest == itinerary->paths[0])
		return;

	bool known = false;

	for (unsigned i = PATHS_REMEMBERED; --i;) {
		known |= itinerary->paths[i] == digest;
		itinerary->paths[i] = itinerary->paths[i - 1];
	}
	itinerary->paths[0] = digest;
	itinerary->returns += known;
}

/* Runs for a second. Returns how many flows have gone back more often than one rollback explains.
 */
static uint32_t follow_paths(struct rig *rig, struct itinerary *itineraries)
{
	uint32_t returned = 0;

	if (!rig_run_until(rig, rig->now_ns + NS_PER_S))
		study_fail("out of memory");
	for (unsigned job = 0; job < rig->scenario.n_jobs; job++) {
		size_t count;

		for (const struct training_flow *flow =
		             training_flows(taps_training(rig->taps), job, &count);
		     count--; flow++, itineraries++) {
			note_path(itineraries, flow);
			returned += itineraries->returns > 1;
		}
	}
	return returned;
}

void study_poor_telemetry(uint64_t seed, double figures[STUDY_FIGURES])
{
	static const struct transit_faults faults[] = {
		{.delay_ns = 5 * NS_PER_S},
		{.delay_ns = 5 * NS_PER_S, .restamped = true},
		{.records_lost = 0.3},
		{.flows_unseen = 0.3}};
	const unsigned seconds = 180, last_third = 120;
	struct scenario *scenario = ring_scenario(seed / 4);
	struct meter_reading placed = meter_from(last_third, JOB_DP);
	struct itinerary *itineraries = calloc(SIGHTINGS_MAX, sizeof(*itineraries));
	struct rig *rig = start(
		scenario,
		(struct rig_settings){.seed = seed, .steers = true, .transit = faults[seed % 4]},
		&placed);

	if (!itineraries)
		study_fail("out of memory");
	for (unsigned second = 0; second < seconds; second++) {
		figures[RETURNS] = follow_paths(rig, itineraries);
		figures[UNSTEADY] += second >= last_third && rig->orders != figures[PLACED_ACTIONS];
		figures[PLACED_ACTIONS] = rig->orders;
	}
	figures[UNSTEADY] = figures[UNSTEADY] > 0;
	rig_free(rig);
	free(itineraries);

	struct meter_reading ecmp = judge_rings(scenario, seed, &placed, seconds, figures);

	for (unsigned i = 0; i < scenario->n_jobs; i++)
		figures[SLOWEST_JOB] = fmax(figures[SLOWEST_JOB],
		                            step_of(&placed.jobs[i]) / step_of(&ecmp.jobs[i]));
	scenario_free(scenario);
}

/* Steering balances the fabric. Then a localizer that knows nothing of that watches it for a
 * minute. */
void study_balanced(uint64_t seed, double figures[STUDY_FIGURES])
{
	struct scenario *scenario = ring_scenario(seed);
	struct meter_reading unused = meter_from(0, JOB_DP);
	struct rig *balancer =
		start(scenario, (struct rig_settings){.seed = seed, .steers = true}, &unused);

	run_until(balancer, 60);
	scenario->telemetry.gnmi_period_ns = 5 * NS_PER_S;

	struct rig *rig =
		start(scenario, (struct rig_settings){.seed = seed, .steers = true, .probes = true},
	              &unused);

	rig->rules = balancer->rules;
	balancer->rules = (struct switch_rules){0};
	run_until(rig, 60);
	if (!rig->controller->outlook.timetable.n_flows)
		study_fail("the localizer saw no flows");
	figures[NEEDLESS_ORDERS] = rig->orders;
	rig_free(rig);
	rig_free(balancer);
	scenario_free(scenario);
}

/* Takes the same cables down for the same seed. Returns, by leaf, the uplinks that are left. */
static uint32_t *cut_cables(struct rig *rig, uint64_t seed)
{
	const struct topology *topology = rig->scenario.topology;
	uint32_t *left = calloc(topology->n_switches, sizeof(*left)), n_cables = 0;
	struct random random = {seed};
	struct ladder ladder;

	if (!left || ladder_init(&ladder, topology))
		study_fail("out of memory");
	n_cables = ladder.first_uplink[topology->n_switches];
	for (uint32_t i = 0, wanted = (uint32_t)ceil(DOWN_SHARE * n_cables); i < n_cables; i++) {
		if (random_below(&random, n_cables - i) < wanted) {
			rig_cut(rig, ladder.uplinks[i]);
			wanted--;
		} else {
			left[topology->links[ladder.uplinks[i]].from]++;
		}
	}
	ladder_fini(&ladder);
	return left;
}

/* In messages' time: no routing can beat a leaf's flows shared evenly among its uplinks, or a NIC.
 */
static double least_crowd(struct rig *rig, uint32_t job, const uint32_t *uplinks)
{
	const struct topology *topology = rig->scenario.topology;
	uint32_t(*leaves)[2] = calloc(topology->n_switches, sizeof(*leaves));
	uint32_t *nics = calloc(topology->n_nics, sizeof(*nics));
	double most = 0;
	size_t count;

	if (!leaves || !nics)
		study_fail("out of memory");
	for (const struct training_flow *flow =
	             training_flows(taps_training(rig->taps), job, &count);
	     count--; flow++) {
		uint32_t from = topology_nic_switch(topology, flow->source);
		uint32_t to = topology_nic_switch(topology, flow->destination);

		if (!flow->origin || flow->origin->axis != JOB_EP)
			continue;
		most = fmax(most, ++nics[flow->source]);
		if (from != to)
			most = fmax(most, fmax((double)++leaves[from][0] / uplinks[from],
			                       (double)++leaves[to][1] / uplinks[to]));
	}
	free(leaves);
	free(nics);
	return most;
}

/* Returns the mean share of what the capacity allows, over the last four seconds. */
static double run_all_to_all(const struct scenario *scenario, struct rig_settings settings,
                             double seconds, double *step_ns, double *orders)
{
	struct meter_reading meter = meter_from(seconds - 4, JOB_EP);
	struct rig *rig = start(scenario, settings, &meter);
	uint32_t *uplinks = cut_cables(rig, settings.seed);
	double share = 0;

	run_until(rig, seconds);
	for (unsigned i = 0; i < scenario->n_jobs; i++) {
		double message_ns = (double)scenario->jobs[i].workload.expert_bytes * 8 * NS_PER_S /
		                    rig->settings.policy.link_bits_per_s;

		share += least_crowd(rig, i, uplinks) * message_ns * meter.jobs[i].steps /
		         meter.jobs[i].exchange_ns / scenario->n_jobs;
		*step_ns += step_of(&meter.jobs[i]);
	}
	*orders = rig->orders;
	free(uplinks);
	rig_free(rig);
	return share;
}

/* Each job has leaves of its own with half as many uplinks as NICs, so that those are the limit. */
void study_all_to_all(uint64_t seed, double figures[STUDY_FIGURES])
{
	static const char *const fabrics[] = {"{\"pods\":1,\"leaves\":32,\"spines\":16,\"cores\":0,"
	                                      "\"parallel\":1,\"hosts\":32,\"rails\":1}",
	                                      "{\"pods\":1,\"leaves\":32,\"spines\":8,\"cores\":0,"
	                                      "\"parallel\":2,\"hosts\":32,\"rails\":1}"};
	struct scenario *scenario =
		study_scenario(fabrics[seed % 2], 0, &(struct casting_wish){4, false, 32}, seed);
	struct rig_settings settings = {.policy = policy_default(), .seed = seed};
	double unused = 0;

	figures[ECMP_BANDWIDTH] =
		run_all_to_all(scenario, settings, 5, &figures[ECMP_STEP], &unused);
	settings.steers = true;
	figures[PLACED_BANDWIDTH] = run_all_to_all(scenario, settings, 24, &figures[PLACED_STEP],
	                                           &figures[PLACED_ACTIONS]);
	settings.policy.kinds = 1U << ACTION_WEIGHTS;
	figures[WEIGHTED_BANDWIDTH] = run_all_to_all(scenario, settings, 10, &unused, &unused);
	figures[PLACED_STEP] /= figures[ECMP_STEP];
	figures[ECMP_STEP] = 1;
	scenario_free(scenario);
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

/* One whole review, from the table of flows to the advice. */
static void time_review(struct rig *rig, double figures[STUDY_FIGURES])
{
	double began = cpu_seconds();

	rig_review(rig);
	figures[PLAN_SECONDS] = cpu_seconds() - began;
	figures[PLAN_FLOWS] = rig->controller->outlook.timetable.n_flows;
	figures[PLAN_PINS] =
		rig->controller->advice.count ? rig->controller->advice.list[0].n_pins : 0;
}

/* Each job fills its leaves, so that nearly every link starts above or near its fair share. */
void study_planning(uint64_t seed, double figures[STUDY_FIGURES])
{
	static const char *const fabrics[] = {"{\"pods\":1,\"leaves\":128,\"spines\":32,\"cores\":"
	                                      "0,\"parallel\":1,\"hosts\":32,\"rails\":1}",
	                                      "{\"pods\":8,\"leaves\":32,\"spines\":16,\"cores\":"
	                                      "16,\"parallel\":1,\"hosts\":16,\"rails\":1}"};
	struct scenario *scenario =
		study_scenario(fabrics[seed % 2], 0, &(struct casting_wish){4, false, 32}, seed);
	struct meter_reading unused = meter_from(0, JOB_EP);
	struct rig *rig =
		start(scenario, (struct rig_settings){.seed = seed, .steers = true}, &unused);

	rig->controller->policy.stage = STAGE_OBSERVE;
	rig->review_ns = UINT64_MAX;
	run_until(rig, 16);
	time_review(rig, figures);
	rig_free(rig);
	scenario_free(scenario);
}
