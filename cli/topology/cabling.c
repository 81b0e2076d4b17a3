#include "cli/topology/cabling.h"

#include <stdlib.h>
#include <string.h>

#include "cli/topology/cords.h"
#include "common/base/text.h"

#define SEVERAL (NONE - 1)

void cabling_fini(struct cabling *cabling)
{
	free(cabling->ports);
	free(cabling->cables);
	free(cabling->units);
	free(cabling->unit_order);
	free(cabling->port_order);
	intmap_fini(&cabling->by_name);
	intmap_fini(&cabling->by_alias);
}

const char *cabling_port_text(const struct cabling *cabling, uint32_t id, char text[PORT_TEXT_SIZE])
{
	const struct port *port = &cabling->ports[id];

	snprintf(text, PORT_TEXT_SIZE, "%s:%s", cabling->census->devices[port->device].name,
	         port->name);
	return text;
}

/* The device that is named by the part of this one's name before its domain, or NONE. */
static uint32_t find_short_name(const struct census *census, const struct device *device)
{
	char name[NAME_SIZE];

	if (!strchr(device->name, '.') || device->nameless || name_of_address(device->name, name))
		return NONE;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device->name, "."), device->name);
	return census_find(census, name);
}

static void join_domain_names(struct census *census)
{
	struct intmap longer = {0}; /* by a short name's device */

	for (uint32_t id = 0; id < census->n_devices; id++) {
		uint32_t brief = find_short_name(census, &census->devices[id]);

		if (brief != NONE && census_put(census, &longer, brief, id) != id)
			intmap_entry(&longer, brief)->value = SEVERAL;
	}
	for (uint32_t id = 0; id < census->n_devices; id++) {
		uint32_t other = census_get(&longer, id);

		if (other == SEVERAL)
			census_note(census, NOTE_CONFLICT,
			            "%s is the short form of several names; kept them all apart",
			            census->devices[id].name);
		else if (other != NONE)
			census_join(census, id, other);
	}
	intmap_fini(&longer);
}

static void settle_devices(struct census *census)
{
	char chassis[NAME_SIZE];

	join_domain_names(census);
	for (uint32_t id = 0; id < census->n_devices; id++) {
		uint32_t named =
			census->devices[id].nameless
				? census_get(&census->by_chassis,
		                             census_key(0, name_squash(census->devices[id].name,
		                                                       chassis)))
				: NONE;

		if (named < census->n_devices)
			census_join(census, named, id);
	}
	for (uint32_t i = 0; i < 2 * census->n_claims; i++) {
		struct end *end = &census->claims[i / 2].ends[i % 2];

		end->device = census_resolve(census, end->device);
	}
	for (uint32_t i = 0; i < census->n_details; i++)
		census->details[i].end.device =
			census_resolve(census, census->details[i].end.device);
	for (uint32_t i = 0; i < census->n_members; i++)
		if (census->members[i].device != NONE)
			census->members[i].device =
				census_resolve(census, census->members[i].device);
}

static uint64_t key_of(uint32_t device, const char *port)
{
	char key[PORT_KEY_SIZE];

	return census_key(device, port_key(port, key));
}

static uint32_t add_port(struct cabling *cabling, struct end end, uint64_t key)
{
	if (!census_grow(cabling->census, &cabling->ports, cabling->n_ports,
	                 sizeof(*cabling->ports)))
		return NONE;
	cabling->ports[cabling->n_ports] = (struct port){.name = end.port,
	                                                 .device = end.device,
	                                                 .cable = NONE,
	                                                 .index = NONE,
	                                                 .rail = NONE,
	                                                 .sense = port_sense(end.port),
	                                                 .vague = true};
	return census_put(cabling->census, &cabling->by_name, key, cabling->n_ports++);
}

/* On some SONiC switches one port's alias is another's name. LLDP means the alias. */
static uint32_t find_port(struct cabling *cabling, struct end end, bool by_alias)
{
	uint64_t key = key_of(end.device, end.port);
	uint32_t id = census_get(&cabling->by_name, key);

	if (by_alias && (id == NONE || end.kind == END_ADVERTISED) &&
	    census_get(&cabling->by_alias, key) != NONE)
		id = census_get(&cabling->by_alias, key);
	if (id == NONE)
		id = add_port(cabling, end, key);
	if (id == NONE)
		return NONE;

	struct port *port = &cabling->ports[id];

	port->vague &= end.kind == END_VAGUE;
	if (port->inner_name && key != key_of(end.device, port->name)) {
		port->name = port->inner_name;
		port->inner_name = NULL;
	}
	return id;
}

