/* What the docket's own files share. */
#pragma once

#include "localizer/locate/docket.h"

/* Lost probes are reported this much later than counters may show their cause to have ended. */
#define LOSS_LAG_NS NS_PER_S

/* Its first lost probe may be a stray one from long before. */
static inline uint64_t onset_ns(const struct fault *fault)
{
	return MAX_OF(fault->first_seen_ns, elapsed_ns(fault->located_ns, LOSS_LAG_NS));
}

/* A full queue takes a share of the packets, if perhaps of one class only, or makes them wait. */
static inline bool may_be_congestion(const struct fault *fault)
{
	return fault->diagnosis.kind == KIND_LOSS || fault->diagnosis.kind == KIND_LATENCY ||
	       (fault->diagnosis.selection == SELECTS_DSCP &&
	        fault->diagnosis.kind == KIND_BLACKHOLE);
}

/* docket_entries.c: the published faults, and which of the ledgers' each stands for. */

/* Walks the ledgers' open faults. *at starts at 0. */
struct probed_fault *docket_next_probed(struct docket *docket, uint32_t *at);
/* Whether its entry stands for more than it: another fault, or counters by themselves. */
bool docket_has_others(struct docket *docket, const struct probed_fault *probed);
/* There is room for every ledger's fault, storm and cable at once. */
struct docket_entry *docket_new_entry(struct docket *docket, enum basis basis,
                                      struct probed_fault *probed);
bool docket_reviews(const struct docket *docket, const struct fault *fault);
/* Adds the counters' quotes to a verdict, and makes it the entry's next revision if it is news. */
void docket_publish(struct docket *docket, struct docket_entry *entry, struct fault *fault,
                    bool changed);
void docket_close(struct docket *docket, struct docket_entry *entry, uint32_t merged_into,
                  uint64_t closed_ns);
/* Moves a ledger's fault to an entry, and closes the one that it leaves empty. */
void docket_attach(struct docket *docket, struct probed_fault *probed, struct docket_entry *entry,
                   uint32_t anchor);
/* The entry that a ledger's fault has to itself, or else a new one. */
struct docket_entry *docket_own_entry(struct docket *docket, struct probed_fault *probed,
                                      enum basis basis);
struct docket_entry *docket_find_congestion(const struct docket *docket, uint32_t queue);

/* docket_jams.c: storms and congestion, which take over the faults of their victims. */

/* `narrowed` is its verdict, less the suspects that counters have cleared. */
bool docket_is_part_of_jam(struct docket *docket, struct probed_fault *probed,
                           const struct fault *narrowed);
/* Another published fault that takes the same class, and only that; a storm's if there is one. */
const struct probed_fault *docket_fellow_of_class(struct docket *docket,
                                                  const struct probed_fault *probed);
void docket_review_storms(struct docket *docket);
void docket_review_queues(struct docket *docket);

/* docket_waits.c: new faults that are not published yet. */

/*
 * A storm takes a few periods to show in full, and would meanwhile open a fault for each victim and
 * some beside them. So a new fault that pauses could explain waits a moment for the switches' next
 * readings, and longer if they show pauses. A total black hole never waits.
 */
bool docket_awaits_counters(struct docket *docket, const struct probed_fault *probed);
/* After a restart, probes feel a full queue whose fault is still open before counters show it. */
bool docket_awaits_recalled(const struct docket *docket, const struct probed_fault *probed);

/* docket_cables.c: cables that only their counters speak against. */

/* What counters showed first keeps its id once probes confirm it. */
void docket_take_over_cables(struct docket *docket, struct probed_fault *probed,
                             const struct fault *fault);
/* Probes pass again, but the fault stays open if the cable is still down or counting errors. */
bool docket_falls_to_ports(struct docket *docket, struct docket_entry *entry);
const struct probed_fault *docket_probed_on(const struct docket *docket, unsigned feed,
                                            struct component component);
struct docket_entry *docket_entry_of_cable(const struct docket *docket, uint32_t link);
void docket_review_cables(struct docket *docket);
