/* `faultline lab transfer`: TCP transfers between the lab's hosts, and their goodput. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "cli/lab.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "lab/netns/folder.h"
#include "lab/netns/lab.h"
#include "lab/netns/namespace.h"
#include "lab/netns/transfer.h"

#define FIRST_SOURCE_PORT 40001
#define STEP_BYTES_MAX (1u << 30)
#define COMPUTE_MAX_MS 60000
#define FLOW_TEXT_SIZE (2 * PORT_TEXT_SIZE + 8)

static int read_nic(const struct topology *topology, const char *name, uint32_t *nic,
                    struct error *error)
{
	uint32_t link = strchr(name, ':') ? topology_find_port(topology, name) : NONE;

	if (link == NONE || topology_is_switch(topology, topology->links[link].from))
		return error_set(error, EINVAL,
		                 "the lab has no NIC \"%s\"; its " FOLDER_TOPOLOGY " lists them",
		                 name);
	*nic = topology->links[link].nic;
	return 0;
}

/* Leaves the source port alone if the operand has none. */
static int read_flow(const struct topology *topology, const char *operand,
                     struct transfer_flow *flow, struct error *error)
{
	char text[FLOW_TEXT_SIZE], *rest = text;
	bool fits = (size_t)snprintf(text, sizeof(text), "%s", operand) < sizeof(text);
	const char *from = strsep(&rest, ","), *to = strsep(&rest, ",");
	uint64_t port = flow->source_port;

	if (!fits || !to || (rest && text_to_uint(rest, 1, UINT16_MAX, &port)))
		return error_set(error, EINVAL,
		                 "a flow is SRC,DST or SRC,DST,SPORT with a port from 1 to 65535, "
		                 "like gpu01:eth0,gpu03:eth0,40001, not \"%s\"",
		                 operand);
	flow->source_port = port;
	if (read_nic(topology, from, &flow->from, error))
		return -EINVAL;
	return read_nic(topology, to, &flow->to, error);
}

static int read_options(const struct invocation *invocation, struct transfer_plan *plan,
                        struct error *error)
{
	uint32_t seconds = 10, step_bytes = 0, compute_ms = 0, port = TRANSFER_DEFAULT_PORT;

	if (command_uint(invocation, "seconds", 1, TRANSFER_SECONDS_MAX, &seconds, error) ||
	    command_uint(invocation, "step-bytes", 1, STEP_BYTES_MAX, &step_bytes, error) ||
	    command_uint(invocation, "compute", 0, COMPUTE_MAX_MS, &compute_ms, error) ||
	    command_uint(invocation, "port", 1, UINT16_MAX, &port, error))
		return -EINVAL;
	if (command_value(invocation, "compute") && !step_bytes)
		return error_set(error, EINVAL, "--compute comes between steps; add --step-bytes");
	if (invocation->n_operands > TRANSFER_FLOWS_MAX)
		return error_set(error, EINVAL, "a transfer has at most %d flows, not %zu",
		                 TRANSFER_FLOWS_MAX, invocation->n_operands);
	*plan = (struct transfer_plan){.n_flows = invocation->n_operands,
	                               .port = port,
	                               .duration_ns = seconds * NS_PER_S,
	                               .step_bytes = step_bytes,
	                               .compute_ns = compute_ms * NS_PER_MS};
	return 0;
}

static int read_flows(char *const *operands, const struct fabric *fabric,
                      struct transfer_plan *plan, struct error *error)
{
	for (uint32_t i = 0; i < plan->n_flows; i++) {
		plan->flows[i].source_port = FIRST_SOURCE_PORT + i;
		if (read_flow(fabric->topology, operands[i], &plan->flows[i], error))
			return -EINVAL;
	}
	return transfer_check(fabric, plan, error);
}

static double seconds_of(uint64_t duration_ns)
{
	return (double)duration_ns / NS_PER_S;
}

static double goodput_mbps(const struct transfer_totals *totals, uint32_t flow)
{
	return (double)totals->flows[flow].bytes * 8e-6 / seconds_of(totals->duration_ns);
}

static void print_report(const struct transfer_plan *plan, const struct transfer_report *report)
{
	printf("{\"type\": \"%s\", \"number\": %" PRIu64 ", \"unix_ms\": %" PRIu64
	       ", \"seconds\": %.6f, \"bytes\": [",
	       plan->step_bytes ? "step" : "interval", report->number,
	       report->ended_unix_ns / NS_PER_MS, seconds_of(report->duration_ns));
	for (uint32_t i = 0; i < plan->n_flows; i++)
		printf("%s%" PRIu64, i ? ", " : "", report->bytes[i]);
	for (uint32_t i = 0; plan->step_bytes && i < plan->n_flows; i++)
		printf("%s%.6f", i ? ", " : "], \"flow_seconds\": [",
		       seconds_of(report->last_ns[i]));
	printf("]}\n");
	fflush(stdout);
}

static json_t *describe_flow(const struct topology *topology, const struct transfer_plan *plan,
                             const struct transfer_totals *totals, uint32_t i)
{
	const struct transfer_flow *flow = &plan->flows[i];
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	return json_pack(
		"{ss ss si si sI sf sI sb}", "src", topology_nic_name(topology, flow->from, from),
		"dst", topology_nic_name(topology, flow->to, to), "sport", flow->source_port,
		"dport", plan->port, "bytes", (json_int_t)totals->flows[i].bytes, "goodput_mbps",
		goodput_mbps(totals, i), "reconnections",
		(json_int_t)totals->flows[i].reconnections, "stalled", totals->flows[i].stalled);
}

