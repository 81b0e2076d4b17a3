/* Answers for a job from the running system's heard pairs and steps. Any thread may ask. */
#pragma once

#include "localizer/daemon/step_keeper.h"
#include "localizer/store/live_pairs.h"

struct flow_witness {
	struct live_pairs *pairs;
	struct step_keeper *steps;
};

/* The sources must outlive what it returns. */
struct job_witness flow_witness(struct flow_witness *sources);
