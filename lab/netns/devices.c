#include "lab/netns/devices.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "lab/netns/namespace.h"

#define HASH_POLICY_CUSTOM 3
#define HASH_OUTER_FIVE_TUPLE 0x037
#define HASH_INNER_FIVE_TUPLE 0xdc0
#define MAC_TEXT_SIZE 18

static int configure_kernel(const struct fabric *fabric, uint32_t node, struct error *error)
{
	bool is_switch = topology_is_switch(fabric->topology, node);
	const struct {
		const char *name;
		unsigned value;
		bool optional;
	} settings[] = {
		{"ipv6/conf/default/disable_ipv6", 1, true},
		{"ipv4/ip_forward", is_switch, false},
		{"ipv4/conf/all/rp_filter", !is_switch && fabric->options.rp_filter, false},
		{"ipv4/conf/default/rp_filter", 0, false},
		{"ipv4/conf/all/send_redirects", 0, false},
		{"ipv4/conf/default/send_redirects", 0, false},
		{"ipv4/conf/all/arp_announce", 2, false},
		/* A switch's copies come in with its own address as their source. */
		{"ipv4/conf/all/accept_local", is_switch, false},
		{"ipv4/fib_multipath_hash_policy", HASH_POLICY_CUSTOM, false},
		{"ipv4/fib_multipath_hash_fields",
	         HASH_OUTER_FIVE_TUPLE | (fabric->options.hash_inner ? HASH_INNER_FIVE_TUPLE : 0),
	         false},
		{"ipv4/fib_multipath_hash_seed", random_mix(node + 1) >> 33 | 1, true},
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		int status = namespace_set(settings[i].name, settings[i].value, error);

		if (status && !(status == -ENOENT && settings[i].optional))
			return status;
	}
	return 0;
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
                            uint32_t address)
{
	char name[IFNAMSIZ], text[IPV4_TEXT_SIZE], mac[MAC_TEXT_SIZE];

	fprintf(batch, "neigh add %s lladdr %s dev %s nud permanent\n",
	        text_from_ipv4(address, text),
	        mac_of(IFINDEX_FIRST_LINK + fabric->topology->links[link].reverse, mac),
	        fabric_interface(fabric, link, name));
}

static void write_switch_port(FILE *batch, const struct fabric *fabric, uint32_t id)
{
	const struct topology *topology = fabric->topology;
	const struct link *link = &topology->links[id];
	char name[IFNAMSIZ], gateway[IPV4_TEXT_SIZE];

	if (fabric_is_server(fabric, link->to))
		fprintf(batch, "address add %s/32 dev %s\n",
		        text_from_ipv4(fabric_gateway(fabric, link->nic), gateway),
		        fabric_interface(fabric, id, name));
	else
		write_neighbour(batch, fabric, id,
		                link->nic == NONE ? topology->nodes[link->to].address
		                                  : topology->nics[link->nic].address);
}

static void write_switch(FILE *batch, const struct fabric *fabric, const struct node *node)
{
	char address[IPV4_TEXT_SIZE];

	fprintf(batch, "address add %s/32 dev lo\nlink add",
	        text_from_ipv4(node->address, address));
	write_veth_end(batch, fabric, "clones", IFINDEX_CLONES);
	fprintf(batch, " type veth peer");
	write_veth_end(batch, fabric, "copies", IFINDEX_COPIES);
	fprintf(batch, "\nlink set dev clones up\nlink set dev copies up\n");
	for (uint32_t i = 0; i < node->n_links; i++)
		write_switch_port(batch, fabric, node->first_link + i);
}

static void write_nic(FILE *batch, const struct fabric *fabric, uint32_t id, uint32_t rank)
{
	const struct nic *nic = &fabric->topology->nics[id];
	char name[IFNAMSIZ], address[IPV4_TEXT_SIZE], gateway[IPV4_TEXT_SIZE];

	fabric_interface(fabric, nic->uplink, name);
	text_from_ipv4(nic->address, address);
	text_from_ipv4(fabric_gateway(fabric, id), gateway);
	fprintf(batch, "address add %s/32 dev %s\n", address, name);
	write_neighbour(batch, fabric, nic->uplink, fabric_gateway(fabric, id));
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
	status = ip_batch_run(batch, error);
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
