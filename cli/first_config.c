#include "cli/first_config.h"

#include <errno.h>
#include <string.h>

#include "common/base/address.h"
#include "common/base/text.h"
#include "common/model/routes.h"

#define ROCE_DSCP "26"
#define DSCP_MAX 63

struct draft {
	const struct topology *topology;
	const struct first_wishes *wishes;
	struct routes *routes;
	json_t *dscps, *gateways, *notes;
	size_t n_ports; /* so far */
	struct error *error;
};

static json_t *split(const char *list)
{
	json_t *words = json_array();

	for (bool more = list; more; more = *list++) {
		list += strspn(list, " ");

		size_t length = strcspn(list, ","), kept = length;

		while (kept && list[kept - 1] == ' ')
			kept--;
		json_array_append_new(words, json_stringn_nocheck(list, kept));
		list += length;
	}
	return words;
}

static int read_dscps(struct draft *draft)
{
	draft->dscps = split(draft->wishes->dscps ? draft->wishes->dscps : ROCE_DSCP);
	for (size_t i = 0; i < json_array_size(draft->dscps); i++) {
		const char *word = json_string_value(json_array_get(draft->dscps, i));
		uint64_t dscp;

		if (text_to_uint(word, 0, DSCP_MAX, &dscp))
			return error_set(draft->error, EINVAL,
			                 "--dscp takes numbers from 0 to 63, not \"%s\"", word);
		json_array_set_new(draft->dscps, i, json_integer((json_int_t)dscp));
	}
	return 0;
}

static unsigned usual_length(uint32_t address)
{
	return address_is_ipv6(address) ? 64 : 24;
}

/* The first address of the usual subnet, or the second if the port has the first. */
static uint32_t guess_gateway(uint32_t address)
{
	uint8_t own[IPV6_ADDRESS_BYTES], gateway[IPV6_ADDRESS_BYTES] = {0};
	unsigned version = address_to_bytes(address, own), last = address_bits(address) / 8 - 1;

	memcpy(gateway, own, usual_length(address) / 8);
	gateway[last] = 1;
	if (memcmp(gateway, own, sizeof(own)) == 0)
		gateway[last] = 2;
	return address_add(version, gateway);
}

/*
 * A port sends everything to its gateway, so any prefix that holds both will do. Returns 0 if it
 * would be so short that the gateway must be a mistake.
 */
static unsigned prefix_length(uint32_t address, uint32_t gateway)
{
	unsigned shortest = address_is_ipv6(address) ? 48 : 16;

	for (unsigned length = usual_length(address); length >= shortest; length--)
		if (address_is_link_local(gateway) || address_same_prefix(address, gateway, length))
			return length;
	return 0;
}

/* NULL on failure. */
static json_t *describe_port(struct draft *draft, uint32_t id, const char *role)
{
	const char *given = json_string_value(json_array_get(draft->gateways, draft->n_ports++));
	const struct nic *nic = &draft->topology->nics[id];
	char own[ADDRESS_TEXT_SIZE], way[ADDRESS_TEXT_SIZE], name[PORT_TEXT_SIZE];
	uint32_t gateway = guess_gateway(nic->address);

	address_text(nic->address, own);
	topology_nic_name(draft->topology, id, name);
	if (given && (address_parse(given, &gateway) ||
	              address_version(gateway) != address_version(nic->address) ||
	              !prefix_length(nic->address, gateway))) {
		error_format(draft->error, "\"%s\" cannot be the gateway of %s, which has %s",
		             given, name, own);
		return NULL;
	}
	address_text(gateway, way);
	json_array_append_new(draft->notes,
	                      json_sprintf("The %s takes %s, with %s and the gateway %s%s.", role,
	                                   name, own, way, given ? "" : " (a guess)"));
	return json_pack("{ss so ss}", "port", nic->name, "address",
	                 json_sprintf("%s/%u", own, prefix_length(nic->address, gateway)),
	                 "gateway", way);
}

static bool share_plane(struct draft *draft, uint32_t a, uint32_t b)
{
	uint32_t from = topology_nic_switch(draft->topology, a),
		 to = topology_nic_switch(draft->topology, b);

	return from != NONE && to != NONE &&
	       routes_distances(draft->routes, from)[to] != ROUTES_UNREACHABLE;
}

/* The second NIC of its host on the plane if this is the first; else NONE, or itself if alone. */
static uint32_t partner(struct draft *draft, const struct node *host, uint32_t nic)
{
	for (uint32_t other = host->first_nic; other < host->first_nic + host->n_nics; other++)
		if (other != nic && share_plane(draft, nic, other))
			return other > nic ? other : NONE;
	return draft->topology->nics[nic].uplink == NONE ? NONE : nic;
}

static bool sounds_like_collector(const struct nic *nic)
{
	return strcasestr(nic->name, "mirror") || strcasestr(nic->name, "collect");
}

