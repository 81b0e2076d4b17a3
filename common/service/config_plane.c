#include "common/service/config_plane.h"

#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/service/config_addresses.h"

#define RATE_MAX 100000000
#define MTU_MIN 256
#define DSCP_MAX 63
/* What a switch may put around a mirrored packet besides IP: GRE, ERSPAN III, Ethernet and tags. */
#define MIRROR_OVERHEAD_BYTES 80

static bool is_pci_address(const char *text)
{
	int end = 0;

	sscanf(text, "%*[0-9a-fA-F]:%*2[0-9a-fA-F]:%*2[0-9a-fA-F].%*1[0-7]%n", &end);
	if (!end)
		sscanf(text, "%*2[0-9a-fA-F]:%*2[0-9a-fA-F].%*1[0-7]%n", &end);
	return end && (text[end] == '\0' || text[end] == ',');
}

static void read_device(const struct field *entry, struct port_config *port)
{
	const char *text = field_get_string(entry, "port");

	if (!text)
		return;
	port->device = text;
	if (is_pci_address(text))
		port->kind = PORT_PCI;
	else if (strncmp(text, "net_", 4) == 0)
		port->kind = PORT_VIRTUAL;
	else if (!*text || strlen(text) >= IFNAMSIZ || strpbrk(text, " /:,=[]"))
		field_fail_at(entry, "port",
		              "\"%.64s\" names no port; give an interface like eth1, a PCI address "
		              "like 0000:3b:00.0, or a DPDK device like net_af_xdp0,iface=eth1",
		              text);
	if (!text_is_printable(text))
		field_fail_at(entry, "port", "holds a control character; remove it");
}

/* Returns the port's NIC, which is valid unless the entry has failed. */
static uint32_t read_port(const struct field *entry, const struct topology *topology,
                          struct port_config *port)
{
	char address[ADDRESS_TEXT_SIZE], name[PORT_TEXT_SIZE];

	read_device(entry, port);
	config_read_port_addresses(entry, port);

	uint32_t nic = intmap_get(&topology->nic_by_address, port->address);

	if (nic == NONE)
		field_fail_at(
			entry, "address",
			"no NIC of the topology has %s; add it to the probe server's \"nics\"",
			address_text(port->address, address));
	else if (topology->nics[nic].uplink == NONE)
		field_fail_at(entry, "address",
		              "%s has no cable; add it to the topology's \"links\"",
		              topology_nic_name(topology, nic, name));
	return nic;
}

static void add_dscp(const struct field *field, struct plane *plane)
{
	uint8_t dscp = field_uint(field, 0, DSCP_MAX, 0);

	if (memchr(plane->dscps, dscp, plane->n_dscps))
		field_fail(field, "%u is listed twice; remove one", dscp);
	plane->dscps[plane->n_dscps++] = dscp;
}

static void read_dscps(const struct field *entry, struct plane *plane)
{
	struct field dscp = field_member(entry, "dscp");

	if (!json_is_array(dscp.value)) {
		add_dscp(&dscp, plane);
		return;
	}
	for (size_t i = 0; i < field_array(&dscp, PLANE_DSCPS_MAX); i++) {
		struct field element = field_element(&dscp, i);

		add_dscp(&element, plane);
	}
	if (!plane->n_dscps)
		field_fail(&dscp, "is empty; list at least one value");
}

static void read_shadow_dscp(const struct field *entry, struct plane *plane)
{
	plane->shadow_dscp = field_get_uint(entry, "shadow_dscp", 1, DSCP_MAX, 0);
	if (plane->shadow_dscp && memchr(plane->dscps, plane->shadow_dscp, plane->n_dscps))
		field_fail_at(entry, "shadow_dscp",
		              "%u is also in \"dscp\"; reserve a value that no other traffic uses",
		              plane->shadow_dscp);
}

static void read_rates(const struct field *entry, struct plane *plane)
{
	uint32_t max_rate = field_get_uint(entry, "max_rate", 2, 2 * RATE_MAX, NONE);

	plane->rate = field_get_uint(entry, "rate", 1, RATE_MAX, MIN_OF(plane->rate, max_rate / 2));
	plane->max_rate = max_rate == NONE ? 2 * plane->rate : max_rate;
	if (plane->max_rate <= plane->rate)
		field_fail_at(
			entry, "max_rate",
			"%u leaves nothing for confirming a fault; raise it above the rate of %u",
			plane->max_rate, plane->rate);
	plane->max_per_nic = field_get_uint(entry, "max_per_nic", 1, RATE_MAX, plane->max_per_nic);
	plane->max_per_switch =
		field_get_uint(entry, "max_per_switch", 1, RATE_MAX, plane->max_per_switch);
}

