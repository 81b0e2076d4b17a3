/* What one plane's prober is to do for the jobs, and the sending of that again and again. */
#pragma once

#include "common/model/batch.h"
#include "common/model/focus.h"

/* Whoever fills it in calls briefing_changed(). */
struct briefing {
	struct focus_lane lanes[FOCUS_LANES_MAX];
	struct container_target containers[CONTAINERS_MAX];
	uint32_t links[FOCUS_LINKS_MAX];
	uint32_t n_lanes, n_containers, n_links;

	struct batch_writer to_prober;
	uint32_t next_page, pages_due;
	uint64_t round_ns; /* when the next round begins */
};

static inline void briefing_changed(struct briefing *briefing)
{
	briefing->round_ns = 0;
}

/* Sends a few batches at most, so that they never crowd out a watch list. */
void briefing_tick(struct briefing *briefing, uint64_t now_ns);