static void take_aliases(struct cabling *cabling, enum detail_kind kind)
{
	struct census *census = cabling->census;

	for (const struct detail *detail = census->details;
	     census->n_details && detail < census->details + census->n_details; detail++) {
		uint32_t id = detail->kind == kind ? find_port(cabling, detail->end, false) : NONE;

		if (id == NONE)
			continue;

		uint64_t key = key_of(detail->end.device, detail->text);

		if (kind == DETAIL_ALIAS && census_put(census, &cabling->by_alias, key, id) == id)
			cabling->ports[id].alias = detail->text;
		if (kind != DETAIL_ALIAS && census_put(census, &cabling->by_name, key, id) == id)
			cabling->ports[id].inner_name = detail->text;
	}
}

static void take_detail(struct cabling *cabling, const struct detail *detail, uint32_t id)
{
	struct port *port = &cabling->ports[id];
	char text[PORT_TEXT_SIZE];

	switch (detail->kind) {
	case DETAIL_EXISTS:
		port->described = true;
		break;
	case DETAIL_ADDRESS:
		if (!port->addresses[detail->number])
			port->addresses[detail->number] = detail->text;
		else if (strcmp(port->addresses[detail->number], detail->text) != 0)
			census_note(cabling->census, NOTE_CONFLICT,
			            "%s has the addresses %s and %s; kept the first",
			            cabling_port_text(cabling, id, text),
			            port->addresses[detail->number], detail->text);
		break;
	case DETAIL_LAG:
		port->lag = port->lag ?: detail->text;
		break;
	case DETAIL_PARENT:
		port->parent = port->parent ?: detail->text;
		break;
	case DETAIL_INDEX:
		port->index = port->index == NONE ? detail->number : port->index;
		break;
	case DETAIL_RAIL:
		port->rail = port->rail == NONE ? detail->number : port->rail;
		break;
	case DETAIL_USE:
		port->use = port->use ?: (enum use)detail->number;
		break;
	default:
		break;
	}
}

void cabling_name(struct cabling *cabling)
{
	struct census *census = cabling->census;

	if (census->failed)
		return;
	settle_devices(census);
	panels_trace(census);
	take_aliases(cabling, DETAIL_INNER_NAME);
	take_aliases(cabling, DETAIL_ALIAS);
	/* A port keeps the spelling of a cable's end, best of all that of its own device. */
	for (uint32_t i = 0; i < 2 * census->n_claims && census->n_details; i++)
		if (census->claims[i / 2].ends[i % 2].kind == END_NAMED)
			find_port(cabling, census->claims[i / 2].ends[i % 2], true);
	for (uint32_t i = 0; i < census->n_details; i++) {
		const struct detail *detail = &census->details[i];
		bool is_alias = detail->kind == DETAIL_ALIAS || detail->kind == DETAIL_INNER_NAME;
		uint32_t id = is_alias ? NONE : find_port(cabling, detail->end, true);

		if (id != NONE)
			take_detail(cabling, detail, id);
	}
}

bool cabling_may_be(const struct cabling *cabling, uint32_t vague, uint32_t id)
{
	const struct port *port = &cabling->ports[vague];

	return (port->vague && port->device == cabling->ports[id].device) ||
	       cabling->census->devices[port->device].nameless;
}

/* The cable that a claim repeats, and in *side the end of it that is the claim's first. */
static struct cable *find_repeat(const struct cabling *cabling, const uint32_t ports[2],
                                 unsigned *side)
{
	for (unsigned end = 0; end < 2; end++) {
		uint32_t id = cabling->ports[ports[end]].cable;
		struct cable *cable = id == NONE ? NULL : &cabling->cables[id];
		uint32_t far = cable ? cable_far_port(cable, ports[end]) : NONE;

		if (cable && (far == ports[!end] || cabling_may_be(cabling, ports[!end], far))) {
			*side = (cable->ports[1] == ports[end]) ^ end;
			return cable;
		}
	}
	return NULL;
}

static void note_conflict(const struct cabling *cabling, const struct claim *claim, uint32_t port,
                          uint32_t claimed)
{
	const struct cable *kept = &cabling->cables[cabling->ports[port].cable];
	char texts[3][PORT_TEXT_SIZE], places[2][256];

	census_note(cabling->census, NOTE_CONFLICT,
	            "%s leads to %s (%s) and to %s (%s); kept the first",
	            cabling_port_text(cabling, port, texts[0]),
	            cabling_port_text(cabling, cable_far_port(kept, port), texts[1]),
	            census_place(cabling->census, kept->origin, places[0]),
	            cabling_port_text(cabling, claimed, texts[2]),
	            census_place(cabling->census, claim->origin, places[1]));
}

