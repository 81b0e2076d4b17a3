#include "cli/topology/check.h"

#include <stdlib.h>
#include <string.h>

#include "cli/topology/islands.h"
#include "common/base/address.h"
#include "common/model/plane.h"

enum finding {
	NO_CABLES,
	SWITCH_ADDRESS,
	NIC_ADDRESS,
	NO_PROBE_SERVER,
	ONE_SERVER_NIC,
	TOO_MANY_PLANES,
	IP_VERSIONS,
	FIRST_ADVICE,
	UNREACHABLE = FIRST_ADVICE,
	ATTACH,
	NO_DECAP,
	PARALLEL,
	UNCABLED,
	LOCALITY,
	FINDINGS,
};

static const struct {
	const char *code, *problem, *cure;
} wordings[FINDINGS] = {
	[NO_CABLES] = {"no-cables", "The fabric has no cables", "Import a cable list or LLDP too"},
	[SWITCH_ADDRESS] =
		{"switch-address", "Switches without an address",
                 "Import a table device,port,address too, with rows like leaf0,,198.18.255.1"},
	[NIC_ADDRESS] =
		{"nic-address", "NICs without an address",
                 "Import a table device,port,address too, with rows like gpu01,eth0,198.19.0.2"},
	[NO_PROBE_SERVER] = {"probe-server", "Planes without a probe server; attach one at",
                             "Cable two NICs of a host there, and give it the role probe-server"},
	[ONE_SERVER_NIC] = {"probe-server-nics", "Probe servers with one NIC in a plane",
                            "Cable a second one: the prober and the collector each need their own"},
	[TOO_MANY_PLANES] =
		{"planes", "The fabric falls into more than 16 separate parts",
                 "Import the cables that join them, or watch them from several installations"},
	[IP_VERSIONS] = {"ip-versions",
                         "Probed over another IP version than the first NIC of their plane",
                         "Give a plane's NICs and decapsulating switches addresses of one version"},
	[UNREACHABLE] =
		{"unreachable", "Directed links that no prober can reach",
                 "Let the switches at both ends decapsulate (\"decap\"), or attach a probe server"},
	[ATTACH] = {"attach", "Where a further probe server has the most of those links at hand",
                    "Cable two NICs of a host there, and give it the role probe-server"},
	[NO_DECAP] = {"decap", "No switch decapsulates, so probes go only to hosts and back",
                      "Set \"decap\" for the switches that end IP-in-IP"},
	[PARALLEL] = {"parallel",
                      "Parallel links whose ports have no index, and so are blamed together",
                      "Import a table device,port,index too"},
	[UNCABLED] = {"uncabled", "Devices and NICs without a cable",
                      "Add their cables, or remove them"},
	[LOCALITY] = {"locality", "Slurm's groups whose hosts share no leaf",
                      "Compare topology.conf with the cables"},
};

struct checker {
	const struct topology *topology;
	struct islands reach;
	json_t *items[FINDINGS]; /* NULL unless found */
	uint32_t n_planes, n_links, n_reachable;
	bool failed;
};

/* The item may be NULL. */
static void find(struct checker *checker, enum finding finding, const char *item)
{
	if (!checker->items[finding])
		checker->items[finding] = json_array();
	checker->failed |=
		!checker->items[finding] ||
		(item && json_array_append_new(checker->items[finding], json_string(item)));
}

static void check_devices(struct checker *checker)
{
	const struct topology *topology = checker->topology;
	char text[PORT_TEXT_SIZE];
	bool decapsulates = false;

	if (topology->n_links == 0) {
		find(checker, NO_CABLES, NULL);
		return;
	}
	for (uint32_t id = 0; id < topology->n_nodes; id++) {
		const struct node *node = &topology->nodes[id];

		decapsulates |= node->decap;
		if (topology_is_switch(topology, id) && !node->address)
			find(checker, SWITCH_ADDRESS, node->name);
		if (!node->n_links && !node->n_nics)
			find(checker, UNCABLED, node->name);
	}
	for (uint32_t nic = 0; nic < topology->n_nics; nic++) {
		if (!topology->nics[nic].address)
			find(checker, NIC_ADDRESS, topology_nic_name(topology, nic, text));
		if (topology->nics[nic].uplink == NONE)
			find(checker, UNCABLED, topology_nic_name(topology, nic, text));
	}
	if (!decapsulates)
		find(checker, NO_DECAP, NULL);
}

static void check_planes(struct checker *checker)
{
	const struct node *nodes = checker->topology->nodes;

	for (uint32_t i = 0; i < checker->reach.n_islands; i++) {
		const struct island *island = &checker->reach.islands[i];

		if (!island_is_plane(island))
			continue;
		if (++checker->n_planes > PLANES_MAX)
			find(checker, TOO_MANY_PLANES, NULL);
		if (island->server == NONE)
			find(checker, NO_PROBE_SERVER, nodes[island->site].name);
		else if (island->n_server_nics < 2)
			find(checker, ONE_SERVER_NIC, nodes[island->server].name);
	}
}

/* The first address in a plane sets its version. */
static bool is_odd(uint8_t *version, uint32_t address)
{
	if (address && !*version)
		*version = address_version(address);
	return address && *version != address_version(address);
}

