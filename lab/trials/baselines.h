/* Two published ways to blame a link, fed the same lost probes as Faultline. */
#pragma once

#include "common/model/records.h"
#include "localizer/locate/suspects.h"

#define BASELINE_LOSSES_MAX 20000

enum baseline {
	BASELINE_LAST_COPY, /* the hop after the last copy */
	BASELINE_VOTING,    /* 007: a lost probe gives 1/h of a vote to each of its h links */
	BASELINES,
};

struct baseline_input {
	struct path_record *losses; /* the first BASELINE_LOSSES_MAX */
	uint32_t count;
};

/* Lists the links that a baseline accuses, the most blamed first. Returns 0 or -ENOMEM. */
int baseline_accuse(enum baseline baseline, const struct topology *topology,
                    const struct baseline_input *input, struct suspects *links);
