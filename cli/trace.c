/* faultline trace. */
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "localizer/trace/request.h"

static void add_link(struct table *table, const json_t *hop, const json_t *link)
{
	char note[256] = "";

	if (member_count(link, "fault"))
		text_append(note, sizeof(note), "fault %lld", member_count(link, "fault"));
	if (json_object_get(hop, "seen_by") && member_count(hop, "total") == 1)
		text_append(note, sizeof(note), "%sseen by %s", note[0] ? ", " : "",
		            member_text(hop, "seen_by"));
	table_cell(table, "%s", member_text(link, "from"));
	table_cell(table, "%s", member_text(link, "to"));
	table_cell(table, "%s", member_text(link, "state"));
	client_add_age(table, link);
	table_cell(table, "%s", note);
}

/* The links that are not listed are no graver than the last one that is. */
static void add_hop(struct table *table, size_t number, const json_t *hop)
{
	json_t *links = json_object_get(hop, "links"), *link;
	long long total = member_count(hop, "total");
	long long left = total - (long long)json_array_size(links);
	size_t i;

	json_array_foreach(links, i, link) {
		if (i)
			table_cell(table, "or");
		else
			table_cell(table, "%zu", number);
		add_link(table, hop, link);
	}
	if (total == 0)
		table_row(table, "%zu\t?\t?\tunknown\t\tnot in the topology", number);
	else if (left)
		table_row(table, "or\t%lld more\t\t\t\t%lld of all %lld are healthy", left,
		          member_count(json_object_get(hop, "states"), "healthy"), total);
}

static int print_hops(const json_t *path)
{
	struct table *table = table_new(">HOP\tFROM\tTO\tSTATE\t>LAST PASS\tNOTE");
	json_t *hop;
	size_t i;

	json_array_foreach(json_object_get(path, "hops"), i, hop) {
		add_hop(table, i + 1, hop);
	}

	int status = table_print(table, stdout);

	table_free(table);
	return status;
}

static void print_method(const json_t *answer)
{
	json_t *source = json_object_get(answer, "src"),
	       *destination = json_object_get(answer, "dst");
	json_t *probes = json_object_get(answer, "probes"), *caveat;
	char port[32] = "any port";
	size_t i;

	if (member_count(source, "port"))
		snprintf(port, sizeof(port), "port %lld", member_count(source, "port"));
	client_say("UDP from %s (%s, %s) to %s (%s, port %lld)", member_text(source, "nic"),
	           member_text(source, "address"), port, member_text(destination, "nic"),
	           member_text(destination, "address"), member_count(destination, "port"));
	if (strcmp(member_text(answer, "method"), "shadow") == 0)
		client_say("Traced by shadow probes, %lld sent and %lld seen. %s.",
		           member_count(probes, "sent"), member_count(probes, "seen"),
		           member_text(answer, "why"));
	else
		client_say("Not traced, so these are the possible paths. %s.",
		           member_text(answer, "why"));
	json_array_foreach(json_object_get(answer, "caveats"), i, caveat) {
		client_say("%s.", member_text(caveat, "text"));
	}
}

static void print_health(const json_t *answer)
{
	json_t *possible = json_object_get(answer, "possible_paths"), *fault;
	size_t i;

	client_say("State: %s. Possible paths that are healthy throughout: %lld of %lld.",
	           member_text(answer, "state"), member_count(possible, "healthy"),
	           member_count(possible, "total"));
	json_array_foreach(json_object_get(answer, "faults"), i, fault) {
		client_say("Fault %lld: %s", member_count(fault, "id"),
		           member_text(fault, "summary"));
	}
}

static int print_trace(json_t *answer)
{
	json_t *sample;
	size_t i;

	print_method(answer);
	putchar('\n');

	int status = print_hops(answer);

	json_array_foreach(json_object_get(answer, "samples"), i, sample) {
		printf("\n%lld of the probes took:\n", member_count(sample, "probes"));
		status = status ? status : print_hops(sample);
	}
	putchar('\n');
	print_health(answer);
	return status;
}

/* Moves an option from the invocation, where it would become a parameter, into the body. */
static int move_number(struct invocation *invocation, const char *name, const char *key,
                       uint32_t min, uint32_t max, json_t *body, struct error *error)
{
	uint32_t value = 0;
	int status = command_uint(invocation, name, min, max, &value, error);

	for (size_t i = 0; invocation->command->options[i].name; i++)
		if (strcmp(invocation->command->options[i].name, name) == 0)
			invocation->values[i] = NULL;
	if (value)
		json_object_set_new(body, key, json_integer(value));
	return status;
}

static enum exit_status run_trace(const struct invocation *given)
{
	struct invocation invocation = *given;
	json_t *body = json_pack("{ss ss}", "src", given->operands[0], "dst", given->operands[1]);
	enum exit_status status;
	struct error error;

	if (!body)
		return command_fail(EXIT_USAGE, "SRC and DST must be valid UTF-8");
	if (move_number(&invocation, "sport", "sport", 1, UINT16_MAX, body, &error) ||
	    move_number(&invocation, "dport", "dport", 1, UINT16_MAX, body, &error) ||
	    move_number(&invocation, "flow-label", "flow_label", 0, FLOW_LABEL_MAX, body, &error) ||
	    move_number(&invocation, "limit", "limit", 1, TRACE_LINKS_MAX, body, &error))
		status = command_fail(EXIT_USAGE, "%s", error.text);
	else
		status = client_run(
			&invocation,
			&(struct query){.route = "trace", .body = body, .print = print_trace});
	json_decref(body);
	return status;
}

static const struct command_option options[] = {
	CLIENT_OPTIONS,
	{"sport", 0, "N", "The flow's UDP source port; shadow probes need it"},
	{"dport", 0, "N", "Its destination port (default 4791, RoCEv2)"},
	{"flow-label", 0, "N", "Its IPv6 flow label, where switches hash that (default 0)"},
	{"limit", 0, "N", "List at most this many links for a hop (default 16)"},
	{0},
};

const struct command trace_command = {
	.name = "trace",
	.operands = "SRC DST",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "Show a flow's path, or its possible paths, and their health",
	.details =
		"SRC and DST are host:nic, a host with one NIC, or a NIC's address. With --sport,\n"
		"and if prober.shadow_dscp allows it, shadow probes find the flow's own path.",
	.options = options,
	.run = run_trace,
};