static void read_probing(const struct field *entry, const struct topology *topology,
                         struct plane *plane)
{
	read_dscps(entry, plane);
	read_shadow_dscp(entry, plane);
	config_read_probe_addresses(entry, topology, plane);
	read_rates(entry, plane);
	plane->mtu = field_get_uint(entry, "mtu", MTU_MIN, PROBE_MTU_MAX, plane->mtu);
	plane->target_port =
		field_get_uint(entry, "target_port", 1, UINT16_MAX, plane->target_port);
	plane->timeout_ns = NS_PER_MS * field_get_uint(entry, "timeout_ms", 20, 10000,
	                                               plane->timeout_ns / NS_PER_MS);
	plane->latency_ns = NS_PER_US * field_get_uint(entry, "latency_us", 1, 1000000,
	                                               plane->latency_ns / NS_PER_US);
}

static void read_workers(const struct field *entry, struct dpdk_config *process)
{
	struct field cpus = field_member(entry, "worker_cpus");

	process->n_workers = field_get_uint(entry, "workers", 1, CONFIG_WORKERS_MAX, 1);
	process->n_worker_cpus = field_array(&cpus, CONFIG_WORKER_CPUS_MAX);
	for (unsigned i = 0; i < process->n_worker_cpus; i++) {
		struct field cpu = field_element(&cpus, i);

		process->worker_cpus[i] = field_uint(&cpu, 0, CPU_SETSIZE - 1, 0);
	}
	if (process->n_workers & (process->n_workers - 1))
		field_fail_at(entry, "workers", "%u is no power of two; use 1, 2, 4 or 8",
		              process->n_workers);
	if (process->n_worker_cpus && process->n_workers == 1)
		field_fail(&cpus,
		           "has no workers to place; set \"workers\" above 1, or use \"cpu\"");
}

static void read_process(const struct field *entry, unsigned plane, struct dpdk_config *process)
{
	struct field eal = field_member(entry, "eal");

	if (plane > 0) {
		if (eal.value || field_member(entry, "cpu").value)
			field_fail(entry,
			           "\"cpu\" and \"eal\" apply to all planes; move them to the "
			           "first entry");
		if (field_member(entry, "workers").value ||
		    field_member(entry, "worker_cpus").value)
			field_fail(entry, "\"workers\" and \"worker_cpus\" apply to all planes; "
			                  "move them to the first entry");
		return;
	}
	read_workers(entry, process);
	process->cpu = field_get_uint(entry, "cpu", 0, CPU_SETSIZE - 1, NONE);
	process->n_eal = field_array(&eal, CONFIG_EAL_ARGUMENTS_MAX);
	for (unsigned i = 0; i < process->n_eal; i++) {
		struct field argument = field_element(&eal, i);

		process->eal[i] = field_string(&argument);
	}
}

/* Device strings are local to a process, but an interface or a PCI function is the machine's. */
static void check_distinct(const struct field *entry, const struct port_config *port,
                           const struct dpdk_config *process, unsigned n_ports, bool same_process)
{
	for (unsigned i = 0; i < n_ports && !field_failed(entry); i++) {
		const struct port_config *other = &process->ports[i];
		size_t name_bytes = strcspn(port->device, ",");

		if (other->address == port->address)
			field_fail_at(entry, "address",
			              "another port has this address; give each its own");
		if ((same_process || port->kind != PORT_VIRTUAL) &&
		    strcspn(other->device, ",") == name_bytes &&
		    memcmp(other->device, port->device, name_bytes) == 0)
			field_fail_at(
				entry, "port",
				"\"%.64s\" is used twice; each prober and each collector needs a "
				"port of its own",
				port->device);
	}
}

static void check_connected(const struct field *collector, const struct topology *topology,
                            const struct plane *plane)
{
	bool *reached = plane_switches(plane, topology);

	if (!reached)
		field_fail(collector, "out of memory");
	else if (!reached[topology_nic_switch(topology, plane->collector_nic)])
		field_fail_at(
			collector, "address",
			"no links lead from this NIC to its prober; list probers and collectors "
			"in the same order of planes, or complete the topology");
	free(reached);
}

