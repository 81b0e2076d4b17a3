/* `faultline job traffic` and `faultline infer`: jobs as their flows show them. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/capture.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/job_file.h"
#include "cli/table.h"
#include "collector/flows/ingest.h"
#include "localizer/infer/discovery.h"
#include "localizer/infer/report.h"

#define SWEEP_EVERY_NS NS_PER_S

static void add_pairs(struct table *table, const json_t *report, const char *list)
{
	const json_t *pair;
	size_t i;

	json_array_foreach(json_object_get(report, list), i, pair) {
		table_cell(table, "%s", list);
		table_cell(table, "%s", member_text(pair, "src"));
		table_cell(table, "%s", member_text(pair, "dst"));
		table_cell(table, "%s", member_text(pair, "group"));
		table_cell(table, "%s",
		           json_string_value(json_object_get(pair, "last_heard")) ?: "never");
	}
}

static void print_first_silent(const json_t *pair)
{
	client_say("Silent first: %s to %s, last heard at %s", member_text(pair, "src"),
	           member_text(pair, "dst"), member_text(pair, "last_heard"));
	if (json_object_get(pair, "stops_at"))
		client_say("  Its retransmissions get as far as %s", member_text(pair, "stops_at"));
	else if (json_is_true(json_object_get(pair, "retrying")))
		client_say("  Its retransmissions reach the last leaf, and are not answered");
	if (member_count(pair, "alike"))
		client_say("  Other pairs that fell silent at about that time: %lld",
		           member_count(pair, "alike"));
}

static void print_misplaced(const json_t *move)
{
	const json_t *ranks = json_object_get(move, "ranks");

	if (json_array_size(ranks))
		client_say("Misplaced: rank %lld is declared on %s, and its traffic is on %s",
		           json_integer_value(json_array_get(ranks, 0)),
		           member_text(move, "declared"), member_text(move, "observed"));
	else
		client_say("Misplaced: the traffic of %s is on %s", member_text(move, "declared"),
		           member_text(move, "observed"));
}

static int print_traffic(json_t *report)
{
	const json_t *counts = json_object_get(report, "counts"), *move;
	size_t i;

	client_say("%s: %lld pairs heard, %lld silent, %lld undeclared, %lld not judged",
	           member_text(report, "name"), member_count(counts, "heard"),
	           member_count(counts, "silent"), member_count(counts, "undeclared"),
	           member_count(counts, "unjudged"));
	if (json_is_string(json_object_get(report, "last_heard")))
		client_say("Last heard at %s", member_text(report, "last_heard"));
	else
		client_say("No RDMA traffic between its NICs has been mirrored or sampled");
	if (json_is_object(json_object_get(report, "first_silent")))
		print_first_silent(json_object_get(report, "first_silent"));
	json_array_foreach(json_object_get(report, "misplaced"), i, move)
		print_misplaced(move);
	if (member_count(counts, "silent") + member_count(counts, "undeclared") == 0)
		return 0;

	struct table *table = table_new("PAIR\tFROM\tTO\tGROUP\tLAST HEARD");

	add_pairs(table, report, "silent");
	add_pairs(table, report, "undeclared");

	int status = table_print(table, stdout);

	table_free(table);
	return status;
}

static enum exit_status run_traffic(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "jobs/traffic",
	                                              .job = invocation->operands[0],
	                                              .print = print_traffic});
}

static const struct command_option traffic_options[] = {CLIENT_OPTIONS, {0}};

const struct command job_traffic_command = {
	.name = "job traffic",
	.operands = "JOB",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Compare a job with its flows: silent pairs and misplaced ranks",
	.options = traffic_options,
	.run = run_traffic,
};

static void hear(void *heard, const struct flow_record *record)
{
	heard_add(heard, record);
}

/* Records end each second, as in the running system. Sets the view's time to the capture's end. */
static int play_capture(struct capture *capture, struct meter *meter, struct ingest *ingest,
                        struct traffic_view *view, struct error *error)
{
	struct capture_packet packet;
	enum capture_result result;
	uint64_t swept_ns = 0;

	while ((result = capture_next(capture, &packet, error)) == CAPTURE_PACKET) {
		view->now_ns = MAX_OF(view->now_ns, packet.unix_ns);
		if (view->now_ns - swept_ns >= SWEEP_EVERY_NS) {
			swept_ns = view->now_ns;
			meter_flush(meter, swept_ns);
		}
		if (!packet.drop)
			ingest_packet(ingest, packet.payload, packet.ether_type, packet.unix_ns);
	}
	ingest_expire(ingest, UINT64_MAX);
	meter_flush(meter, view->now_ns);
	if (result == CAPTURE_CUT_OFF)
		command_fail(EXIT_DONE, "warning: %s", error->text);
	return result == CAPTURE_END || result == CAPTURE_CUT_OFF ? 0 : -EINVAL;
}

