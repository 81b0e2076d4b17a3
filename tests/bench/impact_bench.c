/*
 * Simulated training on random layouts, seen through mirrors: whether a fault names exactly the
 * ranks whose flows meet it, and whether a slow GPU is ever put down to a link.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/service/clock.h"
#include "lab/layouts.h"
#include "lab/training/taps.h"
#include "localizer/explain/explain.h"
#include "localizer/iterations/stepper.h"
#include "localizer/jobs/heard.h"
#include "localizer/jobs/skeleton.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/job_report.h"
#include "localizer/report/pace_witness.h"

#define LINKS_PER_TRIAL 10
#define STEPS_TO_HEAR 3 /* a path counts from its second message */
#define STEPS_TO_LEARN 16
#define STEPS_SLOWED 12
#define TRIAL_MAX_NS (120 * NS_PER_S)
#define BACKGROUND_PER_GPU 0.25
/* Its trials need dozens of steps, which take minutes to simulate on more. */
#define SLOW_GPU_GPUS_MAX 1024
#define LARGEST_GPUS 131072

struct trial {
	struct random random;
	struct layouts layouts;
	struct reporter reporter;
	struct assessor assessor;
	struct taps *taps;
	struct heard *heard;
	struct stepper *stepper; /* of the first job */
	uint64_t now_ns;
};

struct share {
	double right, all;
};

struct score {
	struct share whole, exact_by_pair, exact, links_spared, hosts_spared, gpus_named;
};

static void *must(void *made)
{
	if (!made) {
		fprintf(stderr, "impact_bench: out of memory\n");
		exit(EXIT_FAILURE);
	}
	return made;
}

static void count(struct share *tally, bool right)
{
	tally->right += right;
	tally->all++;
}

static void see(void *context, const struct flow_record *record)
{
	struct trial *trial = context;

	heard_add(trial->heard, record);
	stepper_see(trial->stepper, record, flow_find_nics(trial->layouts.topology, record));
}

static void tick(void *context, uint64_t now_ns)
{
	stepper_tick(((struct trial *)context)->stepper, now_ns);
}

static void tell_pairs(void *context, const struct job *job, witness_visitor *visit, void *visitor)
{
	heard_testify(((struct trial *)context)->heard, job, visit, visitor);
}

static void tell_pace(void *context, const struct job *job, struct witness_pace *pace)
{
	(void)job;
	*pace = witness_pace_from(stepper_pace(((struct trial *)context)->stepper));
}

static void draw(struct trial *trial, struct layouts_wish wish)
{
	struct error error;

	if (!layouts_draw(&trial->layouts, &wish, &trial->random, &error) ||
	    reporter_init(&trial->reporter, trial->layouts.topology, 0)) {
		fprintf(stderr, "impact_bench: %s\n", error.text);
		exit(EXIT_FAILURE);
	}
	trial->assessor.topology = trial->layouts.topology;
	trial->assessor.routes = must(routes_new(trial->layouts.topology));
}

static void begin(struct trial *trial, uint32_t gpus, uint64_t seed, bool whole_path)
{
	*trial = (struct trial){.random = {seed * gpus}};

	struct layouts_wish wish = {.gpus = gpus, .n_jobs = 2 + random_below(&trial->random, 3)};

	wish.scattered = random_below(&trial->random, 2);
	draw(trial, wish);
	trial->assessor.witness = (struct job_witness){tell_pairs, tell_pace, trial};
	trial->heard = must(heard_new(trial->layouts.topology, HEARD_PAIRS_DEFAULT));
	trial->stepper = must(stepper_new(trial->layouts.jobs[0], NS_PER_S));
	trial->taps = must(taps_new(
		trial->layouts.topology,
		&(struct training_settings){.background_per_s = BACKGROUND_PER_GPU * gpus,
	                                    .seed = seed},
		&(struct taps_settings){.mirrors = true, .whole_path = whole_path, .seed = seed},
		(struct taps_observer){.record = see, .tick = tick, .context = trial}));
}

static void start_jobs(struct trial *trial, const struct workload *first)
{
	for (uint32_t i = 0; i < trial->layouts.n_jobs; i++) {
		struct workload workload = i ? workload_draw(&trial->random) : *first;

		if (training_add_job(taps_training(trial->taps), trial->layouts.jobs[i],
		                     &workload) < 0)
			must(NULL);
	}
}

