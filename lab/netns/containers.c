#include "lab/netns/containers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lab/netns/devices.h"
#include "lab/netns/namespace.h"

#define FIRST_ADDRESS (LAB_CONTAINERS_PREFIX + 1)
#define HOST_MAC "02:00:00:01:00:01"
#define CONTAINER_MAC "02:00:00:01:00:02"

struct lab_container lab_container_at(const struct fabric *fabric, uint32_t index)
{
	const struct topology *topology = fabric->topology;
	uint32_t ordinal = index / fabric->options.containers;
	uint32_t id = topology->n_switches + ordinal, number = index % fabric->options.containers;
	const struct node *host =
		&topology->nodes[id + (id >= fabric->probe_server ? fabric->n_servers : 0)];

	return (struct lab_container){.address = FIRST_ADDRESS + ordinal * LAB_HOST_CONTAINERS_MAX +
	                                         number,
	                              .nic = host->first_nic + number % host->n_nics,
	                              .number = number,
	                              .namespace = fabric->namespaces[topology->n_nodes + index]};
}

static const struct node *host_of(const struct fabric *fabric, struct lab_container container)
{
	return &fabric->topology->nodes[fabric->topology->nics[container.nic].host];
}

uint32_t lab_container_find(const struct fabric *fabric, const char *name)
{
	char own[PORT_TEXT_SIZE];

	for (uint32_t index = 0; index < fabric_containers(fabric); index++) {
		struct lab_container container = lab_container_at(fabric, index);

		snprintf(own, sizeof(own), "%s/c%u", host_of(fabric, container)->name,
		         container.number);
		if (strcmp(own, name) == 0)
			return index;
	}
	return NONE;
}

static int attach_to_host(const struct fabric *fabric, struct lab_container container,
                          struct error *error)
{
	uint32_t host = fabric->topology->nics[container.nic].host;
	unsigned version = fabric_version(fabric);
	const char *forwarding = version == 6 ? "ipv6/conf/all/forwarding" : "ipv4/ip_forward";
	char address[ADDRESS_TEXT_SIZE];
	FILE *batch = namespace_enter(fabric->namespaces[host], error) ||
	                              namespace_set(forwarding, 1, error)
	                      ? NULL
	                      : ip_batch_new(error);

	if (!batch)
		return -EIO;
	fabric_address_text(container.address, version, address);
	fprintf(batch,
	        "link add name to-c%u address " HOST_MAC
	        " up type veth peer name eth0 address " CONTAINER_MAC " netns /proc/%d/fd/%d\n",
	        container.number, getpid(), container.namespace);
	fprintf(batch, "neigh add %s lladdr " CONTAINER_MAC " dev to-c%u nud permanent\n", address,
	        container.number);
	fprintf(batch, "route add %s dev to-c%u\n", address, container.number);
	if (!fabric->options.one_default_route)
		fprintf(batch, "rule add from %s table %u\n", address,
		        DEVICES_FIRST_NIC_TABLE + container.nic -
		                host_of(fabric, container)->first_nic);
	return ip_batch_run(batch, version, error);
}

int lab_container_connect(const struct fabric *fabric, uint32_t index, bool connected,
                          struct error *error)
{
	struct lab_container container = lab_container_at(fabric, index);
	char address[ADDRESS_TEXT_SIZE], gateway[ADDRESS_TEXT_SIZE];
	unsigned version = fabric_version(fabric);
	int was_up =
		namespace_enter(container.namespace, error) ? -EIO : namespace_is_up("eth0", error);

	if (was_up < 0 || was_up == connected)
		return MIN_OF(was_up, 0);

	FILE *batch = ip_batch_new(error);

	if (!batch)
		return -EIO;
	fabric_next_hop(fabric->topology->nics[container.nic].address, version, gateway);
	if (connected)
		fprintf(batch,
		        "link set dev lo up\nlink set dev eth0 up\naddress replace %s dev eth0%s\n"
		        "neigh replace %s lladdr " HOST_MAC " dev eth0 nud permanent\n"
		        "route replace default via %s dev eth0 onlink\n",
		        fabric_address_text(container.address, version, address),
		        version == 6 ? " nodad" : "", gateway, gateway);
	else
		fprintf(batch, "link set dev eth0 down\n");
	return ip_batch_run(batch, version, error) ? -EIO : 1;
}

int lab_containers_create(struct fabric *fabric, struct error *error)
{
	for (uint32_t index = 0; index < fabric_containers(fabric); index++) {
		int *namespace = &fabric->namespaces[fabric->topology->n_nodes + index];

		*namespace = namespace_new(error);
		if (*namespace < 0 ||
		    attach_to_host(fabric, lab_container_at(fabric, index), error) ||
		    lab_container_connect(fabric, index, true, error) < 0)
			return -EIO;
	}
	return 0;
}
