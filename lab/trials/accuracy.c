/* The program behind `scripts/bench accuracy`. */
#include <getopt.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/text.h"
#include "lab/trials/summary.h"

#define WORKERS_MAX 64
/* Healthy time is spread over fabrics of all sorts, in runs of this length. */
#define SMALL_RUN_NS (3600 * NS_PER_S)
#define LARGE_RUN_NS (600 * NS_PER_S)

static const char usage[] =
	"Usage: accuracy [--seed N] [--quick] [--trials N] [--case NAME] [--faults N] [--jobs N] "
	"[--counted N] [--ipv6] [--show TRIAL]\n"
	"  --quick   150 trials and little healthy time\n"
	"  --trials  this many trials and no healthy time\n"
	"  --case    inject one case of the catalogue only\n"
	"  --counted this many trials of the cases that need counters as well (500; none with "
	"--trials)\n"
	"  --faults  at most this many faults in a trial\n"
	"  --ipv6    the same trials on IPv6 fabrics\n"
	"  --show    print one trial as a scenario file, and its verdicts on standard error\n";

struct campaign {
	uint64_t seed, n_trials, n_small, n_large, n_counted, n_workers, max_faults, shown;
	const char *only;
	bool ipv6;
	pthread_mutex_t lock; /* for the rest */
	uint64_t next;
	struct summary summary;
	bool failed;
};

static void describe_mistakes(uint64_t number, const struct trial *trial, const struct score *score)
{
	char line[512] = "";

	for (unsigned i = 0; i < score->n_findings; i++)
		text_append(line, sizeof(line), " %s%s%s",
		            !score->findings[i].found              ? "MISSED:"
		            : finding_is_late(&score->findings[i]) ? "LATE:"
		                                                   : "",
		            score->findings[i].timed ? "" : "old-", trial->cases[i]);
	for (unsigned i = 0; i < score->n_claims; i++)
		if (!score->claims[i].right)
			text_append(line, sizeof(line), " WRONG:%s",
			            fault_kind_name(score->claims[i].kind));
	fprintf(stderr, "trial %lu (%s):%s\n", number,
	        json_string_value(json_object_get(trial->json, "balancing")), line);
}

static bool is_healthy(const struct campaign *campaign, uint64_t number)
{
	return number >= campaign->n_trials &&
	       number < campaign->n_trials + campaign->n_small + campaign->n_large;
}

static int record(struct campaign *campaign, uint64_t number, const struct trial *trial,
                  const struct score *score)
{
	int status = 0;

	pthread_mutex_lock(&campaign->lock);
	if (!is_healthy(campaign, number))
		status = summary_add(&campaign->summary, trial, score);
	else
		summary_add_healthy(&campaign->summary,
		                    number >= campaign->n_trials + campaign->n_small, score);
	if (!score_is_perfect(score))
		describe_mistakes(number, trial, score);
	pthread_mutex_unlock(&campaign->lock);
	return status;
}

/* The trials with faults come first, then the small and the large healthy runs, then those that
 * need counters. */
static int run(struct campaign *campaign, uint64_t number)
{
	struct draw_limits limits = {128, 1024, campaign->max_faults, campaign->only,
	                             campaign->ipv6};
	bool shown = number == campaign->shown;
	uint64_t min_ns = 0;
	struct error error = {"out of memory"};
	struct trial trial;
	struct score score;

	if (is_healthy(campaign, number)) {
		bool large = number >= campaign->n_trials + campaign->n_small;

		limits = (struct draw_limits){large ? 1024 : 64, large ? 1024 : 64, 0, NULL,
		                              campaign->ipv6};
		min_ns = large ? LARGE_RUN_NS : SMALL_RUN_NS;
	} else if (number >= campaign->n_trials && !draw_needs_counters(limits.only)) {
		limits.only = draw_counters_case(
			&(struct random){random_mix(campaign->seed ^ number << 32)});
	}

	int status = draw_trial(&trial, &limits, random_mix(campaign->seed) + number, &error);

	status = status ? status : score_trial(&trial, min_ns, shown ? stderr : NULL, &score);
	status = status ? status : record(campaign, number, &trial, &score);
	if (status) {
		fprintf(stderr, "accuracy: trial %lu: %s\n", number, error.text);
	} else if (shown) {
		json_object_set_new(trial.json, "duration_s", json_real(score.simulated_s));
		json_dumpf(trial.json, stdout, 0);
		putchar('\n');
	}
	trial_fini(&trial);
	return status;
}