/* The members of a bond may all advertise its one MAC address. */
static uint32_t tell_apart(struct cabling *cabling, struct end end)
{
	uint32_t id = NONE;

	for (unsigned number = 2; number <= TOPOLOGY_HOST_NICS_MAX; number++) {
		char name[NAME_SIZE];

		snprintf(name, sizeof(name), "%.100s#%u", end.port, number);
		id = find_port(cabling,
		               (struct end){census_name(cabling->census, name, "port"), end.device,
		                            END_VAGUE},
		               false);
		if (id == NONE || cabling->ports[id].cable == NONE)
			break;
	}
	return id;
}

static void connect_claim(struct cabling *cabling, const struct claim *claim)
{
	uint32_t ports[2];
	unsigned side = 0;

	for (unsigned end = 0; end < 2; end++)
		ports[end] = find_port(cabling, claim->ends[end], true);
	if (cabling->census->failed)
		return;

	struct cable *cable = find_repeat(cabling, ports, &side);

	if (cable) {
		cable->seen[side] |= claim->observed;
		cable->use = cable->use ?: claim->use;
		return;
	}
	if (cabling->ports[ports[1]].cable != NONE && name_is_mac(claim->ends[1].port))
		ports[1] = tell_apart(cabling, claim->ends[1]);
	if (!census_grow(cabling->census, &cabling->cables, cabling->n_cables, sizeof(*cable)))
		return;
	for (unsigned end = 0; end < 2; end++) {
		if (cabling->ports[ports[end]].cable != NONE) {
			note_conflict(cabling, claim, ports[end], ports[!end]);
			return;
		}
	}
	cabling->ports[ports[0]].cable = cabling->ports[ports[1]].cable = cabling->n_cables;
	cabling->cables[cabling->n_cables++] =
		(struct cable){{ports[0], ports[1]}, claim->origin, claim->use, {claim->observed}};
}

/* Probes follow the wires, so what LLDP saw goes before the plan. Vague claims come last. */
static unsigned precedence(const struct census *census, const struct claim *claim)
{
	if (claim->ends[0].kind == END_VAGUE || claim->ends[1].kind == END_VAGUE ||
	    census->devices[claim->ends[1].device].nameless)
		return 2;
	return !claim->observed;
}

void cabling_connect(struct cabling *cabling, uint32_t first_file, uint32_t end_file)
{
	const struct census *census = cabling->census;

	cabling->n_cables = 0;
	for (uint32_t id = 0; id < cabling->n_ports; id++)
		cabling->ports[id].cable = NONE;
	for (unsigned pass = 0; pass < 3; pass++) {
		for (uint32_t i = 0; i < census->n_claims && !census->failed; i++) {
			const struct claim *claim = &census->claims[i];

			if (claim->origin.file >= first_file && claim->origin.file < end_file &&
			    precedence(census, claim) == pass)
				connect_claim(cabling, claim);
		}
	}
}

/* A missing neighbour may be the very fault, so the cable stays. */
static void note_one_sided(const struct cabling *cabling)
{
	struct census *census = cabling->census;
	char near[PORT_TEXT_SIZE], far[PORT_TEXT_SIZE];
	uint32_t n_unconfirmed = 0;

	for (uint32_t id = 0; id < cabling->n_cables; id++) {
		const struct cable *cable = &cabling->cables[id];

		for (unsigned side = 0; side < 2; side++) {
			if (cable->seen[side])
				continue;
			if (!census->devices[cabling->ports[cable->ports[side]].device].reported) {
				n_unconfirmed += cable->seen[!side];
				continue;
			}
			census_note(census, NOTE_ONE_SIDED, "%s does not see %s, %s; kept the link",
			            cabling_port_text(cabling, cable->ports[side], near),
			            cabling_port_text(cabling, cable->ports[!side], far),
			            cable->seen[!side] ? "which sees it" : "as it is planned to");
			break;
		}
	}
	if (n_unconfirmed)
		census_note(census, NOTE_ASSUMED,
		            "links seen from one end only, with no LLDP from the other, exist: %u",
		            n_unconfirmed);
}

void cabling_build(struct cabling *cabling)
{
	cabling_name(cabling);
	cabling_connect(cabling, 0, NONE);
	note_one_sided(cabling);
	cabling_classify(cabling);
	cabling_address(cabling);
}