static void finish(struct trial *trial)
{
	taps_free(trial->taps);
	stepper_free(trial->stepper);
	heard_free(trial->heard);
	routes_free(trial->assessor.routes);
	reporter_fini(&trial->reporter);
	layouts_fini(&trial->layouts);
}

static void run_for(struct trial *trial, uint64_t span_ns)
{
	trial->now_ns += span_ns;
	if (taps_run_until(trial->taps, trial->now_ns))
		must(NULL);
}

static void run_steps(struct trial *trial, uint32_t job, uint32_t steps)
{
	while (training_steps_done(taps_training(trial->taps), job) < steps &&
	       trial->now_ns < TRIAL_MAX_NS)
		run_for(trial, NS_PER_S / 4);
}

static bool is_payload(const struct training_flow *flow)
{
	return flow->purpose == PURPOSE_JOB && flow->sent_bytes && flow->n_links;
}

/* A link that the first job uses; between switches, if a few draws find one. NONE if it has none.
 */
static uint32_t draw_link(struct trial *trial)
{
	size_t n_flows;
	const struct training_flow *flows = training_flows(taps_training(trial->taps), 0, &n_flows);
	uint32_t link = NONE;

	for (int draws = 0; n_flows && draws < (link == NONE ? 1000 : 4); draws++) {
		const struct training_flow *flow = &flows[random_below(&trial->random, n_flows)];

		if (is_payload(flow) &&
		    (link == NONE || trial->layouts.topology->links[link].nic != NONE))
			link = flow->links[random_below(&trial->random, flow->n_links)];
	}
	return link;
}

static struct fault fault_on(const struct trial *trial, uint32_t link, enum fault_kind kind)
{
	return (struct fault){.id = 1,
	                      .open = true,
	                      .diagnosis.kind = kind,
	                      .suspects = {{suspect_of_link(trial->layouts.topology, link)}, 1},
	                      .first_seen_ns = trial->now_ns,
	                      .located_ns = trial->now_ns};
}

struct mistakes {
	bool missed; /* a rank whose flow meets the fault */
	bool twin;   /* named for a flow that shares both NICs with such a flow, as under PXN */
	bool wrong;  /* named for any other reason */
};

enum truth {
	TRUTH_SPARED,
	TRUTH_TWIN,
	TRUTH_HURT,
};

static void mark_truth(const struct job *job, const struct training_flow *flow, uint8_t *truth)
{
	const struct job_flow *twins;

	for (size_t i = skeleton_find(job, flow->source, flow->destination, &twins); i-- > 0;) {
		truth[twins[i].from] = MAX_OF(truth[twins[i].from], TRUTH_TWIN);
		truth[twins[i].to] = MAX_OF(truth[twins[i].to], TRUTH_TWIN);
	}
	truth[flow->origin->from] = truth[flow->origin->to] = TRUTH_HURT;
}

static void compare_ranks(const struct trial *trial, uint32_t number, const struct harm *harm,
                          struct mistakes *mistakes)
{
	const struct job *job = trial->layouts.jobs[number];
	uint8_t *truth = must(calloc(job->n_ranks, sizeof(*truth)));
	struct impact impact = {0};
	size_t n_flows;
	const struct training_flow *flows =
		training_flows(taps_training(trial->taps), number, &n_flows);

	for (const struct training_flow *flow = flows; flow < flows + n_flows; flow++)
		for (unsigned i = 0; is_payload(flow) && i < flow->n_links; i++)
			if (suspects_have_link(trial->layouts.topology, &harm->suspects,
			                       flow->links[i]))
				mark_truth(job, flow, truth);
	impact_assess(&impact, &trial->assessor, job, harm);
	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		bool named = impact.ranks && impact.ranks[rank] == RELATION_OBSERVED;

		mistakes->missed |= !named && truth[rank] == TRUTH_HURT;
		mistakes->twin |= named && truth[rank] == TRUTH_TWIN;
		mistakes->wrong |= named && truth[rank] == TRUTH_SPARED;
	}
	impact_fini(&impact);
	free(truth);
}

static void score_ranks(struct score *score, const struct trial *trial, const struct fault *fault)
{
	struct harm harm = harm_of(fault);
	struct mistakes mistakes = {0};

	for (uint32_t job = 0; job < trial->layouts.n_jobs; job++)
		compare_ranks(trial, job, &harm, &mistakes);
	count(&score->whole, !mistakes.missed);
	count(&score->exact_by_pair, !mistakes.missed && !mistakes.wrong);
	count(&score->exact, !mistakes.missed && !mistakes.wrong && !mistakes.twin);
}

