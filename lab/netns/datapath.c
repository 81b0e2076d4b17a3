#include "lab/netns/datapath.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "common/base/random.h"
#include "common/model/routes.h"
#include "lab/netns/namespace.h"

/* Switch clocks are not synchronized. */
#define CLOCK_OFFSET_MAX_NS (10 * NS_PER_S)

static _Alignas(8) const uint8_t object_bytes[] = {
#include "datapath.inc"
};

static int store(const struct bpf_object *object, const char *table, uint32_t key,
                 const void *entry)
{
	return bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, table), &key, entry,
	                           BPF_ANY);
}

static uint32_t index_of(const struct topology *topology, uint32_t link)
{
	const struct intmap *indexes = &topology->link_by_index;

	for (uint32_t i = 0; i <= indexes->mask; i++)
		if (indexes->entries[i].value == link)
			return (uint32_t)indexes->entries[i].key;
	return 0;
}

static int fill_ports(const struct bpf_object *object, const struct topology *topology)
{
	int status = 0;

	for (uint32_t id = 0; id < topology->n_links && status == 0; id++) {
		const struct link *link = &topology->links[id];
		struct port_entry entry = {.from = link->from,
		                           .to = link->to,
		                           .reverse = link->reverse,
		                           .index = index_of(topology, id),
		                           .to_host = !topology_is_switch(topology, link->to)};

		status = store(object, "ports", id, &entry);
	}
	return status;
}

static struct switch_entry describe_switch(const struct fabric *fabric, uint32_t id, uint32_t plane)
{
	const struct topology *topology = fabric->topology;
	const struct node *node = &topology->nodes[id];
	struct switch_entry entry = {.clock_offset_ns = random_mix(id + 1) % CLOCK_OFFSET_MAX_NS,
	                             .address = node->address,
	                             .sources_mask = ~(UINT32_MAX >> FABRIC_SOURCES_LENGTH),
	                             .mtu = fabric_mtu(fabric),
	                             .format = node->mirror.format == MIRROR_AUTO
	                                               ? fabric->options.format
	                                               : node->mirror.format,
	                             .egress = node->mirror.egress,
	                             .decap = node->decap,
	                             .mirrors_over_ipv6 = fabric_mirror_version(fabric) == 6};

	for (uint32_t server = 0; server < fabric->n_servers; server++)
		entry.sessions[server] = (struct mirror_session){
			.prober = topology->nics[fabric_prober_nic(fabric, server, plane)].address,
			.collector =
				topology->nics[fabric_collector_nic(fabric, server, plane)].address,
			.sources = fabric->options.sources ? fabric_sources(server, plane) : 0};
	return entry;
}

/* A switch serves the plane whose prober it can reach. */
static int fill_switches(const struct bpf_object *object, const struct fabric *fabric)
{
	const struct topology *topology = fabric->topology;
	struct routes *routes = routes_new(topology);
	int status = routes ? 0 : -ENOMEM;

	for (uint32_t plane = 0; plane < fabric->n_planes && status == 0; plane++) {
		const uint8_t *distances = routes_distances(
			routes, topology_nic_switch(topology, fabric_prober_nic(fabric, 0, plane)));

		for (uint32_t id = 0; id < topology->n_switches && status == 0; id++) {
			struct switch_entry entry = describe_switch(fabric, id, plane);

			if (distances[id] != ROUTES_UNREACHABLE)
				status = store(object, "switches", id, &entry);
		}
	}
	routes_free(routes);
	return status;
}

static int attach(const struct bpf_object *object, const char *program, uint32_t ifindex,
                  enum bpf_tc_attach_point point)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex, .attach_point = point);
	LIBBPF_OPTS(bpf_tc_opts, filter,
	            .prog_fd = bpf_program__fd(bpf_object__find_program_by_name(object, program)));

	/* One hook serves both directions, and egress always comes first. */
	int status = point == BPF_TC_EGRESS ? bpf_tc_hook_create(&hook) : 0;

	return status ? status : bpf_tc_attach(&hook, &filter);
}

static int attach_switch(const struct bpf_object *object, const struct fabric *fabric, uint32_t id,
                         struct error *error)
{
	const struct node *node = &fabric->topology->nodes[id];

	if (namespace_enter(fabric->namespaces[id], error))
		return -EIO;

	int status = attach(object, "wrap_clone", IFINDEX_CLONES, BPF_TC_EGRESS);

	for (uint32_t i = 0; i < node->n_links && status == 0; i++) {
		uint32_t ifindex = IFINDEX_FIRST_LINK + node->first_link + i;

		status = attach(object, "port_egress", ifindex, BPF_TC_EGRESS);
		if (status == 0)
			status = attach(object, "port_ingress", ifindex, BPF_TC_INGRESS);
	}
	if (status)
		error_format(error,
		             "%s: cannot attach a BPF program: %s; the kernel needs the modules "
		             "sch_ingress and cls_bpf",
		             node->name, strerror(-status));
	return status;
}

static int load(struct bpf_object *object, const struct fabric *fabric, struct datapath *datapath)
{
	struct bpf_map_info info = {0};
	uint32_t size = sizeof(info);
	int status = bpf_object__load(object);

	if (status == 0)
		status = fill_ports(object, fabric->topology);
	if (status == 0)
		status = fill_switches(object, fabric);
	if (status == 0)
		status = bpf_obj_get_info_by_fd(bpf_object__find_map_fd_by_name(object, "faults"),
		                                &info, &size);
	if (status)
		return status;
	datapath->faults_id = info.id;
	datapath->held = fcntl(bpf_object__find_map_fd_by_name(object, "held"), F_DUPFD_CLOEXEC, 0);
	return datapath->held < 0 ? -errno : 0;
}

int datapath_install(const struct fabric *fabric, struct datapath *datapath, struct error *error)
{
	struct bpf_object *object = bpf_object__open_mem(object_bytes, sizeof(object_bytes), NULL);
	int status = object ? load(object, fabric, datapath) : -errno;

	if (status)
		error_format(
			error,
			"cannot load the switches' BPF programs: %s; the lab needs root outside "
			"a user namespace, and Linux 5.14 or later",
			strerror(-status));
	for (uint32_t id = 0; id < fabric->topology->n_switches && status == 0; id++)
		status = attach_switch(object, fabric, id, error);
	bpf_object__close(object);
	return status;
}
