/* Tells switches from hosts, and the fabric from the management network. */
#include <stdlib.h>
#include <string.h>

#include "cli/topology/cabling.h"

static int compare_ports(const void *left, const void *right, void *context)
{
	const struct port *ports = context;
	const struct port *a = &ports[*(const uint32_t *)left],
			  *b = &ports[*(const uint32_t *)right];

	return a->rail != b->rail ? (a->rail < b->rail ? -1 : 1) : strverscmp(a->name, b->name);
}

static int compare_devices(const void *left, const void *right, void *context)
{
	const struct device *devices = context;

	return strverscmp(devices[*(const uint32_t *)left].name,
	                  devices[*(const uint32_t *)right].name);
}

static void group_ports(struct cabling *cabling)
{
	uint32_t first = 0;

	for (uint32_t id = 0; id < cabling->n_ports; id++) {
		cabling->units[cabling->ports[id].device].n_ports++;
		cabling->units[cabling->ports[id].device].n_cables +=
			cabling->ports[id].cable != NONE;
	}
	for (struct unit *unit = cabling->units; unit < cabling->units + cabling->census->n_devices;
	     unit++) {
		unit->first_port = first;
		first += unit->n_ports;
		unit->n_ports = 0;
	}
	for (uint32_t id = 0; id < cabling->n_ports; id++) {
		struct unit *unit = &cabling->units[cabling->ports[id].device];

		cabling->port_order[unit->first_port + unit->n_ports++] = id;
	}
	for (const struct unit *unit = cabling->units;
	     unit < cabling->units + cabling->census->n_devices; unit++)
		qsort_r(cabling->port_order + unit->first_port, unit->n_ports, sizeof(uint32_t),
		        compare_ports, cabling->ports);
}

/* A name that only a table of addresses has is likely a mistake, unless there are no cables. */
static void list_present(struct cabling *cabling)
{
	struct census *census = cabling->census;

	for (uint32_t i = 0; i < census->n_members; i++)
		census_list(census, census->members[i].device);
	for (uint32_t id = 0; id < census->n_devices; id++) {
		const struct device *device = &census->devices[id];
		struct unit *unit = &cabling->units[id];
		bool addressed = device->addresses[FAMILY_IPV4] || device->addresses[FAMILY_IPV6];

		if (device->same_as != id)
			continue;
		for (uint32_t i = 0; i < unit->n_ports; i++)
			addressed |= cabling_port_of(cabling, id, i)->addresses[FAMILY_IPV4] ||
			             cabling_port_of(cabling, id, i)->addresses[FAMILY_IPV6];
		unit->present =
			unit->n_cables || device->listed || (addressed && !cabling->n_cables);
		if (unit->present)
			cabling->unit_order[cabling->n_present++] = id;
		else if (addressed)
			census_note(census, NOTE_UNMATCHED,
			            "%s has an address but no cable; left it out", device->name);
	}
	qsort_r(cabling->unit_order, cabling->n_present, sizeof(uint32_t), compare_devices,
	        census->devices);
}

static int weigh(const struct cabling *cabling, uint32_t id, struct name_sense named)
{
	const struct device *device = &cabling->census->devices[id];
	int most = 0, least = 0;

	if (abs(device->weight) == WEIGHT_STATED)
		return device->weight;
	if (cabling->units[id].n_cables > TOPOLOGY_HOST_NICS_MAX)
		return WEIGHT_STATED;
	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		enum port_sense sense = cabling_port_of(cabling, id, i)->sense;

		if (sense == PORT_SWITCH)
			most = WEIGHT_PORT;
		else if (sense == PORT_LIKELY_SWITCH || sense == PORT_GIGABIT)
			most = MAX_OF(most, WEIGHT_HINT);
		else if (sense == PORT_HOST)
			least = -WEIGHT_PLATFORM;
	}
	return device->weight + named.sign * WEIGHT_NAME +
	       (most == WEIGHT_PORT ? most : most + least);
}

/* With no other sign, a device is a host if it has one cable or only switches around it. */
static bool looks_like_switch(const struct cabling *cabling, uint32_t id, const int *weights)
{
	bool only_switches = true;

	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		const struct port *port = cabling_port_of(cabling, id, i),
				  *peer = cabling_peer(cabling, port);

		if (peer && weights[peer->device] < 0)
			return true;
		only_switches &= !peer || weights[peer->device] > 0;
	}
	return cabling->units[id].n_cables > 1 && !only_switches;
}

/* Of hosts that are cabled only to each other, those with the most cables must be forwarding. */
static bool must_forward(const struct cabling *cabling, uint32_t id)
{
	const struct unit *unit = &cabling->units[id];

	for (uint32_t i = 0; i < unit->n_ports; i++) {
		const struct port *peer = cabling_peer(cabling, cabling_port_of(cabling, id, i));

		if (peer && (cabling->units[peer->device].is_switch ||
		             cabling->units[peer->device].n_cables > unit->n_cables))
			return false;
	}
	return unit->n_cables > 0;
}

