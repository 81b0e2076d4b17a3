/*
 * Steering's core: flows, counters, faults and the time go in; advice and orders come out. See
 * docs/steering.md. One thread at a time may use it, but the two controller_see_*() may run beside
 * that one if there is a latch. Times are monotonic.
 */
#pragma once

#include "localizer/advise/dispatch.h"
#include "localizer/advise/governor.h"
#include "localizer/advise/intent.h"

struct controller_settings {
	const struct topology *topology;
	const struct plane *planes; /* without them, one that is unseen holds up drains in all */
	unsigned n_planes;
	struct policy policy;
	struct journal_sink sink;
	struct latch latch;
	int64_t unix_offset_ns; /* Unix time less monotonic time, as it is at the start */
};

/* Others may read its fields, and restore the journal before the first review. */
struct controller {
	struct policy policy;
	const struct plane *planes;
	unsigned n_planes;
	struct latch latch;
	struct profile *profiles; /* by link, under the latch */
	struct outlook outlook;
	struct advice advice;
	struct journal journal;
	struct weighing weighing;
	uint64_t worthwhile_ns;
	struct port_book ports;
	struct switch_state {
		/* Digests of what it is known to have, and of what the latest order asked for. */
		uint64_t installed, ordered;
		bool excused; /* from that order, being dead */
		bool owed;    /* it has missed one */
	} * switches;
	uint64_t installed_links,
		ordered_links; /* likewise, of the links that routes were made for */
	bool resumed;          /* the journal of an earlier run has been taken up */
	uint64_t claimed_ns;   /* when `faultline apply` last asked; 0 if never */
	char claimant[NAME_MAX_BYTES + 1];
};

struct order {
	const struct action *action; /* NULL if nothing is due */
	struct intent intent;        /* zeroed unless the action changes routes */
};

/* The topology and the planes must outlive it. NULL when out of memory. */
struct controller *controller_new(const struct controller_settings *settings, uint64_t now_ns);
/* Accepts NULL. */
void controller_free(struct controller *controller);

void controller_see_flow(struct controller *controller, const struct flow_record *record);
void controller_see_reading(struct controller *controller, const struct port_reading *reading);

/* Call it when faults or actions have changed, and about once a second. Returns 0 or -ENOMEM. */
int controller_review(struct controller *controller, const struct situation *situation);

/*
 * The next order for a hook that may take so long. It is valid until the next call on the
 * controller, and intent_fini() is due either way. Returns 0, -ENOMEM or the sink's error.
 */
int controller_claim(struct controller *controller, const char *by, uint64_t timeout_ns,
                     uint64_t now_ns, struct order *order);
/* Whether the latest order has news for a switch. */
bool controller_orders_switch(const struct controller *controller, uint32_t node);
/* Returns 0, or -ENOENT if the ticket is not that of the order under way. */
int controller_report(struct controller *controller, uint64_t ticket, enum hook_result result,
                      const char *message, uint64_t now_ns);

/* A flow to trace, so that the advice's paths get their source ports. False if there is none. */
bool controller_next_trace(const struct controller *controller, struct shadow_flow *flow);