static void check_shares(const struct field *prober, const struct plane *plane, unsigned n_workers)
{
	if (n_workers > CONFIG_QUEUES_MAX)
		field_fail_at(prober, "workers", "a plan cannot be divided by %u; use 1, 2 or 4",
		              n_workers);
	else if (MIN_OF(plane->rate, MIN_OF(plane->max_per_nic, plane->max_per_switch)) < n_workers)
		field_fail(prober,
		           "%u workers divide \"rate\", \"max_per_nic\" and \"max_per_switch\", so "
		           "none may be below that; use fewer",
		           n_workers);
}

static unsigned read_queues(const struct field *collector, unsigned n_workers)
{
	unsigned n_queues = field_get_uint(collector, "queues", 1, CONFIG_QUEUES_MAX, 1);

	if (n_queues > 1 && n_workers == 1)
		field_fail_at(
			collector, "queues",
			"%u queues need workers to join their copies; set \"workers\" above 1",
			n_queues);
	return n_queues;
}

static void read_plane(const struct field *prober, const struct field *collector, unsigned index,
                       struct config *config)
{
	static const char *const prober_keys[] = {"port",
	                                          "address",
	                                          "gateway",
	                                          "dscp",
	                                          "rate",
	                                          "max_rate",
	                                          "sources",
	                                          "max_per_nic",
	                                          "max_per_switch",
	                                          "timeout_ms",
	                                          "latency_us",
	                                          "target_port",
	                                          "mtu",
	                                          "cpu",
	                                          "eal",
	                                          "shadow_dscp",
	                                          "workers",
	                                          "worker_cpus",
	                                          "overlay_prefixes",
	                                          "bounce_source",
	                                          NULL};
	static const char *const collector_keys[] = {"port",        "address", "gateway",
	                                             "cpu",         "eal",     "workers",
	                                             "worker_cpus", "queues",  NULL};
	struct port_config *probe_port = &config->prober.ports[index];
	struct port_config *mirror_port = &config->collector.ports[index];
	struct plane *plane = &config->planes[index];

	field_object(prober, prober_keys, 4);
	field_object(collector, collector_keys, 3);

	uint32_t prober_nic = read_port(prober, config->topology, probe_port);
	uint32_t collector_nic = read_port(collector, config->topology, mirror_port);

	check_distinct(prober, probe_port, &config->prober, index, true);
	check_distinct(prober, probe_port, &config->collector, index, false);
	check_distinct(collector, mirror_port, &config->prober, index + 1, false);
	check_distinct(collector, mirror_port, &config->collector, index, true);
	if (field_failed(prober))
		return;
	plane_init(plane, config->topology, index, prober_nic, collector_nic);
	check_connected(collector, config->topology, plane);
	config_check_versions(prober, collector, config->topology, plane);
	read_probing(prober, config->topology, plane);
	read_process(prober, index, &config->prober);
	read_process(collector, index, &config->collector);
	probe_port->mtu = plane->mtu;
	probe_port->sends = true;
	probe_port->n_queues = config->prober.n_workers;
	check_shares(prober, plane, config->prober.n_workers);
	mirror_port->mtu =
		plane->mtu + MIRROR_OVERHEAD_BYTES + packet_ip_bytes(mirror_port->address);
	mirror_port->n_queues = read_queues(collector, config->collector.n_workers);
}

static size_t count_entries(const struct field *field)
{
	return json_is_array(field->value) ? field_array(field, PLANES_MAX) : 1;
}

static struct field entry_at(const struct field *field, size_t index)
{
	return json_is_array(field->value) ? field_element(field, index) : *field;
}

void config_read_planes(const struct field *root, struct config *config)
{
	struct field probers = field_member(root, "prober");
	struct field collectors = field_member(root, "collector");

	config->n_planes = count_entries(&probers);
	if (config->n_planes == 0)
		field_fail(&probers, "is empty; add an entry for each plane");
	if (count_entries(&collectors) != config->n_planes)
		field_fail(&collectors, "needs one entry for each of the %u in \"prober\"",
		           config->n_planes);
	for (unsigned i = 0; i < config->n_planes && !field_failed(root); i++) {
		struct field prober = entry_at(&probers, i), collector = entry_at(&collectors, i);

		read_plane(&prober, &collector, i, config);
	}
}
