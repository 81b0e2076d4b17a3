/* `faultline skeleton`: the NIC pairs that a job file implies. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/job_input.h"
#include "cli/table.h"
#include "localizer/jobs/skeleton.h"

/* Above what any layout gives; only a large job without one has more. */
#define PAIRS_MAX JOB_FLOWS_MAX

struct listing {
	const struct topology *topology;
	struct table *table;
	const char *separator;
};

/* "any" says as much by itself. */
static bool is_optional(const struct skeleton_pair *pair)
{
	return pair->possible && pair->axis != JOB_ANY;
}

static int print_json_pair(const struct skeleton_pair *pair, void *context)
{
	struct listing *listing = context;
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];
	json_t *object = json_pack("{ss ss ss so*}", "src",
	                           topology_nic_name(listing->topology, pair->from, from), "dst",
	                           topology_nic_name(listing->topology, pair->to, to), "group",
	                           pair->group, "possible", is_optional(pair) ? json_true() : NULL);

	if (!object)
		return -ENOMEM;
	printf("%s\n  ", listing->separator);
	listing->separator = ",";
	json_dumpf(object, stdout, 0);
	json_decref(object);
	return 0;
}

static int print_json(const struct job *job, const struct topology *topology)
{
	struct listing listing = {.topology = topology, .separator = ""};

	printf("{\"pairs\": [");

	int status = skeleton_visit(job, print_json_pair, &listing);

	if (status == 0)
		printf("%s]}\n", job->n_pairs ? "\n" : "");
	return status;
}

static int add_row(const struct skeleton_pair *pair, void *context)
{
	const struct listing *listing = context;
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	table_row(listing->table, "%s\t%s\t%s%s",
	          topology_nic_name(listing->topology, pair->from, from),
	          topology_nic_name(listing->topology, pair->to, to), pair->group,
	          is_optional(pair) ? " (possible)" : "");
	return 0;
}

static int print_table(const struct job *job, const struct topology *topology)
{
	struct listing listing = {.topology = topology, .table = table_new("FROM\tTO\tGROUP")};

	printf("%s: %u ranks on %u host%s, %" PRIu64 " directed NIC pairs\n", job->name,
	       job->n_ranks, job->n_hosts, job->n_hosts == 1 ? "" : "s", job->n_pairs);
	skeleton_visit(job, add_row, &listing);

	int status = job->n_pairs ? table_print(listing.table, stdout) : 0;

	table_free(listing.table);
	return status;
}

static struct job *only_job(const json_t *files, const char *path, const struct topology *topology,
                            struct error *error)
{
	if (json_array_size(files) > 1) {
		error_format(error, "there are %zu jobs; pick one with --job",
		             json_array_size(files));
		return NULL;
	}

	struct job *job = job_from_json(json_array_get(files, 0), topology, error);

	if (!job)
		error_prefix(error, "%s", path);
	return job;
}

static enum exit_status print_job(const struct job *job, const struct topology *topology, bool json)
{
	if (job->n_pairs > PAIRS_MAX)
		return command_fail(EXIT_USAGE,
		                    "%s has %" PRIu64 " pairs, and at most %u are listed; add "
		                    "\"parallel\" to the job file",
		                    job->name, job->n_pairs, PAIRS_MAX);

	int status = json ? print_json(job, topology) : print_table(job, topology);

	return status ? command_fail(EXIT_FAILED, "%s", strerror(-status)) : EXIT_DONE;
}

static enum exit_status run_skeleton(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "topology");
	struct error error;

	if (!path)
		return command_fail(EXIT_USAGE, "skeleton needs --topology FILE, to find the NICs");

	json_t *files = job_input_read(invocation);

	if (!files)
		return EXIT_USAGE;

	struct topology *topology = topology_load(path, ADDRESSES_REQUIRED, &error);
	struct job *job =
		topology ? only_job(files, invocation->operands[0], topology, &error) : NULL;
	enum exit_status status = job ? print_job(job, topology, command_value(invocation, "json"))
	                              : command_fail(EXIT_USAGE, "%s", error.text);

	json_decref(files);
	job_free(job);
	topology_free(topology);
	return status;
}

static const struct command_option options[] = {
	{"topology", 0, "FILE", "The fabric that the job runs on"},
	{"json", 0, NULL, "Print JSON"},
	JOB_INPUT_OPTIONS,
	{0},
};

const struct command skeleton_command = {
	.name = "skeleton",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = JOB_INPUT_FILES_MAX,
	.summary = "List the NIC pairs between which a job sends",
	.details = JOB_INPUT_HELP " No service needs to run.",
	.options = options,
	.run = run_skeleton,
};
