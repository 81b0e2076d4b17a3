#include "localizer/trace/request.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/wire/shadow.h"

static uint32_t nic_at_address(const struct field *field, const struct topology *topology,
                               const char *text)
{
	uint32_t address;

	if (address_find_text(text, &address)) {
		field_fail(
			field,
			"the topology has no host \"%.200s\"; give host:nic, a host with one NIC, "
			"or a NIC's address",
			text);
		return NONE;
	}

	uint32_t nic = intmap_get(&topology->nic_by_address, address);

	if (nic == NONE)
		field_fail(field, "no NIC of the topology has %s, and only those can be traced",
		           text);
	return nic;
}

/* A name of NULL asks for the host's only NIC. */
static uint32_t nic_of_host(const struct field *field, const struct topology *topology,
                            uint32_t node, const char *name)
{
	const struct node *host = &topology->nodes[node];
	uint32_t nic = host->n_nics == 1 ? host->first_nic : NONE;
	char names[256] = "";

	if (topology_is_switch(topology, node)) {
		field_fail(field, "%s is a switch; a flow runs between the NICs of hosts",
		           host->name);
		return NONE;
	}
	if (name)
		nic = topology_find_nic(topology, node, name);
	if (nic != NONE)
		return nic;
	for (uint32_t i = 0; i < host->n_nics; i++)
		text_append(names, sizeof(names), "%s%s:%s", i ? ", " : "; give one of ",
		            host->name, topology->nics[host->first_nic + i].name);
	if (name)
		field_fail(field, "%s has no NIC \"%.200s\"%s", host->name, name, names);
	else
		field_fail(field, "%s has %u NICs%s", host->name, host->n_nics, names);
	return NONE;
}

static uint32_t read_end(const struct field *root, const char *key, const struct topology *topology)
{
	struct field field = field_member(root, key);
	const char *text = field_string(&field);
	char name[PORT_TEXT_SIZE];

	if (!text)
		return NONE;

	size_t length = strcspn(text, ":");

	snprintf(name, sizeof(name), "%.*s", (int)length, text);

	/* An IPv6 address may begin like the name of a host, such as "fd00". */
	uint32_t address;
	uint32_t node = length < strlen(text) && address_find_text(text, &address) == 0
	                        ? NONE
	                        : topology_find_node(topology, name);
	uint32_t nic = node == NONE ? nic_at_address(&field, topology, text)
	                            : nic_of_host(&field, topology, node,
	                                          text[length] ? text + length + 1 : NULL);

	if (nic != NONE && topology->nics[nic].uplink == NONE)
		field_fail(&field, "%s has no cable; add it to the topology's \"links\"",
		           topology_nic_name(topology, nic, name));
	return nic;
}

static int read_fields(struct trace_request *request, const struct topology *topology,
                       json_t *document, struct error *error)
{
	static const char *const keys[] = {"src",        "dst",   "sport", "dport",
	                                   "flow_label", "limit", NULL};
	struct field root = field_root(document, error);
	struct shadow_flow *flow = &request->flow;

	field_object(&root, keys, 2);
	flow->source = read_end(&root, "src", topology);
	flow->destination = read_end(&root, "dst", topology);
	flow->source_port = field_get_uint(&root, "sport", 1, UINT16_MAX, 0);
	flow->destination_port = field_get_uint(&root, "dport", 1, UINT16_MAX, ROCE_PORT);
	flow->flow_label = field_get_uint(&root, "flow_label", 0, FLOW_LABEL_MAX, 0);
	request->limit = field_get_uint(&root, "limit", 1, TRACE_LINKS_MAX, TRACE_LINKS_DEFAULT);
	if (flow->source == flow->destination)
		field_fail_at(&root, "dst", "is the same NIC as src; give the flow's other end");
	if (!field_failed(&root) && flow->flow_label &&
	    !address_is_ipv6(topology->nics[flow->source].address))
		field_fail_at(&root, "flow_label", "an IPv4 flow has none; leave it out");
	return field_failed(&root) ? -EINVAL : 0;
}

/* The TTL of shadow probes comes from this count. */
static int count_hops(struct trace_request *request, const struct topology *topology,
                      struct error *error)
{
	struct shadow_flow *flow = &request->flow;
	char source[PORT_TEXT_SIZE], destination[PORT_TEXT_SIZE];

	request->routes = routes_new(topology);
	if (!request->routes)
		return error_set(error, ENOMEM, "out of memory");

	const uint8_t *distances =
		routes_distances(request->routes, topology_nic_switch(topology, flow->destination));

	flow->hops = distances[topology_nic_switch(topology, flow->source)];
	if (flow->hops != ROUTES_UNREACHABLE)
		return 0;
	return error_set(error, EINVAL,
	                 "no links of the topology lead from %s to %s; give two NICs of one plane",
	                 topology_nic_name(topology, flow->source, source),
	                 topology_nic_name(topology, flow->destination, destination));
}

int trace_request_read(struct trace_request *request, const struct topology *topology,
                       const char *body, size_t bytes, struct error *error)
{
	*request = (struct trace_request){0};
	if (bytes > TRACE_REQUEST_MAX_BYTES)
		return error_set(error, EINVAL, "a trace's request holds at most %u bytes",
		                 TRACE_REQUEST_MAX_BYTES);

	json_t *document = document_parse(body ? body : "", bytes, error);
	int status = document ? read_fields(request, topology, document, error) : -EINVAL;

	json_decref(document);
	return status ? status : count_hops(request, topology, error);
}

void trace_request_fini(struct trace_request *request)
{
	routes_free(request->routes);
}
