/* One device's LLDP neighbours, in the forms of lldpd, SONiC and Arista. */
#pragma once

#include "cli/topology/formats.h"

/* Texts are "" where the neighbour did not say. */
struct neighbour {
	const char *local_port;
	const char *name, *chassis, *port, *description;
	bool forwards; /* it is a bridge or a router */
	bool station;
};

/* Notes that the file's device has told all its neighbours, and that it is a switch if known. */
uint32_t lldp_reporter(struct reading *reading, bool is_switch);
void lldp_add(struct reading *reading, const struct neighbour *neighbour);

/* Takes the device's name from a line such as "leaf1#show lldp neighbors", if it is one. */
bool lldp_take_prompt(struct reading *reading, const char *line);

/* These return false, having read nothing, if the input is not LLDP. */
bool lldp_json_read(struct reading *reading, json_t *root);
bool lldp_text_read(struct reading *reading, char *text);
