#include "cli/topology/rehearsal.h"

#include <string.h>

#include "cli/topology/islands.h"
#include "cli/topology/names.h"
#include "common/base/address.h"
#include "common/model/plane.h"
#include "lab/clos.h"

#define FIRST_INDEX 101

struct rehearsal {
	const struct topology *topology;
	struct islands reach;
	bool own_addresses, own_decap;
	json_t *switches, *hosts, *links;
	int failed;
};

static bool suits_lab(uint32_t address)
{
	return address && !address_is_ipv6(address) &&
	       address - (CLOS_FIRST_PROBE_ADDRESS & ~0xffU) >= PLANES_MAX << 9;
}

static bool is_staged(const struct topology *topology, uint32_t nic)
{
	return topology->nics[nic].uplink != NONE &&
	       !topology->nodes[topology->nics[nic].host].probe_server;
}

static void take_stock(struct rehearsal *rehearsal)
{
	const struct topology *topology = rehearsal->topology;

	rehearsal->own_addresses = true;
	for (uint32_t id = 0; id < topology->n_switches; id++) {
		rehearsal->own_addresses &= suits_lab(topology->nodes[id].address);
		rehearsal->own_decap |= topology->nodes[id].decap;
	}
	for (uint32_t nic = 0; nic < topology->n_nics; nic++)
		rehearsal->own_addresses &=
			!is_staged(topology, nic) || suits_lab(topology->nics[nic].address);
}

static json_t *with_address(const char *name, uint32_t address)
{
	char text[ADDRESS_TEXT_SIZE];

	return json_pack("{ss ss}", "name", name, "address", address_text(address, text));
}

static void add_switch(struct rehearsal *rehearsal, uint32_t id, const json_t *given)
{
	const struct node *node = &rehearsal->topology->nodes[id];
	json_t *object =
		with_address(node->name, rehearsal->own_addresses ? node->address
	                                                          : CLOS_FIRST_SWITCH_ADDRESS + id);
	json_t *mirror = json_deep_copy(json_object_get(given, "mirror"));
	bool stated = rehearsal->own_decap || json_object_get(given, "decap");

	json_object_del(mirror, "source");
	rehearsal->failed |= json_object_update_new(
		object, json_pack("{ss* sb so* s[]}", "role", *node->role ? node->role : NULL,
	                          "decap", node->decap || !stated, "mirror", mirror, "ports"));
	rehearsal->failed |= json_array_append_new(rehearsal->switches, object);
}

static void list_port(struct rehearsal *rehearsal, uint32_t id, const char *name)
{
	json_t *ports = json_object_get(json_array_get(rehearsal->switches, id), "ports");

	rehearsal->failed |= json_array_append_new(
		ports, json_pack("{ss sI}", "name", name, "index",
	                         FIRST_INDEX + (json_int_t)json_array_size(ports)));
}

static void add_cable(struct rehearsal *rehearsal, uint32_t id, const char *port, const char *far)
{
	rehearsal->failed |= json_array_append_new(
		rehearsal->links,
		json_pack("{so ss}", "a",
	                  json_sprintf("%s:%s", rehearsal->topology->nodes[id].name, port), "b",
	                  far));
}

static void add_host(struct rehearsal *rehearsal, const struct node *node)
{
	const struct topology *topology = rehearsal->topology;
	json_t *nics = json_array();

	for (uint32_t nic = node->first_nic; nic < node->first_nic + node->n_nics; nic++)
		if (is_staged(topology, nic))
			rehearsal->failed |= json_array_append_new(
				nics, with_address(topology->nics[nic].name,
			                           rehearsal->own_addresses
			                                   ? topology->nics[nic].address
			                                   : CLOS_FIRST_NIC_ADDRESS + 4 * nic));
	rehearsal->failed |= json_array_append_new(
		rehearsal->hosts, json_pack("{ss so}", "name", node->name, "nics", nics));
}

