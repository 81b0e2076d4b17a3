#include "lab/netns/devices.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/random.h"
#include "lab/netns/namespace.h"

#define HASH_POLICY_CUSTOM 3
#define HASH_OUTER_FIVE_TUPLE 0x037
#define HASH_OUTER_FLOW_LABEL 0x008
#define ADDRESS_GENERATION_NONE 1
#define HASH_INNER_FIVE_TUPLE 0xdc0
#define MAC_TEXT_SIZE 18

struct setting {
	const char *name;
	unsigned value;
	bool optional;
};

static int apply(const struct setting *settings, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		int status = namespace_set(settings[i].name, settings[i].value, error);

		if (status && !(status == -ENOENT && settings[i].optional))
			return status;
	}
	return 0;
}

/* Interfaces get no address of their own making, and need not wait for any. */
static int configure_ipv6(const struct fabric *fabric, bool is_switch, struct error *error)
{
	const struct setting settings[] = {
		{"ipv6/conf/default/addr_gen_mode", ADDRESS_GENERATION_NONE, false},
		{"ipv6/conf/default/accept_dad", 0, false},
		{"ipv6/conf/default/accept_ra", 0, false},
		{"ipv6/conf/all/forwarding", is_switch, false},
		{"ipv6/fib_multipath_hash_policy", HASH_POLICY_CUSTOM, false},
		{"ipv6/fib_multipath_hash_fields",
	         HASH_OUTER_FIVE_TUPLE | HASH_OUTER_FLOW_LABEL |
	                 (fabric->options.hash_inner ? HASH_INNER_FIVE_TUPLE : 0),
	         false},
	};

	return apply(settings, ARRAY_SIZE(settings), error);
}

static int configure_kernel(const struct fabric *fabric, uint32_t node, struct error *error)
{
	bool is_switch = topology_is_switch(fabric->topology, node);
	bool ipv6 = fabric->options.ipv6 && !fabric_is_server(fabric, node);
	const struct setting settings[] = {
		{"ipv6/conf/default/disable_ipv6", !ipv6, !ipv6},
		{"ipv4/ip_forward", is_switch, false},
		{"ipv4/conf/all/rp_filter", !is_switch && fabric->options.rp_filter, false},
		{"ipv4/conf/default/rp_filter", 0, false},
		{"ipv4/conf/all/send_redirects", 0, false},
		{"ipv4/conf/default/send_redirects", 0, false},
		{"ipv4/conf/all/arp_announce", 2, false},
		/* A switch's copies come in with its own address as their source. */
		{"ipv4/conf/all/accept_local", is_switch, false},
		/* Like an RDMA NIC, TCP without selective ACKs pays dearly for loss. */
		{"ipv4/tcp_sack", !fabric->options.link_mbps, false},
		{"ipv4/fib_multipath_hash_policy", HASH_POLICY_CUSTOM, false},
		{"ipv4/fib_multipath_hash_fields",
	         HASH_OUTER_FIVE_TUPLE | (fabric->options.hash_inner ? HASH_INNER_FIVE_TUPLE : 0),
	         false},
		{"ipv4/fib_multipath_hash_seed", random_mix(node + 1) >> 33 | 1, true},
	};
	int status = apply(settings, ARRAY_SIZE(settings), error);

	return status || !ipv6 ? status : configure_ipv6(fabric, is_switch, error);
}

static const char *mac_of(uint32_t ifindex, char text[MAC_TEXT_SIZE])
{
	snprintf(text, MAC_TEXT_SIZE, "02:00:00:00:%02x:%02x", ifindex >> 8 & 0xff, ifindex & 0xff);
	return text;
}

static void write_veth_end(FILE *batch, const struct fabric *fabric, const char *name,
                           uint32_t ifindex)
{
	char mac[MAC_TEXT_SIZE];

	fprintf(batch, " name %s index %u address %s mtu %u numtxqueues 1 numrxqueues 1", name,
	        ifindex, mac_of(ifindex, mac), fabric_mtu(fabric));
	/* TCP would otherwise queue 64 KiB as one packet, which may be more than the queue holds.
	 */
	if (fabric->options.link_mbps)
		fprintf(batch, " gso_max_segs 1");
}

static void write_cable(FILE *batch, const struct fabric *fabric, uint32_t id)
{
	const struct link *link = &fabric->topology->links[id];
	char name[IFNAMSIZ];

	fprintf(batch, "link add");
	write_veth_end(batch, fabric, fabric_interface(fabric, id, name), IFINDEX_FIRST_LINK + id);
	fprintf(batch, " type veth peer");
	write_veth_end(batch, fabric, fabric_interface(fabric, link->reverse, name),
	               IFINDEX_FIRST_LINK + link->reverse);
	fprintf(batch, " netns /proc/%d/fd/%d\n", getpid(), fabric->namespaces[link->to]);
}

/* Fixed neighbours let a repaired link carry packets at once. */
static void write_neighbour(FILE *batch, const struct fabric *fabric, uint32_t link,
                            uint32_t address, unsigned version)
{
	char name[IFNAMSIZ], text[ADDRESS_TEXT_SIZE], mac[MAC_TEXT_SIZE];

	fprintf(batch, "neigh add %s lladdr %s dev %s nud permanent\n",
	        fabric_next_hop(address, version, text),
	        mac_of(IFINDEX_FIRST_LINK + fabric->topology->links[link].reverse, mac),
	        fabric_interface(fabric, link, name));
}

static void write_address(FILE *batch, uint32_t address, unsigned version, const char *interface)
{
	char text[FABRIC_PREFIX_TEXT_SIZE];

	fprintf(batch, "address add %s dev %s%s\n", fabric_prefix_text(address, 32, version, text),
	        interface, version == 6 ? " nodad" : "");
}

