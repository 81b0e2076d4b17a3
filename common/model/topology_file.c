/* Builds a topology from its JSON file, and frees it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/pages.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/model/topology.h"

#define NAME_BLOCK_BYTES 65536

struct name_block {
	struct name_block *next;
	size_t used;
	char bytes[NAME_BLOCK_BYTES];
};

struct loader {
	struct topology *topology;
	enum topology_addresses addresses;
	struct field root, switches, hosts, cables;
	uint32_t *node_places, *cable_places; /* in their arrays, which also hold the unprobed */
	struct intmap ports; /* port_key() of each cabled port, to its place in the file */
};

static void fail_memory(const struct loader *loader)
{
	field_fail(&loader->root, "out of memory");
}

bool topology_entry_is_probed(const json_t *entry)
{
	return !json_is_true(json_object_get(entry, "management")) &&
	       !json_is_true(json_object_get(entry, "ignore"));
}

/* Also checks the marks. */
static bool is_probed(const struct field *entry)
{
	return !field_get_bool(entry, "management", false) &&
	       !field_get_bool(entry, "ignore", false);
}

/* Returns how many of an array's entries are probed, and lists their places. */
static uint32_t list_probed(const struct field *array, size_t size, uint32_t *places)
{
	uint32_t count = 0;

	for (size_t i = 0; i < size; i++) {
		struct field entry = field_element(array, i);

		if (is_probed(&entry))
			places[count++] = i;
	}
	return count;
}

static struct field node_field(const struct loader *loader, uint32_t node)
{
	return field_element(topology_is_switch(loader->topology, node) ? &loader->switches
	                                                                : &loader->hosts,
	                     loader->node_places[node]);
}

static const char *keep_name(const struct loader *loader, const char *name)
{
	struct name_block *block = loader->topology->names;
	size_t size = name ? strlen(name) + 1 : 0;

	if (!name)
		return "";
	if (!block || block->used + size > sizeof(block->bytes)) {
		block = calloc(1, sizeof(*block));
		if (!block) {
			fail_memory(loader);
			return "";
		}
		block->next = loader->topology->names;
		loader->topology->names = block;
	}
	block->used += size;
	return memcpy(block->bytes + block->used - size, name, size);
}

/* 64 bits tell two million names apart, with a chance of 1 in 10^7 that two collide. */
static uint64_t port_key(uint32_t node, const char *name)
{
	uint64_t hash = random_mix(node + UINT64_C(1));

	for (; *name; name++)
		hash = random_mix(hash ^ (unsigned char)*name);
	return hash;
}

static void claim_address(const struct topology *topology, const struct field *object,
                          const char *key, uint32_t address, struct intmap *owners, uint32_t owner)
{
	uint32_t node = intmap_get(&topology->switch_by_address, address);
	uint32_t nic = intmap_get(&topology->nic_by_address, address);
	char text[ADDRESS_TEXT_SIZE];

	if (nic != NONE)
		node = topology->nics[nic].host;
	if (node != NONE)
		field_fail_at(object, key, "%s already belongs to %s; give each its own",
		              address_text(address, text), topology->nodes[node].name);
	else
		intmap_add(owners, address, owner);
}

static uint32_t read_address(const struct loader *loader, const struct field *object,
                             struct intmap *owners, uint32_t owner)
{
	uint32_t address = field_get_address(object, "address");

	if (address)
		claim_address(loader->topology, object, "address", address, owners, owner);
	else if (loader->addresses == ADDRESSES_REQUIRED)
		field_fail(object, "\"address\" is missing; probing needs one, so add it");
	return address;
}

static void read_identity(const struct loader *loader, const struct field *object,
                          struct node *node)
{
	node->name = keep_name(loader, field_get_name(object, "name"));
	node->role = keep_name(loader, field_get_name(object, "role"));
	if (strchr(node->name, ':'))
		field_fail_at(
			object, "name",
			"\"%s\" holds a colon, which separates a device from its port; rename it",
			node->name);
}