static int print_summary(const struct topology *topology, const struct transfer_plan *plan,
                         const struct transfer_totals *totals)
{
	json_t *flows = json_array();
	int failed = 0;

	for (uint32_t i = 0; i < plan->n_flows; i++)
		failed |= json_array_append_new(flows, describe_flow(topology, plan, totals, i));

	json_t *summary = json_pack(
		"{ss sf so* so}", "type", "summary", "seconds", seconds_of(totals->duration_ns),
		"steps", plan->step_bytes ? json_integer(totals->reports) : NULL, "flows", flows);

	failed = failed || json_dumpf(summary, stdout, JSON_REAL_PRECISION(6));
	putchar('\n');
	json_decref(summary);
	return failed ? -ENOMEM : 0;
}

static int print_table(const struct topology *topology, const struct transfer_plan *plan,
                       const struct transfer_totals *totals)
{
	struct table *table = table_new("FROM\tTO\t>SPORT\t>BYTES\t>GOODPUT\t>RECONNECTIONS");
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	for (uint32_t i = 0; i < plan->n_flows; i++)
		table_row(table, "%s\t%s\t%u\t%" PRIu64 "\t%.2f Mb/s\t%" PRIu64,
		          topology_nic_name(topology, plan->flows[i].from, from),
		          topology_nic_name(topology, plan->flows[i].to, to),
		          plan->flows[i].source_port, totals->flows[i].bytes,
		          goodput_mbps(totals, i), totals->flows[i].reconnections);

	int status = table_print(table, stdout);

	table_free(table);
	if (plan->step_bytes)
		printf("%" PRIu64 " step%s in %.1f s\n", totals->reports,
		       totals->reports == 1 ? "" : "s", seconds_of(totals->duration_ns));
	return status;
}

/* Prints the reports as they come, and then the totals. Frees the transfer. */
static int follow(struct transfer *transfer, const struct invocation *invocation,
                  const struct topology *topology, const struct transfer_plan *plan,
                  struct error *error)
{
	bool json = command_value(invocation, "json");
	struct transfer_report report;
	struct transfer_totals totals;

	for (int status; (status = transfer_poll(transfer, NS_PER_S, &report)) != -ENODATA;)
		if (status == 0 && json)
			print_report(plan, &report);
	if (transfer_stop(transfer, &totals, error))
		return -EIO;
	if ((json ? print_summary : print_table)(topology, plan, &totals))
		return error_set(error, ENOMEM, "cannot print the totals: %m");
	fflush(stdout);
	for (uint32_t i = 0; i < plan->n_flows; i++)
		if (totals.flows[i].stalled)
			return error_set(error, EIO, "the transfer ended stalled, waiting for %s",
			                 invocation->operands[i]);
	return 0;
}

/* A flow takes up to four descriptors, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int begin(struct transfer **transfer, char *const *operands, const struct fabric *fabric,
                 struct transfer_plan *plan, struct error *error)
{
	if (read_flows(operands, fabric, plan, error))
		return -EINVAL;
	/* `lab down` ends only the processes that are inside. */
	if (namespace_enter(fabric->namespaces[fabric->topology->nics[plan->flows->from].host],
	                    error))
		return -EIO;
	raise_descriptor_limit();
	*transfer = transfer_start(fabric, plan, error);
	return *transfer ? 0 : -EIO;
}

static enum exit_status run_transfer(const struct invocation *invocation)
{
	struct transfer *transfer = NULL;
	struct transfer_plan plan;
	struct error error;
	struct lab lab;

	if (read_options(invocation, &plan, &error))
		return lab_finish(-EINVAL, &error);

	int status = lab_open(&lab, lab_dir(invocation), &error);

	if (status == 0)
		status = begin(&transfer, invocation->operands, lab.fabric, &plan, &error);

	/* Closing the lab lets others break its links meanwhile. */
	struct fabric *fabric = lab.fabric;

	lab.fabric = NULL;
	lab_close(&lab);
	if (status == 0)
		status = follow(transfer, invocation, fabric->topology, &plan, &error);
	netns_fabric_free(fabric);
	return lab_finish(status, &error);
}

static const struct command_option options[] = {
	LAB_DIR_OPTION,
	{"seconds", 0, "N", "Run for this long (default 10, at most 3600)"},
	{"step-bytes", 0, "BYTES",
         "Run in steps, in which each flow sends this much (up to 1 GiB)"},
	{"compute", 0, "MS", "Pause between steps (default 0, at most 60000)"},
	{"port", 0, "PORT", "The flows' destination port (default 5001)"},
	{"json", 0, NULL, "Print a line for each step or half second, then a summary"},
	{0},
};

const struct command lab_transfer_command = {
	.name = "lab transfer",
	.operands = "SRC,DST[,SPORT]...",
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.summary = "Run TCP transfers between the lab's hosts, and measure their goodput",
	.details =
		"Takes up to 256 flows, such as gpu01:eth0,gpu03:eth0,40001. The switches mirror\n"
		"every data packet, so build the lab with --link-mbps. Exits with 1 if a flow is\n"
		"stalled at the end.",
	.options = options,
	.run = run_transfer,
};