static void add_cables(struct rehearsal *rehearsal)
{
	const struct topology *topology = rehearsal->topology;
	char far[PORT_TEXT_SIZE];

	for (uint32_t id = 0; id < topology->n_links; id++) {
		const struct link *link = &topology->links[id];

		if (!topology_is_switch(topology, link->from) ||
		    (link->nic != NONE && !is_staged(topology, link->nic)))
			continue;
		list_port(rehearsal, link->from, link->port);
		if (link->from < link->to)
			add_cable(rehearsal, link->from, link->port,
			          topology_to_port(topology, id, far));
	}
}

/* "probe", as in every lab, unless a device that stays has that name. */
static const char *server_name(const struct topology *topology)
{
	uint32_t node = topology_find_node(topology, "probe");

	return node == NONE || topology->nodes[node].probe_server ? "probe" : "lab-probe";
}

/* Returns the number of planes. */
static unsigned add_server(struct rehearsal *rehearsal)
{
	const char *name = server_name(rehearsal->topology);
	json_t *nics = json_array();
	unsigned n_planes = 0;

	for (uint32_t i = 0; i < rehearsal->reach.n_islands; i++) {
		const struct island *island = &rehearsal->reach.islands[i];

		for (unsigned mirror = 0; island_is_plane(island) && mirror < 2; mirror++) {
			char nic[32], far[PORT_TEXT_SIZE];

			snprintf(nic, sizeof(nic), "%s%u", mirror ? "mirror" : "probe", n_planes);
			snprintf(far, sizeof(far), "%s:%s", name, nic);
			rehearsal->failed |= json_array_append_new(
				nics, with_address(nic, CLOS_FIRST_PROBE_ADDRESS + (n_planes << 9) +
			                                        (mirror << 8)));
			list_port(rehearsal, island->site, nic);
			add_cable(rehearsal, island->site, nic, far);
		}
		n_planes += island_is_plane(island);
	}
	rehearsal->failed |= json_array_append_new(
		rehearsal->hosts,
		json_pack("{ss ss so}", "name", name, "role", ROLE_PROBE_SERVER, "nics", nics));
	return n_planes;
}

static json_t *stage(struct rehearsal *rehearsal, const json_t *file, struct error *error)
{
	const struct topology *topology = rehearsal->topology;
	json_t *root = json_pack("{si s[] s[] s[]}", "version", 1, "switches", "hosts", "links"),
	       *given;
	size_t i;

	rehearsal->switches = json_object_get(root, "switches");
	rehearsal->hosts = json_object_get(root, "hosts");
	rehearsal->links = json_object_get(root, "links");
	take_stock(rehearsal);
	json_array_foreach(json_object_get(file, "switches"), i, given)
		if (topology_entry_is_probed(given))
			add_switch(rehearsal, json_array_size(rehearsal->switches), given);
	for (uint32_t id = topology->n_switches; id < topology->n_nodes; id++)
		if (topology->nodes[id].n_links && !topology->nodes[id].probe_server)
			add_host(rehearsal, &topology->nodes[id]);
	add_cables(rehearsal);

	unsigned n_planes = add_server(rehearsal);

	if (rehearsal->failed)
		error_format(error, "out of memory");
	else if (n_planes == 0 || n_planes > PLANES_MAX)
		error_format(error,
		             "the cables form %u separate fabrics, and the lab takes 1 to %d",
		             n_planes, PLANES_MAX);
	else
		return root;
	json_decref(root);
	return NULL;
}

json_t *rehearsal_topology(json_t *file, struct error *error)
{
	struct topology *topology = topology_from_json(file, ADDRESSES_OPTIONAL, error);
	struct rehearsal rehearsal = {.topology = topology};
	json_t *root = NULL;

	if (!topology)
		return NULL;
	if (islands_init(&rehearsal.reach, topology))
		error_format(error, "out of memory");
	else
		root = stage(&rehearsal, file, error);
	islands_fini(&rehearsal.reach);
	topology_free(topology);
	return root;
}
