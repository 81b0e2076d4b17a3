/* Finds one job's training steps in the bursts of its flows. One thread drives it. */
#pragma once

#include "common/flows/places.h"
#include "localizer/iterations/pace.h"

/* Bursts that wait for their step, for each NIC and in all. Beyond that the older half goes. */
#define STEPPER_BURSTS_PER_NIC 1024
#define STEPPER_BURSTS_MAX (1U << 22)

struct stepper_config {
	const uint32_t *rank_nics; /* a NIC may recur */
	uint32_t n_ranks;
	bool ranks_known;   /* or else rank_nics only lists the NICs */
	uint64_t settle_ns; /* how late a burst may be reported: twice the meter's interval */
};

struct stepper;

/* Keeps no pointer to the configuration. NULL when out of memory. */
struct stepper *stepper_new(const struct stepper_config *config);
/* Accepts NULL. */
void stepper_free(struct stepper *stepper);

/* Takes a record with its flow_find_nics(). It ignores one that no NIC of the job sent. */
void stepper_see(struct stepper *stepper, const struct flow_record *record, struct flow_nics nics);
/* Call it a few times a second. Returns how many steps it added to the series. */
uint32_t stepper_tick(struct stepper *stepper, uint64_t now_ns);

/* Both are up to date after a tick. */
const struct series *stepper_series(const struct stepper *stepper);
const struct pace *stepper_pace(const struct stepper *stepper);

/*
 * Whether the job had a transfer under way between two times. Congestion at any other time, such
 * as just after a collective, did not slow it. True if that is not known.
 */
bool stepper_was_sending(const struct stepper *stepper, uint64_t from_ns, uint64_t to_ns);
