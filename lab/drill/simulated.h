/* The simulator as the venue of a drill. */
#pragma once

#include "lab/drill/drill.h"
#include "lab/drill/rig.h"

struct simulation_venue {
	const struct scenario *scenario; /* with jobs */
	struct rig_settings settings;    /* but for the seed and the callbacks */
	double probe_rate; /* out: probes a second on the latest trial's link, before its mishap */
};

/* For struct venue, with one of those as its context. */
int simulated_trial(void *context, const struct trial_plan *plan, struct trial *trial,
                    struct error *error);