static void write_switch_port(FILE *batch, const struct fabric *fabric, uint32_t id,
                              unsigned version)
{
	const struct topology *topology = fabric->topology;
	const struct link *link = &topology->links[id];
	char name[IFNAMSIZ];

	if (!fabric_is_server(fabric, link->to)) {
		write_neighbour(batch, fabric, id,
		                link->nic == NONE ? topology->nodes[link->to].address
		                                  : topology->nics[link->nic].address,
		                version);
		return;
	}
	write_address(batch, fabric_gateway(fabric, link->nic), version,
	              fabric_interface(fabric, id, name));
	if (version == 6)
		fprintf(batch, "address add " FABRIC_LINK_LOCAL "/64 dev %s nodad\n", name);
}

static void write_switch_addresses(FILE *batch, const struct fabric *fabric,
                                   const struct node *node, unsigned version)
{
	write_address(batch, node->address, version, "lo");
	for (uint32_t i = 0; i < node->n_links; i++)
		write_switch_port(batch, fabric, node->first_link + i, version);
}

static void write_switch(FILE *batch, const struct fabric *fabric, const struct node *node)
{
	fprintf(batch, "link add");
	write_veth_end(batch, fabric, "clones", IFINDEX_CLONES);
	fprintf(batch, " type veth peer");
	write_veth_end(batch, fabric, "copies", IFINDEX_COPIES);
	fprintf(batch, "\nlink set dev clones up\nlink set dev copies up\n");
	write_switch_addresses(batch, fabric, node, fabric_version(fabric));
}

static int add_ipv4(const struct fabric *fabric, const struct node *node, struct error *error)
{
	FILE *batch = ip_batch_new(error);

	if (!batch)
		return -EIO;
	write_switch_addresses(batch, fabric, node, 4);
	return ip_batch_run(batch, 4, error);
}

static void write_nic(FILE *batch, const struct fabric *fabric, uint32_t id, uint32_t rank)
{
	const struct nic *nic = &fabric->topology->nics[id];
	char name[IFNAMSIZ], address[ADDRESS_TEXT_SIZE], gateway[ADDRESS_TEXT_SIZE];
	unsigned version = fabric_version(fabric);

	fabric_interface(fabric, nic->uplink, name);
	fabric_address_text(nic->address, version, address);
	fabric_next_hop(fabric_gateway(fabric, id), version, gateway);
	write_address(batch, nic->address, version, name);
	write_neighbour(batch, fabric, nic->uplink, fabric_gateway(fabric, id), version);
	if (rank == 0)
		fprintf(batch, "route add default via %s dev %s onlink\n", gateway, name);
	if (fabric->options.one_default_route)
		return;
	fprintf(batch, "route add default via %s dev %s onlink table %u\n", gateway, name,
	        DEVICES_FIRST_NIC_TABLE + rank);
	fprintf(batch, "rule add from %s table %u\n", address, DEVICES_FIRST_NIC_TABLE + rank);
}

static void write_host(FILE *batch, const struct fabric *fabric, const struct node *node)
{
	uint32_t rank = 0;

	for (uint32_t nic = node->first_nic; nic < node->first_nic + node->n_nics; nic++)
		if (fabric->topology->nics[nic].uplink != NONE)
			write_nic(batch, fabric, nic, rank++);
}

/* Nodes are set up in order, and the earlier end of a cable makes it. */
static int set_up(const struct fabric *fabric, uint32_t id, struct error *error)
{
	const struct node *node = &fabric->topology->nodes[id];
	uint32_t end = node->first_link + node->n_links;
	int status = namespace_enter(fabric->namespaces[id], error);
	FILE *batch = status ? NULL : ip_batch_new(error);
	char name[IFNAMSIZ];

	if (!batch)
		return -EIO;
	fprintf(batch, "link set dev lo up\n");
	for (uint32_t link = node->first_link; link < end; link++) {
		if (fabric->topology->links[link].to > id)
			write_cable(batch, fabric, link);
		fprintf(batch, "link set dev %s up\n", fabric_interface(fabric, link, name));
	}
	if (topology_is_switch(fabric->topology, id))
		write_switch(batch, fabric, node);
	else if (!fabric_is_server(fabric, id))
		write_host(batch, fabric, node);
	status = ip_batch_run(batch, fabric_version(fabric), error);
	if (status == 0 && fabric->options.ipv4_mirrors && topology_is_switch(fabric->topology, id))
		status = add_ipv4(fabric, node, error);
	for (uint32_t link = node->first_link; link < end && status == 0; link++)
		status = namespace_finish_checksums(fabric_interface(fabric, link, name), error);
	if (status)
		error_prefix(error, "%s", node->name);
	return status;
}

int devices_create(struct fabric *fabric, struct error *error)
{
	uint32_t n_nodes = fabric->topology->n_nodes;
	int status = 0;

	for (uint32_t node = 0; node < n_nodes && status == 0; node++) {
		if (fabric_is_server(fabric, node) && node != fabric->probe_server) {
			fabric->namespaces[node] =
				fcntl(fabric->namespaces[fabric->probe_server], F_DUPFD_CLOEXEC, 0);
			status = fabric->namespaces[node] < 0
			                 ? error_set(error, EMFILE, "too many open files")
			                 : 0;
			continue;
		}
		fabric->namespaces[node] = namespace_new(error);
		status =
			fabric->namespaces[node] < 0 ? -EIO : configure_kernel(fabric, node, error);
	}
	for (uint32_t node = 0; node < n_nodes && status == 0; node++)
		status = set_up(fabric, node, error);
	return status;
}