static int add_plane(struct draft *draft, uint32_t first, uint32_t second, json_t *probers,
                     json_t *collectors)
{
	bool swapped = sounds_like_collector(&draft->topology->nics[first]);
	json_t *prober = describe_port(draft, swapped ? second : first, "prober");

	if (json_array_append_new(probers, prober) ||
	    json_array_append_new(collectors,
	                          describe_port(draft, swapped ? first : second, "collector")))
		return -EINVAL;
	json_object_set(prober, "dscp",
	                json_array_size(draft->dscps) == 1 ? json_array_get(draft->dscps, 0)
	                                                   : draft->dscps);
	if (draft->wishes->bounce_source)
		json_object_set_new(prober, "bounce_source",
		                    json_string(draft->wishes->bounce_source));
	if (draft->wishes->mtu)
		json_object_set_new(prober, "mtu", json_integer(draft->wishes->mtu));
	return 0;
}

static int add_planes(struct draft *draft, const struct node *host, json_t *probers,
                      json_t *collectors)
{
	char name[PORT_TEXT_SIZE];

	for (uint32_t nic = host->first_nic; nic < host->first_nic + host->n_nics; nic++) {
		uint32_t second = partner(draft, host, nic);

		if (second == nic)
			json_array_append_new(
				draft->notes,
				json_sprintf("%s is left out: its plane needs a second port of "
			                     "that server.",
			                     topology_nic_name(draft->topology, nic, name)));
		else if (second != NONE && add_plane(draft, nic, second, probers, collectors))
			return -EINVAL;
	}
	if (json_array_size(probers))
		return 0;
	return error_set(
		draft->error, EINVAL,
		"%s needs two cabled NICs on one plane, one for probes and one for copies; add "
		"them to the topology",
		host->name);
}

static int add_server(struct draft *draft, const struct node *host, json_t *into)
{
	json_t *probers = json_array(), *collectors = json_array();
	int status = add_planes(draft, host, probers, collectors);
	bool single = json_array_size(probers) == 1;

	json_object_set(into, "prober", single ? json_array_get(probers, 0) : probers);
	json_object_set(into, "collector", single ? json_array_get(collectors, 0) : collectors);
	json_decref(probers);
	json_decref(collectors);
	return status;
}

static bool is_wanted(const struct draft *draft, const struct node *node)
{
	return node->probe_server &&
	       (!draft->wishes->server || strcmp(node->name, draft->wishes->server) == 0);
}

static int add_servers(struct draft *draft, json_t *config)
{
	const struct node *nodes = draft->topology->nodes, *end = nodes + draft->topology->n_nodes;
	unsigned count = 0;

	for (const struct node *node = nodes; node < end; node++)
		count += is_wanted(draft, node);
	if (count == 0)
		return error_set(
			draft->error, EINVAL,
			"the topology has no host %s%swith the role \"probe-server\"; `faultline "
			"topology check` says where to attach one",
			draft->wishes->server ? draft->wishes->server : "",
			draft->wishes->server ? " " : "");
	if (count > 1 && !draft->wishes->brokers)
		return error_set(
			draft->error, EINVAL,
			"the topology has %u probe servers, which share their work through Kafka; "
			"give --kafka BROKERS, or start with one by --server NAME",
			count);
	if (count > 1)
		json_object_set_new(config, "servers", json_array());
	for (const struct node *node = nodes; node < end; node++) {
		if (!is_wanted(draft, node))
			continue;

		json_t *into = count > 1 ? json_pack("{ss}", "name", node->name) : config;

		if (count > 1 && json_array_append_new(json_object_get(config, "servers"), into))
			return error_set(draft->error, ENOMEM, "out of memory");
		if (add_server(draft, node, into))
			return -EINVAL;
	}
	return 0;
}

static int fill(struct draft *draft, json_t *config)
{
	const struct first_wishes *wishes = draft->wishes;
	int status = read_dscps(draft);

	if (status == 0)
		status = add_servers(draft, config);
	if (status)
		return status;
	if (wishes->gateways && json_array_size(draft->gateways) != draft->n_ports)
		return error_set(draft->error, EINVAL,
		                 "--gateways needs %zu addresses: the prober's and then the "
		                 "collector's, for "
		                 "each plane of each server",
		                 draft->n_ports);
	if (wishes->brokers && json_object_set_new(config, "kafka",
	                                           json_pack("{s{ss}}", "properties",
	                                                     "bootstrap.servers", wishes->brokers)))
		return error_set(draft->error, EINVAL, "--kafka is not valid UTF-8");
	if (!wishes->dscps)
		json_array_append_new(
			draft->notes,
			json_string("Probes carry DSCP " ROCE_DSCP
		                    " (a guess). It should be the class of your jobs."));
	return 0;
}

int first_config_draft(const struct topology *topology, const struct first_wishes *wishes,
                       json_t *config, json_t *notes, struct error *error)
{
	struct draft draft = {.topology = topology,
	                      .wishes = wishes,
	                      .routes = routes_new(topology),
	                      .gateways = split(wishes->gateways),
	                      .notes = notes,
	                      .error = error};

	error_format(error, "out of memory");

	int status = draft.routes ? fill(&draft, config) : -ENOMEM;

	routes_free(draft.routes);
	json_decref(draft.gateways);
	json_decref(draft.dscps);
	return status;
}