static void read_profile(const struct field *object, struct mirror_profile *profile)
{
	static const char *const keys[] = {"format", "skip", "direction", "source", NULL};
	static const char *const formats[] = {
		[MIRROR_AUTO] = "auto",       [MIRROR_ERSPAN1] = "erspan1",
		[MIRROR_ERSPAN2] = "erspan2", [MIRROR_ERSPAN3] = "erspan3",
		[MIRROR_GRE] = "gre",         [MIRROR_NVIDIA] = "nvidia",
		[MIRROR_NONE] = "none",       NULL};
	static const char *const directions[] = {"ingress", "egress", NULL};
	struct field mirror = field_member(object, "mirror");

	if (!field_object(&mirror, keys, 0))
		return;
	profile->format = field_get_choice(&mirror, "format", formats, MIRROR_AUTO);
	profile->has_skip = field_member(&mirror, "skip").value != NULL;
	profile->skip = field_get_uint(&mirror, "skip", 0, UINT8_MAX, 0);
	profile->egress = field_get_choice(&mirror, "direction", directions, 0);
}

static void read_mirror_source(struct topology *topology, const struct field *object, uint32_t id)
{
	struct field mirror = field_member(object, "mirror");
	struct node *node = &topology->nodes[id];
	uint32_t source = field_get_address(&mirror, "source");

	node->mirror_source = source ? source : node->address;
	if (node->mirror_source != node->address)
		claim_address(topology, &mirror, "source", source, &topology->switch_by_address,
		              id);
}

static void read_switch(const struct loader *loader, uint32_t id)
{
	static const char *const keys[] = {"name",   "role", "address",    "decap",  "ports",
	                                   "mirror", "lags", "management", "ignore", NULL};
	struct field object = node_field(loader, id);
	struct node *node = &loader->topology->nodes[id];

	if (!field_object(&object, keys, 1))
		return;
	read_identity(loader, &object, node);
	node->address = read_address(loader, &object, &loader->topology->switch_by_address, id);
	node->decap = field_get_bool(&object, "decap", false);
	read_profile(&object, &node->mirror);
	read_mirror_source(loader->topology, &object, id);
}

static void read_nic(const struct loader *loader, const struct field *object, uint32_t host)
{
	static const char *const keys[] = {"name",       "address", "alias", "lag",
	                                   "management", "ignore",  NULL};
	struct topology *topology = loader->topology;
	struct nic *nic = &topology->nics[topology->n_nics];

	if (!field_object(object, keys, 1) || !is_probed(object))
		return;
	nic->name = keep_name(loader, field_get_name(object, "name"));
	nic->host = host;
	nic->uplink = NONE;
	nic->address = read_address(loader, object, &topology->nic_by_address, topology->n_nics);
	if (topology_find_nic(topology, host, nic->name) != NONE)
		field_fail_at(object, "name", "this host lists \"%s\" twice; remove one",
		              nic->name);
	topology->nodes[host].n_nics++;
	topology->n_nics++;
}

static void read_host(const struct loader *loader, uint32_t id)
{
	static const char *const keys[] = {"name", "nics", "role", "management", "ignore", NULL};
	static const char *const probe_server[] = {"probe-server", NULL};
	struct topology *topology = loader->topology;
	struct field object = node_field(loader, id);
	struct field nics = field_member(&object, "nics");
	struct node *node = &topology->nodes[id];

	if (!field_object(&object, keys, 2))
		return;
	read_identity(loader, &object, node);
	node->probe_server = strcmp(node->role, probe_server[0]) == 0;
	if (!node->probe_server && text_closest(node->role, probe_server))
		field_fail_at(&object, "role", "unknown role \"%s\"; did you mean \"%s\"?",
		              node->role, probe_server[0]);
	node->first_nic = topology->n_nics;
	for (size_t i = 0; i < field_array(&nics, TOPOLOGY_HOST_NICS_MAX); i++) {
		struct field nic = field_element(&nics, i);

		read_nic(loader, &nic, id);
	}
}

static int compare_names(const void *a, const void *b, void *context)
{
	const struct node *nodes = context;

	return strcmp(nodes[*(const uint32_t *)a].name, nodes[*(const uint32_t *)b].name);
}

