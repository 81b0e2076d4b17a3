/* Which of each plane's probe servers are serving, and so who holds each share of the fabric. */
#pragma once

#include "common/model/territory.h"
#include "localizer/locate/sight.h"

/* A server that has been quiet this long vouches for its share no more. */
#define ROSTER_QUIET_NS (1500 * NS_PER_MS)
/* One that returns first learns its paths. This also keeps a failing one from taking turns. */
#define ROSTER_PROBATION_NS (3 * NS_PER_S)

struct seating {
	const struct sight *sights[SEATS_MAX];
	unsigned n_seats;
	struct roll_call roll;
	uint8_t heard;                 /* a bit for each seat */
	uint64_t unfit_ns[SEATS_MAX];  /* when it was last unable to serve */
	uint64_t ousted_ns[SEATS_MAX]; /* when its share last went to others */
};

/* All zeroes is the roster of a fabric without named servers. */
struct roster {
	const struct health *health;
	uint8_t *lots;
	uint8_t *numbers; /* by switch: its plane, or UINT8_MAX */
	struct seating seatings[PLANES_MAX];
	unsigned n_seatings;
};

/* The sight must outlive the roster. Returns 0 or -ENOMEM; roster_fini() is due either way. */
int roster_enlist(struct roster *roster, const struct health *health, const struct sight *sight);
void roster_fini(struct roster *roster);

/* Call it after the sights' ticks. Returns true if the plane's shares have changed hands. */
bool roster_call(struct roster *roster, unsigned number, uint64_t now_ns);

/* Whether some server has fallen quiet and still holds its share. */
bool roster_is_unsettled(const struct roster *roster);

/* The sight of the server that holds a switch or a link; NULL if no named server reaches it. */
const struct sight *roster_holder_of_switch(const struct roster *roster, uint32_t node);
const struct sight *roster_holder_of_link(const struct roster *roster, uint32_t link);

/* Whether a link's holder is quiet, or no probe has passed it since it was taken over. */
bool roster_is_orphan(const struct roster *roster, uint32_t link, uint64_t passed_ns);