static void check_versions(struct checker *checker)
{
	const struct topology *topology = checker->topology;
	const uint32_t *island_of = checker->reach.island_of;
	uint8_t *versions = calloc(checker->reach.n_islands, sizeof(*versions));
	char text[PORT_TEXT_SIZE];

	checker->failed |= !versions;
	for (uint32_t nic = 0; versions && nic < topology->n_nics; nic++) {
		uint32_t leaf = topology_nic_switch(topology, nic);

		/* A collector may take copies over the other version. */
		if (leaf != NONE && !topology->nodes[topology->nics[nic].host].probe_server &&
		    is_odd(&versions[island_of[leaf]], topology->nics[nic].address))
			find(checker, IP_VERSIONS, topology_nic_name(topology, nic, text));
	}
	for (uint32_t id = 0; versions && id < topology->n_switches; id++)
		if (topology->nodes[id].decap &&
		    is_odd(&versions[island_of[id]], topology->nodes[id].address))
			find(checker, IP_VERSIONS, topology->nodes[id].name);
	free(versions);
}

/* Returns how many links that leave a switch are out of reach. */
static uint32_t check_links_of(struct checker *checker, uint32_t id, const bool *indexed)
{
	const struct topology *topology = checker->topology;
	const struct node *node = &topology->nodes[id];
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE], both[2 * PORT_TEXT_SIZE + 4];
	uint32_t n_unreachable = 0;

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		if (topology->links[link].nic != NONE)
			continue;
		checker->n_links++;
		checker->n_reachable += checker->reach.crossed[link];
		if (topology->links[link].bundle != link && !indexed[link])
			find(checker, PARALLEL, topology_from_port(topology, link, from));
		if (checker->reach.crossed[link])
			continue;
		n_unreachable++;
		snprintf(both, sizeof(both), "%s to %s", topology_from_port(topology, link, from),
		         topology_to_port(topology, link, to));
		find(checker, UNREACHABLE, both);
	}
	return n_unreachable;
}

static void check_links(struct checker *checker)
{
	const struct topology *topology = checker->topology;
	const struct intmap *indexes = &topology->link_by_index;
	bool *indexed = calloc(topology->n_links + 1, sizeof(*indexed));
	uint32_t most = 0, site = NONE;

	checker->failed |= !indexed;
	for (uint32_t i = 0; indexed && i <= indexes->mask; i++)
		if (indexes->entries[i].value != NONE)
			indexed[indexes->entries[i].value] = true;
	for (uint32_t id = 0; indexed && id < topology->n_switches; id++) {
		uint32_t count = check_links_of(checker, id, indexed);

		if (count > most &&
		    checker->reach.islands[checker->reach.island_of[id]].server != NONE) {
			most = count;
			site = id;
		}
	}
	if (site != NONE)
		find(checker, ATTACH, topology->nodes[site].name);
	free(indexed);
}

static bool share_a_switch(const struct topology *topology, uint32_t a, uint32_t b)
{
	const struct node *node = &topology->nodes[a];

	for (uint32_t i = 0; i < node->n_links; i++)
		if (topology_segment_between(topology, b,
		                             topology->links[node->first_link + i].to) != NONE)
			return true;
	return false;
}

static void check_locality(struct checker *checker, const struct census *census)
{
	const struct topology *topology = checker->topology;
	const char *group = NULL;
	uint32_t first = NONE;

	for (uint32_t i = 0; i < census->n_members; i++) {
		const struct membership *member = &census->members[i];
		uint32_t host = member->device == NONE
		                        ? NONE
		                        : topology_find_node(topology,
		                                             census->devices[member->device].name);

		if (host == NONE || !topology->nodes[host].n_links)
			continue;
		if (member->group != group) {
			group = member->group;
			first = host;
		} else if (first != NONE && !share_a_switch(topology, first, host)) {
			find(checker, LOCALITY, group);
			first = NONE;
		}
	}
}

static json_t *report(struct checker *checker)
{
	const struct topology *topology = checker->topology;
	json_t *findings = json_array();
	bool ready = true;

	for (enum finding i = 0; i < FINDINGS; i++) {
		if (!checker->items[i])
			continue;
		ready &= i >= FIRST_ADVICE;
		checker->failed |=
			json_array_append_new(
				findings,
				json_pack("{ss sb ss ss so}", "code", wordings[i].code, "blocking",
		                          i < FIRST_ADVICE, "problem", wordings[i].problem, "cure",
		                          wordings[i].cure, "items", checker->items[i])) != 0;
	}
	return json_pack("{sb si si si s{si si} so}", "ready", ready, "switches",
	                 topology->n_switches, "hosts", topology->n_nodes - topology->n_switches,
	                 "planes", checker->n_planes, "links", "total", checker->n_links,
	                 "reachable", checker->n_reachable, "findings", findings);
}

json_t *topology_check(const struct topology *topology, const struct census *census)
{
	struct checker checker = {.topology = topology};
	json_t *result = NULL;

	if (islands_init(&checker.reach, topology) == 0) {
		check_devices(&checker);
		check_planes(&checker);
		check_versions(&checker);
		check_links(&checker);
		check_locality(&checker, census);
		result = report(&checker);
	}
	islands_fini(&checker.reach);
	if (!checker.failed)
		return result;
	json_decref(result);
	return NULL;
}
