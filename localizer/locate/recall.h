/*
 * Takes over the open faults of an earlier locator. Those that probes found go back into their
 * ledger, and are revised and closed there like any other. The rest wait here, open, until they
 * are found again and lend their id to the finding, or until what they rested on is clean.
 */
#pragma once

#include "localizer/locate/ledger.h"

struct locator;

struct recall {
	const struct topology *topology;
	uint32_t *by_link; /* a waiting fault that suspects it, plus one */
	uint32_t count;
	uint64_t began_ns, ticked_ns;
	struct waiting_fault {
		struct fault fault;
		uint64_t clean_ns;
	} waiting[OPEN_FAULTS_MAX];
};

/* It must be zeroed. Returns 0 or -ENOMEM; recall_fini() is due either way. */
int recall_init(struct recall *recall, const struct topology *topology);
void recall_fini(struct recall *recall);

/* Once, on a new locator. Their ids lie below its first, and their suspects are of its topology. */
void recall_faults(struct locator *locator, const struct fault *faults, size_t count,
                   uint64_t now_ns);
void recall_tick(struct locator *locator, uint64_t now_ns);

/* The id of the waiting fault that a new one continues, which then waits no more; or 0. */
uint32_t recall_adopt(struct recall *recall, const struct fault *fault);
/* The waiting fault that suspects a link, or NULL. */
static inline const struct fault *recall_fault_on(const struct recall *recall, uint32_t link)
{
	return recall->count && recall->by_link[link]
	               ? &recall->waiting[recall->by_link[link] - 1].fault
	               : NULL;
}

/* Copies up to `room` waiting faults, and returns how many. */
size_t recall_list_open(const struct recall *recall, struct fault *open, size_t room);