static void index_names(const struct loader *loader)
{
	struct topology *topology = loader->topology;
	uint32_t *order = topology->nodes_by_name;

	for (uint32_t node = 0; node < topology->n_nodes; node++)
		order[node] = node;
	qsort_r(order, topology->n_nodes, sizeof(*order), compare_names, topology->nodes);
	for (uint32_t i = 1; i < topology->n_nodes; i++) {
		if (compare_names(&order[i - 1], &order[i], topology->nodes) != 0)
			continue;

		uint32_t node = MAX_OF(order[i - 1], order[i]);
		struct field object = node_field(loader, node);

		field_fail_at(&object, "name", "\"%s\" names two devices; rename one",
		              topology->nodes[node].name);
	}
}

/* Until sort_links(), cable i is the links 2i and 2i + 1. */
static void read_cable_end(struct loader *loader, const struct field *cable, const char *key,
                           uint32_t id)
{
	struct topology *topology = loader->topology;
	struct link *link = &topology->links[id];
	const char *text = field_get_string(cable, key);
	const char *colon = text ? strchr(text, ':') : NULL;
	char device[NAME_MAX_BYTES + 2];

	if (!colon || !colon[1] || strlen(colon + 1) > NAME_MAX_BYTES || !text_is_printable(text) ||
	    colon[1] == ' ' || text[strlen(text) - 1] == ' ') {
		field_fail_at(cable, key, "write the port as \"device:port\", like \"leaf0:swp1\"");
		return;
	}
	snprintf(device, sizeof(device), "%.*s", (int)MIN_OF(colon - text, 255), text);
	link->from = topology_find_node(topology, device);
	if (link->from == NONE) {
		field_fail_at(cable, key,
		              "no switch or host is named \"%s\"; add it or fix the name", device);
		return;
	}
	link->port = keep_name(loader, colon + 1);
	link->nic = topology_find_nic(topology, link->from, link->port);
	if (!topology_is_switch(topology, link->from) && link->nic == NONE)
		field_fail_at(cable, key, "%s has no NIC \"%s\"; add it to the host's \"nics\"",
		              device, link->port);

	uint64_t port = port_key(link->from, link->port);

	if (intmap_add(&loader->ports, port, id))
		field_fail_at(cable, key,
		              "%s is already cabled in links[%u]; a port takes one cable", text,
		              loader->cable_places[intmap_get(&loader->ports, port) / 2]);
}

static void read_cable(struct loader *loader, uint32_t id)
{
	static const char *const keys[] = {"a", "b", "management", "ignore", NULL};
	struct field cable = field_element(&loader->cables, loader->cable_places[id]);
	struct link *a = &loader->topology->links[2 * id], *b = a + 1;

	if (!field_object(&cable, keys, 2))
		return;
	read_cable_end(loader, &cable, "a", 2 * id);
	read_cable_end(loader, &cable, "b", 2 * id + 1);
	if (a->from == b->from)
		field_fail(&cable, "both ends are on one device; remove the link");
	if (a->nic != NONE && b->nic != NONE)
		field_fail(&cable, "both ends are hosts; a link needs a switch at one end");
	a->to = b->from;
	b->to = a->from;
	a->nic = b->nic = MIN_OF(a->nic, b->nic);
	a->reverse = 2 * id + 1;
	b->reverse = 2 * id;
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = left, *b = right;

	if (a->from != b->from)
		return a->from < b->from ? -1 : 1;
	if (a->to != b->to)
		return a->to < b->to ? -1 : 1;
	return (a->reverse > b->reverse) - (a->reverse < b->reverse);
}

/* Fills moved[] with each link's new place, by its old one. */
static void sort_links(struct topology *topology, uint32_t *moved)
{
	struct link *links = topology->links;

	qsort(links, topology->n_links, sizeof(*links), compare_links);
	for (uint32_t id = 0; id < topology->n_links; id++)
		moved[links[id].reverse ^ 1] = id;
	for (uint32_t id = 0; id < topology->n_links; id++) {
		struct node *from = &topology->nodes[links[id].from];

		links[id].reverse = moved[links[id].reverse];
		if (from->n_links++ == 0)
			from->first_link = id;
		if (!topology_is_switch(topology, links[id].from))
			topology->nics[links[id].nic].uplink = id;
	}
}