static void sort_devices(struct cabling *cabling, int *weights)
{
	const struct device *devices = cabling->census->devices;
	const uint32_t *first = cabling->unit_order, *end = first + cabling->n_present;

	for (const uint32_t *id = first; id < end; id++) {
		struct name_sense named = name_of_device(devices[*id].name);
		struct unit *unit = &cabling->units[*id];

		weights[*id] = weigh(cabling, *id, named);
		unit->is_switch = weights[*id] > 0;
		unit->role = devices[*id].role
		                     ?: unit->is_switch && devices[*id].use != USE_FABRIC
		                        ? named.role
		                        : NULL;
		/* A host called mgmt01 may well sit on the fabric. */
		unit->management = devices[*id].use == USE_MANAGEMENT ||
		                   (!devices[*id].use && named.management &&
		                    (weights[*id] >= 0 || strcasestr(devices[*id].name, "oob")));
	}
	for (const uint32_t *id = first; id < end; id++)
		if (weights[*id] == 0)
			cabling->units[*id].is_switch = looks_like_switch(cabling, *id, weights);
	for (const uint32_t *id = first; id < end; id++) {
		struct unit *unit = &cabling->units[*id];
		bool promoted = !unit->is_switch && weights[*id] != -WEIGHT_STATED &&
		                must_forward(cabling, *id);

		unit->is_switch |= promoted;
		if (promoted || weights[*id] == 0)
			census_note(cabling->census, NOTE_ASSUMED,
			            "%s is a %s; a table with the columns device,role can say "
			            "otherwise",
			            devices[*id].name, unit->is_switch ? "switch" : "host");
	}
}

static bool has_plain_ports(const struct cabling *cabling, uint32_t device)
{
	for (uint32_t i = 0; i < cabling->units[device].n_ports; i++)
		if (cabling_port_of(cabling, device, i)->sense == PORT_PLAIN)
			return true;
	return false;
}

/* eth0 manages a switch, unless its other ports are ethN too, and anything on a gigabit port. */
static bool is_management_port(const struct cabling *cabling, const struct port *port)
{
	const struct port *peer = cabling_peer(cabling, port);

	if (port->use || port->sense != PORT_FIRST)
		return port->use ? port->use == USE_MANAGEMENT : port->sense == PORT_MANAGEMENT;
	return (peer && peer->sense == PORT_GIGABIT) ||
	       (cabling->units[port->device].is_switch && !has_plain_ports(cabling, port->device));
}

/* A switch that meets other switches only at their management ports. */
static bool serves_management(const struct cabling *cabling, uint32_t id)
{
	bool serves = false;

	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		const struct port *port = cabling_port_of(cabling, id, i),
				  *peer = cabling_peer(cabling, port);

		if (!peer || !cabling->units[peer->device].is_switch ||
		    cabling->units[peer->device].management || is_management_port(cabling, port))
			continue;
		if (!is_management_port(cabling, peer))
			return false;
		serves = true;
	}
	return serves;
}

static enum use find_use(const struct cabling *cabling, const struct cable *cable)
{
	const struct port *a = &cabling->ports[cable->ports[0]],
			  *b = &cabling->ports[cable->ports[1]];
	char texts[2][PORT_TEXT_SIZE];

	if (cabling->units[a->device].management || cabling->units[b->device].management ||
	    a->use == USE_MANAGEMENT || b->use == USE_MANAGEMENT ||
	    (!cable->use && (is_management_port(cabling, a) || is_management_port(cabling, b))))
		return USE_MANAGEMENT;
	if (cable->use > USE_FABRIC)
		return cable->use;
	if (a->use == USE_IGNORED || b->use == USE_IGNORED ||
	    (!cable->use &&
	     (strcasestr(a->lag ?: "", "peerlink") || strcasestr(b->lag ?: "", "peerlink"))))
		return USE_IGNORED;
	if (a->device != b->device &&
	    (cabling->units[a->device].is_switch || cabling->units[b->device].is_switch))
		return USE_FABRIC;
	census_note(cabling->census, NOTE_SKIPPED, "%s and %s are %s; marked the link \"ignore\"",
	            cabling_port_text(cabling, cable->ports[0], texts[0]),
	            cabling_port_text(cabling, cable->ports[1], texts[1]),
	            a->device == b->device ? "on one device" : "both on hosts");
	return USE_IGNORED;
}

static void mark_uses(struct cabling *cabling)
{
	const uint32_t *first = cabling->unit_order, *end = first + cabling->n_present;
	bool has_fabric = false;

	for (const uint32_t *id = first; id < end; id++) {
		struct unit *unit = &cabling->units[*id];

		if (unit->is_switch && !cabling->census->devices[*id].use && !unit->role)
			unit->management |= serves_management(cabling, *id);
		has_fabric |= unit->is_switch && !unit->management;
	}
	for (uint32_t id = 0; id < cabling->n_cables; id++)
		cabling->cables[id].use = find_use(cabling, &cabling->cables[id]);
	for (uint32_t id = 0; id < cabling->n_ports; id++)
		if (cabling->ports[id].cable != NONE)
			cabling->ports[id].use = cabling->cables[cabling->ports[id].cable].use;
	/* A topology file needs a switch. */
	for (const uint32_t *id = first; id < end && !has_fabric; id++)
		cabling->units[*id].management = false;
}

void cabling_classify(struct cabling *cabling)
{
	struct census *census = cabling->census;

	if (census->failed)
		return;

	int *weights = calloc(census->n_devices + 1, sizeof(*weights));

	cabling->units = calloc(census->n_devices + 1, sizeof(*cabling->units));
	cabling->unit_order = calloc(census->n_devices + 1, sizeof(*cabling->unit_order));
	cabling->port_order = calloc(cabling->n_ports + 1, sizeof(*cabling->port_order));
	if (weights && cabling->units && cabling->unit_order && cabling->port_order) {
		group_ports(cabling);
		list_present(cabling);
		sort_devices(cabling, weights);
		mark_uses(cabling);
	} else {
		census_fail(census, "out of memory");
	}
	free(weights);
}