static void try_ranks(struct score *score, uint32_t gpus, uint64_t seed)
{
	struct trial trial;

	begin(&trial, gpus, seed, true);

	struct workload workload = workload_draw(&trial.random);

	start_jobs(&trial, &workload);
	for (uint32_t job = 0; job < trial.layouts.n_jobs; job++)
		run_steps(&trial, job, STEPS_TO_HEAR);
	taps_flush(trial.taps);
	for (uint32_t i = 0, link; i <= LINKS_PER_TRIAL && (link = draw_link(&trial)) != NONE;
	     i++) {
		struct fault fault =
			fault_on(&trial, link, i < LINKS_PER_TRIAL ? KIND_LOSS : KIND_BLACKHOLE);
		struct defect hole = defect_on(EFFECT_DROP, fault.suspects.list[0], trial.now_ns);

		if (i == LINKS_PER_TRIAL) {
			training_add_defect(taps_training(trial.taps), &hole);
			run_for(&trial, 5 * NS_PER_S);
		}
		score_ranks(score, &trial, &fault);
	}
	finish(&trial);
}

/* Publishes one fault against the first job, under full coverage, and asks about that job. */
static json_t *ask(struct trial *trial, const struct fault *fault, double *gpu_hours)
{
	static struct pace_log no_paces;
	const struct topology *topology = trial->layouts.topology;
	struct job_version version = {.name = "job",
	                              .job = trial->layouts.jobs[0],
	                              .number = 1,
	                              .until_ns = JOB_NOT_ENDED,
	                              .references = 1};
	struct job_set *set =
		must(job_set_new(&(struct job_version *){&version}, 1, 0, JOB_PRESENT));
	struct coverage_log *coverage = must(coverage_log_new(topology));
	struct toll toll = {0};
	struct snapshot snapshot;
	struct error error;
	json_t *answer;

	if (snapshot_init(&snapshot, topology))
		must(NULL);
	for (uint32_t link = 0; link < topology->n_links; link++)
		snapshot.links[link].state = LINK_HEALTHY;
	coverage_log_add(coverage, &snapshot, trial->now_ns);
	toll_follow(&toll, fault);
	if (toll_join(&toll, set) || toll_assess(&toll, &trial->assessor, false) < 0)
		must(NULL);
	tolls_charge(&(struct toll *){&toll}, 1, &version, &(struct account){0},
	             &trial->assessor.witness, trial->now_ns);
	*gpu_hours = toll.stakes[0].accrued.gpu_hours;

	json_t *faults = json_pack("[o]", report_toll(report_fault(&trial->reporter, fault, NULL),
	                                              &trial->reporter, &toll));
	struct knowledge knowledge = {.reporter = &trial->reporter,
	                              .assessor = trial->assessor,
	                              .versions = set,
	                              .faults = must(faults),
	                              .coverage = coverage,
	                              .paces = &no_paces,
	                              .now_ns = trial->now_ns};

	explain(&knowledge, &(struct question){.job = version.name}, &answer, &error);
	json_decref(faults);
	toll_fini(&toll);
	snapshot_fini(&snapshot);
	coverage_log_free(coverage);
	job_set_free(set);
	return must(answer);
}

/*
 * With no fault at all no link could be blamed, so a decoy is published: a delay that is none,
 * on a link of the job, from when the GPU slows down.
 */
