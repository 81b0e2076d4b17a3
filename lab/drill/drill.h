/* Runs each mishap once in every epoch, and reports what they cost. See docs/drill.md. */
#pragma once

#include <jansson.h>

#include "lab/drill/trial.h"

#define DRILL_EPOCHS_MAX 100

/* The simulator or a lab. */
struct venue {
	const char *name;
	bool simulated;
	/* Fills a zeroed trial. Returns 0, or -errno with a message. */
	int (*run)(void *context, const struct trial_plan *plan, struct trial *trial,
	           struct error *error);
	void *context;
};

struct drill {
	struct trial_plan plan; /* but for its mishap; each trial's seed derives from this one */
	uint32_t mishaps;       /* a bit for each */
	uint32_t epochs;
	double least_goodput;                  /* for a pass */
	void (*progress)(const json_t *trial); /* or NULL */
};

/* The report, as a new reference; or NULL with a message in *error. */
json_t *drill_run(const struct drill *drill, const struct venue *venue, struct error *error);