static void *work(void *context)
{
	struct campaign *campaign = context;
	uint64_t count =
		campaign->n_trials + campaign->n_small + campaign->n_large + campaign->n_counted;

	for (bool failed = false;;) {
		pthread_mutex_lock(&campaign->lock);
		campaign->failed |= failed;

		uint64_t taken = campaign->failed ? count : campaign->next++;

		pthread_mutex_unlock(&campaign->lock);
		if (taken >= count)
			return NULL;
		/* The long runs go early, so that all workers end together. */
		failed = run(campaign, count - 1 - taken) != 0;
	}
}

static bool is_case(const char *name)
{
	for (unsigned i = 0; draw_case_name(i); i++)
		if (strcmp(draw_case_name(i), name) == 0)
			return true;
	return false;
}

static bool parse_option(struct campaign *campaign, int option)
{
	switch (option) {
	case 's':
		return text_to_uint(optarg, 0, UINT64_MAX, &campaign->seed) == 0;
	case 'q':
		campaign->n_trials = 150;
		campaign->n_small = 1;
		campaign->n_large = 0;
		return true;
	case 't':
		campaign->n_small = campaign->n_large = 0;
		if (campaign->n_counted == UINT64_MAX)
			campaign->n_counted = 0;
		return text_to_uint(optarg, 0, 1000000, &campaign->n_trials) == 0;
	case 'n':
		return text_to_uint(optarg, 0, 1000000, &campaign->n_counted) == 0;
	case 'c':
		campaign->only = optarg;
		return is_case(optarg);
	case 'f':
		return text_to_uint(optarg, 0, 5, &campaign->max_faults) == 0;
	case 'j':
		return text_to_uint(optarg, 1, WORKERS_MAX, &campaign->n_workers) == 0;
	case '6':
		campaign->ipv6 = true;
		return true;
	case 'w':
		return text_to_uint(optarg, 0, 1000000, &campaign->shown) == 0;
	default:
		return false;
	}
}

static bool parse(struct campaign *campaign, int argc, char **argv)
{
	static const struct option options[] = {{"seed", 1, NULL, 's'},   {"quick", 0, NULL, 'q'},
	                                        {"trials", 1, NULL, 't'}, {"case", 1, NULL, 'c'},
	                                        {"faults", 1, NULL, 'f'}, {"jobs", 1, NULL, 'j'},
	                                        {"show", 1, NULL, 'w'},   {"counted", 1, NULL, 'n'},
	                                        {"ipv6", 0, NULL, '6'},   {0}};
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1)
		if (!parse_option(campaign, option))
			return false;
	if (campaign->n_counted == UINT64_MAX)
		campaign->n_counted = campaign->only ? 0 : campaign->n_trials / 4;
	return optind == argc;
}

int main(int argc, char **argv)
{
	struct campaign campaign = {.seed = 1,
	                            .n_trials = 2000,
	                            .n_small = 24,
	                            .n_large = 6,
	                            .n_counted = UINT64_MAX,
	                            .n_workers =
	                                    CLAMP(sysconf(_SC_NPROCESSORS_ONLN), 1, WORKERS_MAX),
	                            .max_faults = 5,
	                            .shown = UINT64_MAX,
	                            .lock = PTHREAD_MUTEX_INITIALIZER};
	pthread_t workers[WORKERS_MAX];
	unsigned n_started = 0;

	if (!parse(&campaign, argc, argv)) {
		fputs(usage, stderr);
		return 2;
	}
	if (campaign.shown != UINT64_MAX) {
		campaign.failed = run(&campaign, campaign.shown) != 0;
	} else {
		json_object_seed(0);
		while (n_started + 1 < campaign.n_workers &&
		       pthread_create(&workers[n_started], NULL, work, &campaign) == 0)
			n_started++;
		work(&campaign);
		while (n_started)
			pthread_join(workers[--n_started], NULL);
		if (!campaign.failed)
			summary_print(&campaign.summary, stderr, stdout);
	}
	summary_fini(&campaign.summary);
	return campaign.failed;
}