static void find_bundles(struct topology *topology)
{
	struct link *links = topology->links;

	topology->n_segments = topology->n_links;
	for (uint32_t first = 0, end = 0; first < topology->n_links; first = end) {
		uint32_t segment = first;

		while (end < topology->n_links && links[end].from == links[first].from &&
		       links[end].to == links[first].to)
			end++;
		if (end - first > 1) {
			segment = topology->n_segments++;
			topology->bundles[segment - topology->n_links] =
				(struct link_span){.first = first, .count = end - first};
		}
		for (uint32_t id = first; id < end; id++)
			links[id].bundle = segment;
	}
}

/* Ports without a cable count too: a repeat there would give their copies to the wrong link. */
static void read_port(const struct loader *loader, const struct field *port, uint32_t node,
                      const uint32_t *moved, struct intmap *listed)
{
	static const char *const keys[] = {"name",   "index",     "alias", "lag",
	                                   "parent", "addresses", NULL};
	const char *name = field_object(port, keys, 1) ? field_get_name(port, "name") : NULL;
	uint32_t index = field_get_uint(port, "index", 0, NONE - 1, NONE);

	if (!name)
		return;

	uint32_t cabled = intmap_get(&loader->ports, port_key(node, name));

	if (intmap_add(listed, port_key(node, name), 0))
		field_fail_at(port, "name", "this switch lists \"%s\" twice; remove one", name);
	else if (index != NONE && intmap_add(listed, index, 0))
		field_fail_at(port, "index",
		              "%u is used twice on this switch; give each port its own", index);
	else if (index != NONE && cabled != NONE)
		intmap_add(&loader->topology->link_by_index, topology_index_key(node, index),
		           moved[cabled]);
}

static void read_port_indexes(const struct loader *loader, uint32_t node, const uint32_t *moved)
{
	struct field object = node_field(loader, node);
	struct field ports = field_member(&object, "ports");
	size_t n_ports = field_array(&ports, TOPOLOGY_SWITCH_PORTS_MAX);
	struct intmap listed = {0}; /* the names and the indexes so far */

	if (intmap_init(&listed, 2 * n_ports))
		fail_memory(loader);
	for (size_t i = 0; i < n_ports; i++) {
		struct field port = field_element(&ports, i);

		read_port(loader, &port, node, moved, &listed);
	}
	intmap_fini(&listed);
}

static uint64_t fingerprint(const struct topology *topology)
{
	uint64_t hash = topology->n_switches;

	for (uint32_t id = 0; id < topology->n_nodes; id++)
		hash = random_mix(hash ^ port_key(address_hash(topology->nodes[id].address),
		                                  topology->nodes[id].name));
	for (uint32_t id = 0; id < topology->n_nics; id++)
		hash = random_mix(hash ^ port_key(address_hash(topology->nics[id].address),
		                                  topology->nics[id].name));
	for (uint32_t id = 0; id < topology->n_links; id++)
		hash = random_mix(hash ^ topology->links[id].reverse ^
		                  port_key(topology->links[id].from, topology->links[id].port));
	return hash;
}

static size_t count_switch_addresses(const json_t *switches)
{
	size_t count = json_array_size(switches), i;
	json_t *object;

	json_array_foreach(switches, i, object)
		count += json_object_get(json_object_get(object, "mirror"), "source") != NULL;
	return count;
}

static bool allocate(struct loader *loader)
{
	struct topology *topology = loader->topology;
	size_t n_hosts = field_array(&loader->hosts, TOPOLOGY_HOSTS_MAX);
	size_t n_switches = field_array(&loader->switches, TOPOLOGY_SWITCHES_MAX);
	size_t n_cables = field_array(&loader->cables, TOPOLOGY_CABLES_MAX);
	size_t n_nics = 0;

	loader->node_places = calloc(n_switches + n_hosts + 1, sizeof(*loader->node_places));
	loader->cable_places = calloc(n_cables + 1, sizeof(*loader->cable_places));
	if (!loader->node_places || !loader->cable_places) {
		fail_memory(loader);
		return false;
	}
	topology->n_switches = list_probed(&loader->switches, n_switches, loader->node_places);
	topology->n_nodes =
		topology->n_switches +
		list_probed(&loader->hosts, n_hosts, loader->node_places + topology->n_switches);
	topology->n_links = 2 * list_probed(&loader->cables, n_cables, loader->cable_places);
	for (size_t i = 0; i < n_hosts; i++)
		n_nics += json_array_size(
			json_object_get(json_array_get(loader->hosts.value, i), "nics"));
	if (topology->n_switches == 0)
		field_fail(&loader->switches, "is empty; list the fabric's switches");

	topology->nodes = pages_new(topology->n_nodes + 1, sizeof(*topology->nodes));
	topology->nodes_by_name = calloc(topology->n_nodes + 1, sizeof(*topology->nodes_by_name));
	topology->nics = pages_new(n_nics + 1, sizeof(*topology->nics));
	topology->links = pages_new(topology->n_links + 1, sizeof(*topology->links));
	topology->bundles = calloc(topology->n_links / 2 + 1, sizeof(*topology->bundles));
	if (!topology->nodes || !topology->nodes_by_name || !topology->nics || !topology->links ||
	    !topology->bundles ||
	    intmap_init(&topology->switch_by_address,
	                count_switch_addresses(loader->switches.value)) ||
	    intmap_init(&topology->nic_by_address, n_nics) ||
	    intmap_init(&topology->link_by_index, topology->n_links) ||
	    intmap_init(&loader->ports, topology->n_links)) {
		fail_memory(loader);
		return false;
	}
	return !field_failed(&loader->root);
}

