/* A cable as inventories record it: of any kind, and perhaps with several ports at an end. */
#pragma once

#include "cli/topology/census.h"

#define CORD_PORTS_MAX 16

struct cord_port {
	const char *device, *name;
	const char *type; /* NetBox's, such as dcim.interface, or "" */
};

struct cord {
	struct cord_port ports[2][CORD_PORTS_MAX];
	unsigned n_ports[2];
	const char *status;
	enum use use;
};

/* Claims its links, or counts it as skipped. Returns whether it was a network cable. */
bool cord_add(struct census *census, const struct cord *cord);

/* Joins the cables that meet in patch panels. Call it once the devices' names are settled. */
void panels_trace(struct census *census);
