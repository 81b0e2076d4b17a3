/* Locates faults from path-loss counts alone; docs/localize.md has the model. */
#pragma once

#include "localizer/counts/search.h"
#include "localizer/locate/fault.h"

struct finding {
	struct fault fault; /* open, with no times */
	double sent, lost;  /* on the paths through its first suspect */
};

struct findings {
	struct finding list[CAUSES_MAX]; /* the surest first */
	uint32_t count;
	bool full; /* the search stopped at CAUSES_MAX, so there may be more */
	struct background background;
	uint32_t links_covered; /* directed links that some path may have crossed */
};

/* Merges the trace's equal paths first. NULL when out of memory; the caller frees the result. */
struct findings *findings_from_trace(struct trace *trace);
