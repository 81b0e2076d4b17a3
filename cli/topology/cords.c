#include "cli/topology/cords.h"

#include <string.h>

#include "cli/topology/names.h"

/* Returns false for a port that carries no Ethernet. */
static bool find_kind(const struct cord_port *port, enum end_kind *kind)
{
	static const char *const others[] = {"console", "power", "circuit"};
	enum port_sense sense = port_sense(port->name);
	bool typed = strcasestr(port->type, "interface");

	*kind = END_NAMED;
	if (strcasestr(port->type, "front") || (!typed && sense == PORT_FRONT))
		*kind = END_FRONT;
	if (strcasestr(port->type, "rear") || (!typed && sense == PORT_REAR))
		*kind = END_REAR;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strcasestr(port->type, others[i]))
			return false;
	return typed || sense != PORT_NO_NETWORK;
}

/* The lanes of a breakout cable that is recorded on one port are numbered from 1. */
static struct end lane_of(struct census *census, const struct cord_port *port, unsigned lane)
{
	char name[2 * NAME_SIZE];

	snprintf(name, sizeof(name), "%.200s/%u", port->name, lane + 1);

	struct end end = census_end(census, port->device, name);

	end.kind = END_VAGUE;
	census_detail(census, end, DETAIL_PARENT, port->name, 0);
	return end;
}

static const char *reason_to_skip(const struct cord *cord, enum end_kind kinds[2])
{
	char status[NAME_SIZE];

	if (name_among(name_squash(cord->status, status), "planned false"))
		return "planned cables";
	if (!cord->n_ports[0] || !cord->n_ports[1])
		return "cables with a loose end";
	if (!find_kind(cord->ports[0], &kinds[0]) || !find_kind(cord->ports[1], &kinds[1]))
		return "console, power and circuit cables";
	return NULL;
}

bool cord_add(struct census *census, const struct cord *cord)
{
	enum end_kind kinds[2];
	const char *reason = reason_to_skip(cord, kinds);

	if (reason) {
		census_skip(census, reason);
		return false;
	}

	/* Several ports of a panel are the fibres of one link. */
	bool panel = kinds[0] != END_NAMED || kinds[1] != END_NAMED;
	unsigned n_links = panel ? 1 : MAX_OF(cord->n_ports[0], cord->n_ports[1]);

	for (unsigned link = 0; link < n_links; link++) {
		struct claim claim = {.use = cord->use};

		for (unsigned side = 0; side < 2; side++) {
			unsigned count = cord->n_ports[side];
			const struct cord_port *port = &cord->ports[side][link * count / n_links];

			if (count < n_links) {
				claim.ends[side] = lane_of(census, port, link);
				continue;
			}
			claim.ends[side] = census_end(census, port->device, port->name);
			claim.ends[side].kind = kinds[side];
		}
		census_claim(census, claim);
	}
	return true;
}
