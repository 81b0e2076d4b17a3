#include "cli/flow_list.h"

#include "cli/client.h"
#include "cli/flow_print.h"
#include "common/base/text.h"

/* A NIC's name if the address is its own, and otherwise the address. */
static void add_end(struct table *table, const json_t *flow, const char *address, const char *nic)
{
	bool named = json_object_get(flow, nic) && !json_object_get(flow, "underlay");

	table_cell(table, "%s", member_text(flow, named ? nic : address));
}

static struct flow_id id_of(const json_t *flow)
{
	struct flow_id id = {.protocol = member_count(flow, "proto"), .selector = NONE};

	id.has_ports = json_object_get(flow, "sport") != NULL;
	if (id.has_ports)
		id.selector = member_count(flow, "sport") << 16 | member_count(flow, "dport");
	if (json_object_get(flow, "transport"))
		id.transport =
			strcmp(member_text(flow, "transport"), "uet") == 0 ? FLOW_UET : FLOW_ROCE;
	if (json_object_get(flow, "qp") || json_object_get(flow, "pdc"))
		id.selector = member_count(flow, id.transport == FLOW_ROCE ? "qp" : "pdc");
	return id;
}

static void add_rate(struct table *table, const json_t *flow, const char *mark)
{
	static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
	double rate = member_real(flow, "bits_per_s");
	unsigned unit = 0;

	for (; rate >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		rate /= 1000;
	if (json_object_get(flow, "bits_per_s"))
		table_cell(table, "%s%.3g%s", mark, rate, units[unit]);
	else
		table_cell(table, "-");
}

/* Commas join the switches that saw the flow with one TTL. */
static void add_path(struct table *table, const json_t *flow)
{
	json_t *path = json_object_get(flow, "path"), *hop;
	char text[FLOW_HOPS_MAX * PORT_TEXT_SIZE] = "";
	size_t i;

	json_array_foreach(path, i, hop) {
		json_t *before = i ? json_array_get(path, i - 1) : NULL;
		bool beside = member_count(before, "ttl") == member_count(hop, "ttl");

		if (!json_equal(json_object_get(before, "exporter"),
		                json_object_get(hop, "exporter")))
			text_append(text, sizeof(text), "%s%s",
			            !before  ? ""
			            : beside ? ","
			                     : " > ",
			            member_text(hop, json_object_get(hop, "switch") ? "switch"
			                                                            : "exporter"));
	}
	table_cell(table, "%s%s", text, json_object_get(flow, "path_cut") ? " ..." : "");
}

static void add_row(struct table *table, const json_t *flow, const char *mark)
{
	static const char *const counts[] = {"packets",       "bytes",        "retransmissions",
	                                     "naks",          "ecn_marks",    "cnps",
	                                     "naks_received", "cnps_received"};
	struct flow_id id = id_of(flow);

	add_end(table, flow, "src", "src_nic");
	add_end(table, flow, "dst", "dst_nic");
	flow_print_id_cell(table, &id);
	add_rate(table, flow, mark);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (json_object_get(flow, counts[i]))
			table_cell(table, "%s%lld", mark, member_count(flow, counts[i]));
		else
			table_cell(table, "-");
	}
	table_cell(table, "%s", member_text(flow, "source"));
	client_add_age(table, flow);
	add_path(table, flow);
}

int flow_list_print(json_t *answer)
{
	struct table *table =
		table_new("SOURCE\tDESTINATION\tFLOW\t>BITS/S\t>PACKETS\t>BYTES\t>RESENT\t"
	                  ">NAKS\t>ECN\t>CNPS\t>GOT NAKS\t>GOT CNPS\tFEED\t>LAST SEEN\tPATH");
	bool any_estimate = false;
	json_t *flow;
	size_t i;

	json_array_foreach(json_object_get(answer, "flows"), i, flow) {
		bool estimated = json_is_true(json_object_get(flow, "estimated"));

		add_row(table, flow, estimated ? "~" : "");
		any_estimate |= estimated;
	}

	int status = client_print_list(table, answer, "flows");

	if (any_estimate)
		puts("~ marks an estimate from samples or exported flows.");
	return status;
}
