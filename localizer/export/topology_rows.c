#include "localizer/export/topology_rows.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "localizer/report/reporter.h"

/* By name, so that the order of the file does not matter. */
static bool leads_cable(const struct topology *topology, uint32_t link)
{
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	return strcmp(topology_from_port(topology, link, from),
	              topology_to_port(topology, link, to)) < 0;
}

int topology_rows_init(struct topology_rows *rows, const struct topology *topology)
{
	*rows = (struct topology_rows){
		.topology = topology,
		.cables = calloc(topology->n_links / 2 + 1, sizeof(*rows->cables))};
	if (!rows->cables)
		return -ENOMEM;
	for (uint32_t link = 0; link < topology->n_links; link++) {
		uint32_t reverse = topology->links[link].reverse;

		if (link < reverse)
			rows->cables[rows->n_cables++] =
				leads_cable(topology, link) ? link : reverse;
	}
	return 0;
}

void topology_rows_fini(struct topology_rows *rows)
{
	free(rows->cables);
}

static const char *key_of(void *context, uint32_t row, char text[PORT_TEXT_SIZE])
{
	const struct topology_rows *rows = context;
	const struct topology *topology = rows->topology;

	if (row < topology->n_nodes)
		return topology->nodes[row].name;
	return topology_from_port(topology, rows->cables[row - topology->n_nodes], text);
}

static bool has(void *context, const char *key)
{
	const struct topology *topology = ((struct topology_rows *)context)->topology;

	if (!strchr(key, ':'))
		return topology_find_node(topology, key) != NONE;

	uint32_t link = topology_find_port(topology, key);

	return link != NONE && leads_cable(topology, link);
}

static uint64_t never_changes(void *context, uint32_t row)
{
	(void)context;
	(void)row;
	return 1;
}

static json_t *address_or_null(uint32_t address)
{
	char text[ADDRESS_TEXT_SIZE];

	return address ? json_string(address_text(address, text)) : json_null();
}

static json_t *describe_nics(const struct topology *topology, const struct node *host)
{
	char port[PORT_TEXT_SIZE];
	json_t *nics = json_array();

	for (uint32_t nic = host->first_nic; nic < host->first_nic + host->n_nics; nic++)
		nics = report_append(nics, json_pack("{ss ss so}", "name", topology->nics[nic].name,
		                                     "port", topology_nic_name(topology, nic, port),
		                                     "address",
		                                     address_or_null(topology->nics[nic].address)));
	return nics;
}

static json_t *describe_device(const struct topology *topology, uint32_t id)
{
	const struct node *node = &topology->nodes[id];
	const char *role = node->role[0] ? node->role : NULL;

	if (topology_is_switch(topology, id))
		return json_pack("{ss ss ss? so sb}", "type", "switch", "name", node->name, "role",
		                 role, "address", address_or_null(node->address), "decap",
		                 node->decap);
	return json_pack("{ss ss ss? so}", "type", "host", "name", node->name, "role", role, "nics",
	                 describe_nics(topology, node));
}

static json_t *describe(void *context, uint32_t row, bool refresh)
{
	const struct topology_rows *rows = context;
	const struct topology *topology = rows->topology;
	char a[PORT_TEXT_SIZE], b[PORT_TEXT_SIZE];

	(void)refresh;
	if (row < topology->n_nodes)
		return describe_device(topology, row);

	uint32_t link = rows->cables[row - topology->n_nodes];

	return json_pack("{ss ss ss}", "type", "cable", "a", topology_from_port(topology, link, a),
	                 "b", topology_to_port(topology, link, b));
}

struct table topology_rows_table(struct topology_rows *rows)
{
	return (struct table){.keys = {rows->topology->n_nodes + rows->n_cables, key_of, has, rows},
	                      .mark = never_changes,
	                      .message = describe,
	                      .refresh_ns = TABLE_SLOW_REFRESH_NS};
}
