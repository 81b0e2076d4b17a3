/* Notices when Faultline itself cannot see, and says so in one telemetry fault for each plane. */
#pragma once

#include "common/model/plane.h"
#include "common/model/routes.h"
#include "localizer/locate/outage.h"

/* A service or a stream is missed after this long. */
#define SILENCE_NS (3 * NS_PER_S)

struct sight {
	const struct plane *plane;
	bool *switches; /* those of this plane */
	bool *unseen;   /* by switch: its silence has been reported */
	struct prober_report prober;
	struct collector_report collector;
	uint64_t prober_ns, collector_ns; /* when each last reported; 0 if never */
	uint64_t awake_ns;                /* since when we have been listening without a break */
	uint64_t ready_ns;                /* when the prober's port was last ready */
	uint64_t failing_ns;              /* when the services last delivered nothing */
	uint64_t blind_ns;                /* when anything was last amiss */
	uint64_t published_ns;            /* when the fault was last brought up to date */
	bool unfit;                       /* it sees too little to hold a share */
	struct open_fault *fault;
};

/* Returns 0 or -ENOMEM; sight_fini() is due either way. */
int sight_init(struct sight *sight, const struct topology *topology, const struct plane *plane,
               uint64_t now_ns);
void sight_fini(struct sight *sight);

static inline bool sight_is_recent(uint64_t then_ns, uint64_t now_ns)
{
	return then_ns && elapsed_ns(now_ns, then_ns) < SILENCE_NS;
}

/* `investigating` holds back news of silent streams, which a fault being confirmed may explain. */
void sight_tick(struct sight *sight, const struct outage *outage, struct routes *routes,
                bool investigating, uint64_t now_ns);
