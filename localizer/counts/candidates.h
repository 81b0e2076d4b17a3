/*
 * The places that a trace can tell apart. A place is a segment, or a switch with all that it
 * sends; the switches are numbered after the segments. Places that exactly the same paths cross
 * form one candidate.
 */
#pragma once

#include "localizer/counts/trace.h"

#define PATH_PLACES_MAX (2 * TRACE_DEVICES_MAX)

/* Indexed by its first place. The others of a candidate only point to it, and onward. */
struct candidate {
	uint32_t first_place, next_place; /* NONE after the last */
	double weight;                    /* its prior chance of a fault, in links */
	double sent, lost;                /* on its paths */
	uint32_t first_crossing, n_crossings;
};

/* Of a path that lost packets. */
struct crossing {
	uint32_t path, times;
};

struct candidates {
	const struct trace *trace;
	struct candidate *list;
	uint32_t count;
	struct crossing *crossings;
};

/* Returns 0 or -ENOMEM; candidates_fini() is due either way. */
int candidates_init(struct candidates *candidates, const struct trace *trace);
void candidates_fini(struct candidates *candidates);

/* Lists the candidates on a path, each as often as it is crossed. Returns how many. */
uint32_t candidates_on_path(const struct candidates *candidates, uint32_t path,
                            uint32_t ids[PATH_PLACES_MAX]);
