/*
 * Pause chains. A switch pauses its senders because it is paused itself, so a chain is followed
 * downstream, to a NIC or a switch that nothing holds up, or round a cycle.
 */
#pragma once

#include "localizer/locate/signs.h"
#include "localizer/locate/suspects.h"

/* Further storms wait for one of these to end. */
#define STORMS_MAX 64

struct storm {
	bool open, deadlock;
	bool trail_lost; /* it ends at a switch whose counters are unknown */
	bool lapsed;     /* it was closed for want of counters */
	/* The stalled links into its origin, or those of its cycles. */
	uint32_t ends[SUSPECTS_MAX], n_ends;
	uint32_t victims; /* the other links that it pauses */
	uint64_t since_ns, held_ns;
};

struct storms {
	const struct signs *signs;
	uint64_t clear_after_ns, now_ns;
	struct storm list[STORMS_MAX];
	/* These marks count only in the review that made them. */
	uint32_t review;
	struct storm_link {
		uint32_t review, storm;
	} * links;
	struct storm_node {
		uint32_t spread, traced;
	} * nodes;
	uint32_t *queue;
};

/* Returns 0 or -ENOMEM; storms_fini() is due either way. */
int storms_init(struct storms *storms, const struct signs *signs, uint64_t clear_after_ns);
void storms_fini(struct storms *storms);

/* Opens, follows and closes storms. A slot that closes is not reused in the same call. */
void storms_review(struct storms *storms, uint64_t now_ns);

/* The storm that paused a link at the latest review, or NULL. */
const struct storm *storms_holding(const struct storms *storms, uint32_t link);
void storm_suspects(const struct topology *topology, const struct storm *storm,
                    struct suspects *suspects);

/*
 * The full queue that has held up a link since a time: its own, or the one at the end of its
 * pauses. NONE if there is none, or the readings that would tell have yet to come.
 */
uint32_t storms_bottleneck(const struct storms *storms, uint32_t link, uint64_t since_ns,
                           uint64_t now_ns);