static void read_devices_and_cables(struct loader *loader)
{
	const struct topology *topology = loader->topology;

	for (uint32_t node = 0; node < topology->n_switches; node++)
		read_switch(loader, node);
	for (uint32_t node = topology->n_switches; node < topology->n_nodes; node++)
		read_host(loader, node);
	if (!field_failed(&loader->root))
		index_names(loader);
	for (uint32_t cable = 0; cable < topology->n_links / 2; cable++)
		read_cable(loader, cable);
}

static void connect_graph(const struct loader *loader)
{
	struct topology *topology = loader->topology;
	uint32_t *moved = calloc(topology->n_links + 1, sizeof(*moved));

	if (!moved) {
		fail_memory(loader);
		return;
	}
	sort_links(topology, moved);
	find_bundles(topology);
	for (uint32_t node = 0; node < topology->n_switches; node++)
		read_port_indexes(loader, node, moved);
	topology->fingerprint = fingerprint(topology);
	free(moved);
}

struct topology *topology_from_json(json_t *root, enum topology_addresses addresses,
                                    struct error *error)
{
	static const char *const keys[] = {"switches", "hosts",    "links",
	                                   "version",  "locality", NULL};
	struct loader loader = {.topology = calloc(1, sizeof(*loader.topology)),
	                        .addresses = addresses,
	                        .root = field_root(root, error)};

	if (!loader.topology) {
		fail_memory(&loader);
		return NULL;
	}
	loader.switches = field_member(&loader.root, "switches");
	loader.hosts = field_member(&loader.root, "hosts");
	loader.cables = field_member(&loader.root, "links");
	field_check_version(&loader.root, 1);
	if (field_object(&loader.root, keys, 3) && allocate(&loader)) {
		read_devices_and_cables(&loader);
		if (!field_failed(&loader.root))
			connect_graph(&loader);
	}
	intmap_fini(&loader.ports);
	free(loader.node_places);
	free(loader.cable_places);
	if (!field_failed(&loader.root))
		return loader.topology;
	topology_free(loader.topology);
	return NULL;
}

struct topology *topology_load(const char *path, enum topology_addresses addresses,
                               struct error *error)
{
	json_t *root = document_load(path, TOPOLOGY_FILE_MAX_BYTES, error);

	if (!root)
		return NULL;

	struct topology *topology = topology_from_json(root, addresses, error);

	if (!topology)
		error_prefix(error, "%s", path);
	json_decref(root);
	/* The document is many times larger than the topology, and the heap would keep its pages.
	 */
	pages_give_back();
	return topology;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	while (topology->names) {
		struct name_block *block = topology->names;

		topology->names = block->next;
		free(block);
	}
	intmap_fini(&topology->switch_by_address);
	intmap_fini(&topology->nic_by_address);
	intmap_fini(&topology->link_by_index);
	intmap_fini(&topology->switch_by_alias);
	intmap_fini(&topology->link_by_alias);
	pages_free(topology->nodes);
	free(topology->nodes_by_name);
	pages_free(topology->links);
	pages_free(topology->nics);
	free(topology->bundles);
	free(topology);
}