static int hear_capture(const char *path, struct heard *heard, struct traffic_view *view,
                        struct error *error)
{
	struct capture *capture = capture_open(path, error);

	if (!capture)
		return -EINVAL;

	struct meter *meter = meter_new(&(struct meter_config){.dialect.uet_port = UET_PORT,
	                                                       .flows = METER_FLOWS_DEFAULT,
	                                                       .recent = METER_RECENT_DEFAULT,
	                                                       .burst_gap_ns = FLOW_BURST_GAP_NS,
	                                                       .emit = hear,
	                                                       .context = heard});
	struct ingest *ingest = meter ? ingest_new(meter, view->topology) : NULL;
	int status = ingest ? play_capture(capture, meter, ingest, view, error) : -ENOMEM;

	ingest_free(ingest);
	meter_free(meter);
	capture_close(capture);
	return status;
}

static int print_pairs(json_t *report)
{
	struct table *table = table_new("FROM\tTO\tGROUP");
	const json_t *pair;
	size_t i;

	json_array_foreach(json_object_get(report, "pairs"), i, pair) {
		table_cell(table, "%s", member_text(pair, "src"));
		table_cell(table, "%s", member_text(pair, "dst"));
		table_cell(table, "%s", member_text(pair, "group"));
	}

	int status = print_traffic(report) ?: table_print(table, stdout);

	table_free(table);
	return status;
}

static int print_json(const json_t *answer)
{
	json_dumpf(answer, stdout, JSON_INDENT(2));
	putchar('\n');
	return 0;
}

static int list_found(const struct traffic_view *view, bool json)
{
	struct discovery discovery;
	json_t *jobs = json_array(), *answer = json_pack("{so}", "jobs", jobs);
	int status = discover(view->heard, view->topology, &discovery) || !answer ? -ENOMEM : 0;

	for (uint32_t i = 0; status == 0 && i < discovery.n_jobs; i++) {
		json_t *report = traffic_report(view, discovery.jobs[i].job);

		if (json_array_append_new(jobs, report) ||
		    json_object_set_new(report, "pairs",
		                        traffic_pairs(view, discovery.jobs[i].job, SIZE_MAX)))
			status = -ENOMEM;
		else if (!json)
			status = print_pairs(report);
	}
	if (status == 0 && !discovery.n_jobs)
		command_fail(EXIT_DONE,
		             "no job found; %u pairs of the topology's NICs carried RDMA payload",
		             heard_counts(view->heard).pairs);
	if (status == 0 && json)
		status = print_json(answer);
	json_decref(answer);
	discovery_fini(&discovery);
	return status;
}

static int compare_declared(const struct traffic_view *view, const struct job *job, bool json)
{
	json_t *report = traffic_report(view, job);
	int status = -ENOMEM;

	if (report)
		status = json ? print_json(report) : print_traffic(report);
	json_decref(report);
	return status;
}

static int infer(const struct invocation *invocation, const struct topology *topology,
                 const struct job *declared, struct error *error)
{
	struct heard *heard = heard_new(topology, HEARD_PAIRS_DEFAULT);
	struct traffic_view view = {.heard = heard, .topology = topology};
	bool json = command_value(invocation, "json");
	int status = heard ? hear_capture(invocation->operands[0], heard, &view, error) : -ENOMEM;

	if (status == 0)
		status = declared ? compare_declared(&view, declared, json)
		                  : list_found(&view, json);
	heard_free(heard);
	return status;
}

static enum exit_status run_infer(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "topology");
	const char *job_path = command_value(invocation, "job");
	struct error error;

	if (!path)
		return command_fail(EXIT_USAGE, "infer needs --topology FILE, to find the NICs");

	struct topology *topology = topology_load(path, ADDRESSES_REQUIRED, &error);
	struct job *job = topology && job_path ? job_file_load(job_path, topology, &error) : NULL;
	int status =
		topology && (job || !job_path) ? infer(invocation, topology, job, &error) : -EINVAL;

	job_free(job);
	topology_free(topology);
	if (status == -ENOMEM)
		return command_fail(EXIT_FAILED, "out of memory");
	return status ? command_fail(EXIT_USAGE, "%s", error.text) : EXIT_DONE;
}

static const struct command_option infer_options[] = {
	{"topology", 0, "FILE", "The fabric that was captured"},
	{"job", 0, "FILE", "Compare this declared job with the capture instead"},
	{"json", 0, NULL, "Print JSON"},
	{0},
};

const struct command infer_command = {
	.name = "infer",
	.operands = "CAPTURE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Find the training jobs in a capture, with their pairs and roles",
	.details = "CAPTURE holds mirror copies, sFlow or the traffic itself, over three steps or "
		   "more.",
	.options = infer_options,
	.run = run_infer,
};
