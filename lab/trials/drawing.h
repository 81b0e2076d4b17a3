/* What the cases of the catalogue are written with. */
#pragma once

#include "lab/trials/draw.h"

struct drawing {
	const struct scenario *scenario;
	struct random *random;
	json_t *fault;
};

void drawing_set(const struct drawing *drawing, const char *key, double value);
void drawing_set_text(const struct drawing *drawing, const char *key, const char *text);
/* Evenly on a logarithmic scale, to four decimal places. */
double drawing_between(const struct drawing *drawing, double low, double high);
/* Sets the key to a port between switches, and returns the link that leaves it. */
uint32_t drawing_at_link(const struct drawing *drawing, const char *key);
/* A NIC of a host that answers through each of its NICs, or NONE. */
uint32_t drawing_answering_nic(const struct drawing *drawing);

/* A cable that routing goes around. */
bool drawing_down(const struct drawing *drawing);

struct fault_case {
	const char *name;
	bool (*draw)(
		const struct drawing *drawing); /* false if its draw does not suit the fabric */
	unsigned weight;
	bool alone;      /* it hides everything else */
	bool needs_past; /* what has never answered is unknown, so it cannot be older than the
	                    process */
};

/* Adds a fault of the case to the trial, unless many draws in a row do not suit. */
void drawing_add(struct trial *trial, const struct fault_case *sort, struct random *random);