static void try_slow_gpu(struct score *score, uint32_t gpus, uint64_t seed)
{
	struct trial trial;
	double gpu_hours;

	begin(&trial, gpus, seed, false);

	const struct job *job = trial.layouts.jobs[0];
	struct workload workload = workload_draw(&trial.random);

	workload.slow_rank = random_below(&trial.random, job->n_ranks);
	workload.slow_factor = 1.3 + 0.7 * random_unit(&trial.random);
	workload.slow_from_ns = 2 * workload.compute_ns * STEPS_TO_LEARN;
	start_jobs(&trial, &workload);
	run_for(&trial, workload.slow_from_ns / NS_PER_MS * NS_PER_MS);

	uint32_t link = draw_link(&trial);

	if (link != NONE) {
		struct fault decoy = fault_on(&trial, link, KIND_LATENCY);

		run_steps(&trial, 0,
		          training_steps_done(taps_training(trial.taps), 0) + STEPS_SLOWED);
		run_for(&trial, 2 * NS_PER_S);

		json_t *answer = ask(&trial, &decoy, &gpu_hours);
		json_t *where = json_array_get(json_object_get(answer, "where"), 0);
		const char *type = json_string_value(json_object_get(where, "type"));
		bool on_host = type && strcmp(type, "host") == 0;
		const char *host =
			trial.layouts.topology->nodes[job_rank_host(job, workload.slow_rank)].name;
		bool named = on_host &&
		             strcmp(json_string_value(json_object_get(where, "name")), host) == 0;
		char layout[128] = "";

		json_dumpb(json_object_get(trial.layouts.files[0], "parallel"), layout,
		           sizeof(layout) - 1, 0);
		if ((type && !named) || gpu_hours > 0)
			fprintf(stderr, "rank %u on %s is slow in %s, but: %s\n",
			        workload.slow_rank, host, layout,
			        json_string_value(json_object_get(answer, "summary")));
		count(&score->links_spared, (on_host || !type) && gpu_hours <= 0);
		count(&score->hosts_spared, named || !on_host);
		count(&score->gpus_named, named);
		json_decref(answer);
	}
	finish(&trial);
}

static bool is_whole(struct share tally)
{
	return tally.all > 0 && tally.right == tally.all;
}

static void print_share(const char *name, struct share tally)
{
	double share = tally.all ? tally.right / tally.all : 0;

	printf("{\"name\": \"%s (of %.0f, simulated)\", \"unit\": \"share\", \"ours\": %.4f, "
	       "\"peer\": 1, \"ratio\": %.4f}\n",
	       name, tally.all, share, share);
}

static void time_largest(uint64_t seed)
{
	struct trial trial = {.random = {seed}, .now_ns = NS_PER_S};
	double gpu_hours;

	draw(&trial, (struct layouts_wish){.gpus = LARGEST_GPUS, .n_jobs = 1, .scattered = true});

	struct fault fault = fault_on(&trial, 0, KIND_BLACKHOLE);
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	json_decref(ask(&trial, &fault, &gpu_hours));

	double spent_s = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * 1e-9;

	printf("{\"name\": \"judging a fault and explaining a job of %u GPUs\", \"unit\": \"s\", "
	       "\"ours\": %.3f, \"peer\": 1, \"ratio\": %.3f}\n",
	       LARGEST_GPUS, spent_s, 1 / spent_s);
	finish(&trial);
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "usage: impact_bench MOST_GPUS SEED\n");
		return 2;
	}

	unsigned long most_gpus = strtoul(argv[1], NULL, 10);
	uint64_t seed = strtoull(argv[2], NULL, 10);
	struct score score = {0};

	for (uint32_t gpus = 64; gpus <= CLAMP(most_gpus, 64, 16384); gpus *= 4) {
		for (uint32_t i = 1; i <= CLAMP(1024 / gpus, 1, 8); i++)
			try_ranks(&score, gpus, seed << 8 | i);
		for (uint32_t i = 1; gpus <= SLOW_GPU_GPUS_MAX && i <= 2 * SLOW_GPU_GPUS_MAX / gpus;
		     i++)
			try_slow_gpu(&score, gpus, seed << 8 | i);
		fprintf(stderr,
		        "to %u GPUs: of %.0f faults, %.0f miss no rank, %.0f are exact by NIC "
		        "pair, %.0f by queue pair; of %.0f slow GPUs, %.0f spare the links, %.0f "
		        "are named\n",
		        gpus, score.whole.all, score.whole.right, score.exact_by_pair.right,
		        score.exact.right, score.links_spared.all, score.links_spared.right,
		        score.gpus_named.right);
	}
	print_share("faults that miss none of their ranks", score.whole);
	print_share("faults with exactly the ranks of their NIC pairs", score.exact_by_pair);
	print_share("faults with exactly the ranks of their queue pairs", score.exact);
	print_share("slow GPUs that no link is blamed for", score.links_spared);
	print_share("slow GPUs that no other host is blamed for", score.hosts_spared);
	print_share("slow GPUs whose host is named", score.gpus_named);
	time_largest(seed);
	return !is_whole(score.exact_by_pair) || !is_whole(score.links_spared);
}
