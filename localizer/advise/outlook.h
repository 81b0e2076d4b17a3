/* The fabric and its traffic at one moment, as steering understands them. Times are monotonic. */
#pragma once

#include "localizer/advise/crowding.h"
#include "localizer/advise/pinning.h"
#include "localizer/advise/profile.h"
#include "localizer/locate/coverage.h"

/* What the rest of the localizer knows. */
struct situation {
	uint64_t now_ns;
	const struct fault *faults; /* the open ones */
	size_t n_faults;
	const struct link_coverage *links;
	const struct beat *beats; /* of the running jobs */
	uint32_t n_beats;
};

struct outlook {
	/* These stay from one review to the next. */
	const struct topology *topology;
	const struct policy *policy;
	struct ladder ladder;
	struct routes *routes;
	struct sightings *sightings;
	int64_t unix_offset_ns;
	uint64_t started_ns;

	uint64_t now_ns;
	uint64_t changed_ns; /* when routes last changed, by an action or a link going up or down */
	uint64_t down_digest;  /* of the links that are down */
	uint64_t speed_digest; /* of those that have another speed than the usual */
	bool *dead;            /* by switch: no hook is likely to reach it */
	bool blind;            /* probes or their copies have stopped */

	/* By link. */
	struct profile *profiles; /* zeroed, but for speed and state, where they are stale */
	bool *down;               /* and not drained */
	bool *gone;               /* down or drained */
	bool *closed;             /* gone, or not known to be healthy */
	float *speeds;            /* as a share of the usual one; 0 if gone */
	float *capacity;          /* likewise, less what pauses and unseen traffic take */

	struct timetable timetable;
	struct crowding crowding;
	float *slowdowns; /* by flow */
};

/* The arguments must outlive it. Returns 0 or -ENOMEM; outlook_fini() is due either way. */
int outlook_init(struct outlook *outlook, const struct topology *topology,
                 const struct policy *policy, struct latch latch);
void outlook_fini(struct outlook *outlook);

/*
 * Takes in a new moment, after the caller has copied in the profiles. It fills the pinning, for
 * which pinning_fini() is due. Returns 0, or -ENOMEM and then knows of no flows.
 */
int outlook_update(struct outlook *outlook, const struct situation *situation,
                   const struct journal *journal, struct pinning *pinning);

/* Sets, in a table by link, both directions of a component's cables between switches. */
void outlook_mark(const struct topology *topology, struct component component, bool *marks);
/* Sets `gone` from the links that are down and the drains that the switches should have. */
void outlook_find_gone(const struct outlook *outlook, const struct journal *journal, bool *gone);
/* A link's speed as a share of the usual one. */
float outlook_speed(const struct outlook *outlook, uint32_t link);

/* Of the flows that were seen on a link. */
struct link_use {
	uint32_t flows;
	double load; /* a share of its speed */
};

struct link_use outlook_use(const struct outlook *outlook, uint32_t link);

static inline uint64_t outlook_unix_ns(const struct outlook *outlook, uint64_t monotonic_ns)
{
	return monotonic_ns + outlook->unix_offset_ns;
}
