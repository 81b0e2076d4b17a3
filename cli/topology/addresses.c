/* Gives out the addresses and port indexes, and holds the cabling to a topology file's limits. */
#include <string.h>

#include "cli/topology/cabling.h"

struct registry {
	struct cabling *cabling;
	struct intmap taken; /* by address, and by switch and index */
};

static enum family commoner_family(const struct cabling *cabling)
{
	uint32_t counts[FAMILIES] = {0};

	for (unsigned family = 0; family < FAMILIES; family++) {
		for (uint32_t id = 0; id < cabling->census->n_devices; id++)
			counts[family] += cabling->census->devices[id].addresses[family] != NULL;
		for (const struct port *port = cabling->ports;
		     port && port < cabling->ports + cabling->n_ports; port++)
			counts[family] +=
				port->addresses[family] && !cabling->units[port->device].is_switch;
	}
	return counts[FAMILY_IPV6] > counts[FAMILY_IPV4] ? FAMILY_IPV6 : FAMILY_IPV4;
}

/* Returns the address, or NULL if it is another's. */
static const char *take_address(struct registry *registry, uint32_t device, const char *address)
{
	struct census *census = registry->cabling->census;
	uint32_t owner = address ? census_get(&registry->taken, census_key(NONE, address)) : NONE;

	if (owner != NONE) {
		census_note(census, NOTE_CONFLICT,
		            "%s is given to %s and again to %s; kept the first", address,
		            census->devices[owner].name, census->devices[device].name);
		return NULL;
	}
	if (address)
		census_put(census, &registry->taken, census_key(NONE, address), device);
	return address;
}

static void address_switch(struct registry *registry, uint32_t id)
{
	struct cabling *cabling = registry->cabling;
	const struct device *device = &cabling->census->devices[id];
	struct unit *unit = &cabling->units[id];

	unit->address = take_address(registry, id,
	                             device->addresses[cabling->family]
	                                     ?: device->addresses[!cabling->family]);
	if (unit->n_ports > TOPOLOGY_SWITCH_PORTS_MAX)
		census_fail(cabling->census, "%s has %u ports; the limit is %d", device->name,
		            unit->n_ports, TOPOLOGY_SWITCH_PORTS_MAX);
	for (uint32_t i = 0; i < unit->n_ports; i++) {
		struct port *port = cabling_port_of(cabling, id, i);

		if (port->index == NONE || census_put(cabling->census, &registry->taken,
		                                      topology_index_key(id, port->index), i) == i)
			continue;
		census_note(cabling->census, NOTE_CONFLICT,
		            "%s has the index %u twice; took it from %s", device->name, port->index,
		            port->name);
		port->index = NONE;
	}
}

/* A NIC is probed at its own address, so a bond's goes to its first member alone. */
static bool hand_to_member(struct cabling *cabling, uint32_t id, struct port *bond)
{
	struct port *first = NULL;

	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		struct port *member = cabling_port_of(cabling, id, i);

		if (member->cable == NONE || !member->lag ||
		    strcasecmp(member->lag, bond->name) != 0)
			continue;
		if (!first) {
			first = member;
			memcpy(member->addresses, bond->addresses, sizeof(bond->addresses));
		} else if (member->use == USE_FABRIC) {
			member->use = cabling->cables[member->cable].use = USE_IGNORED;
			census_note(cabling->census, NOTE_ASSUMED,
			            "%s:%s stands for all of %s, whose address it takes; marked %s "
			            "\"ignore\"",
			            cabling->census->devices[id].name, first->name, bond->name,
			            member->name);
		}
	}
	return first;
}

static void place_loose_address(struct cabling *cabling, uint32_t id, struct port *port)
{
	char text[PORT_TEXT_SIZE];

	if (hand_to_member(cabling, id, port))
		return;
	/* With cables known for the host, a NIC without one would shift its rails. */
	port->described = !cabling->units[id].n_cables || port->rail != NONE;
	if (cabling->n_cables && port->use != USE_MANAGEMENT && port->sense != PORT_MANAGEMENT)
		census_note(cabling->census, NOTE_UNMATCHED, "%s has an address but no cable%s",
		            cabling_port_text(cabling, port - cabling->ports, text),
		            port->described ? "" : "; left it out");
}

/* An address with no port is that of a host's only NIC. */
static void place_host_address(struct cabling *cabling, uint32_t id)
{
	const struct device *device = &cabling->census->devices[id];
	struct port *only = NULL;
	uint32_t n_nics = 0;

	if (!device->addresses[FAMILY_IPV4] && !device->addresses[FAMILY_IPV6])
		return;
	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		struct port *port = cabling_port_of(cabling, id, i);

		if (port->cable != NONE && port->use == USE_FABRIC && n_nics++ == 0)
			only = port;
	}
	if (n_nics != 1)
		census_note(cabling->census, NOTE_UNMATCHED,
		            "%s has %u cabled NICs, and an address that names none", device->name,
		            n_nics);
	for (unsigned family = 0; family < FAMILIES && n_nics == 1; family++)
		only->addresses[family] = only->addresses[family] ?: device->addresses[family];
}

static void address_host(struct registry *registry, uint32_t id)
{
	struct cabling *cabling = registry->cabling;
	const struct unit *unit = &cabling->units[id];
	uint32_t n_nics = 0;

	for (uint32_t i = 0; i < unit->n_ports && unit->n_ports <= TOPOLOGY_SWITCH_PORTS_MAX; i++) {
		struct port *port = cabling_port_of(cabling, id, i);

		if (!port_is_nic(port) &&
		    (port->addresses[FAMILY_IPV4] || port->addresses[FAMILY_IPV6]))
			place_loose_address(cabling, id, port);
	}
	place_host_address(cabling, id);
	for (uint32_t i = 0; i < unit->n_ports; i++) {
		struct port *port = cabling_port_of(cabling, id, i);
		const char *address =
			port->addresses[cabling->family] ?: port->addresses[!cabling->family];

		n_nics += port_is_nic(port);
		if (port_is_nic(port) && port->use <= USE_FABRIC)
			address = take_address(registry, id, address);
		port->addresses[cabling->family] = address;
	}
	if (n_nics > TOPOLOGY_HOST_NICS_MAX)
		census_fail(cabling->census, "the host %s has %u NICs; the limit is %d",
		            cabling->census->devices[id].name, n_nics, TOPOLOGY_HOST_NICS_MAX);
}

void cabling_address(struct cabling *cabling)
{
	struct registry registry = {.cabling = cabling};
	uint32_t n_switches = 0;

	if (cabling->census->failed)
		return;
	if (cabling->family == FAMILIES)
		cabling->family = commoner_family(cabling);
	for (uint32_t i = 0; i < cabling->n_present; i++) {
		uint32_t id = cabling->unit_order[i];

		n_switches += cabling->units[id].is_switch;
		if (cabling->units[id].is_switch)
			address_switch(&registry, id);
		else
			address_host(&registry, id);
	}
	intmap_fini(&registry.taken);
	if (n_switches > TOPOLOGY_SWITCHES_MAX ||
	    cabling->n_present - n_switches > TOPOLOGY_HOSTS_MAX ||
	    cabling->n_cables > TOPOLOGY_CABLES_MAX)
		census_fail(cabling->census,
		            "there are %u switches, %u hosts and %u cables; the limits are %d, %d "
		            "and %d",
		            n_switches, cabling->n_present - n_switches, cabling->n_cables,
		            TOPOLOGY_SWITCHES_MAX, TOPOLOGY_HOSTS_MAX, TOPOLOGY_CABLES_MAX);
}
