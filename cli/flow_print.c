#include "cli/flow_print.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/flows/json.h"

#define CELL_SIZE 256

void flow_print_json(const struct flow_record *record, const struct topology *topology, FILE *out)
{
	struct line line;

	line_start(&line);
	flow_json_put(&line, record, topology);
	line_end(&line, out);
}

struct table *flow_print_new_table(void)
{
	return table_new("SOURCE\tDESTINATION\tFLOW\t>PACKETS\t>BYTES\t>MESSAGES\t>RESENT\t>NAKS\t"
	                 ">ECN\t>CNPS\t>GOT NAKS\t>GOT CNPS\tFEED\tPATH");
}

void flow_print_id_cell(struct table *table, const struct flow_id *key)
{
	const char *name = key->protocol == IPPROTO_TCP   ? "tcp"
	                   : key->protocol == IPPROTO_UDP ? "udp"
	                                                  : NULL;
	char text[CELL_SIZE] = "";

	if (key->transport == FLOW_ROCE)
		text_append(text, sizeof(text), "roce qp %u", key->selector);
	else if (key->transport == FLOW_UET)
		text_append(text, sizeof(text), "uet");
	else if (name)
		text_append(text, sizeof(text), "%s", name);
	else
		text_append(text, sizeof(text), "proto %u", key->protocol);
	if (key->transport == FLOW_UET && key->selector != NONE)
		text_append(text, sizeof(text), " pdc %u", key->selector);
	if (key->has_ports)
		text_append(text, sizeof(text), " %u>%u", key->selector >> 16,
		            key->selector & UINT16_MAX);
	table_cell(table, "%s", text);
}

/* Commas join the switches that saw the flow with one TTL, as when it is sprayed over them. */
static void add_path_cell(struct table *table, const struct flow_record *record,
                          const struct topology *topology)
{
	char text[FLOW_HOPS_MAX * PORT_TEXT_SIZE] = "", address[INET6_ADDRSTRLEN];

	for (const struct flow_hop *hop = record->hops; hop < record->hops + record->n_hops;
	     hop++) {
		uint32_t node = flow_find_switch(topology, &hop->exporter);

		if (hop > record->hops)
			text_append(text, sizeof(text), "%s",
			            hop[-1].ttl == hop->ttl ? "," : " > ");
		text_append(text, sizeof(text), "%s",
		            node == NONE ? flow_address_text(hop->exporter.version,
		                                             hop->exporter.bytes, address)
		                         : topology->nodes[node].name);
	}
	table_cell(table, "%s%s", text, record->path_cut ? " ..." : "");
}

void flow_print_row(const struct flow_record *record, const struct topology *topology,
                    struct table *table)
{
	static const enum flow_count columns[] = {
		COUNT_PACKETS,      COUNT_BYTES,     COUNT_MESSAGES, COUNT_RETRANSMISSIONS,
		COUNT_NAKS,         COUNT_ECN_MARKS, COUNT_CNPS,     COUNT_NAKS_RECEIVED,
		COUNT_CNPS_RECEIVED};
	const struct flow_id *key = &record->key;
	char text[INET6_ADDRSTRLEN];

	table_cell(table, "%s", flow_address_text(key->version, key->source, text));
	table_cell(table, "%s", flow_address_text(key->version, key->destination, text));
	flow_print_id_cell(table, key);
	for (unsigned i = 0; i < ARRAY_SIZE(columns); i++) {
		if (record->known >> columns[i] & 1)
			table_cell(table, "%s%" PRIu64, record->estimated ? "~" : "",
			           record->counts[columns[i]]);
		else
			table_cell(table, "-");
	}
	table_cell(table, "%s", flow_feed_name(record->feed));
	add_path_cell(table, record, topology);
}
