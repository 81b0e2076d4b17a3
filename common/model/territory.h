/*
 * How the probe servers of one plane divide it. The plane is cut into lots, by the topology alone,
 * so a roll of who is serving tells the localizer and every prober alike who holds what.
 */
#pragma once

#include "common/model/plane.h"

/* They divide evenly among one, two or three servers. */
#define LOTS 6
#define ALL_LOTS ((1U << LOTS) - 1)

/* A prober that has had no roll for this long probes the whole plane. */
#define ROLL_LIFETIME_NS (2 * NS_PER_S)

/* Localizer to prober. */
struct roll_call {
	uint8_t serving; /* a bit for each seat */
	uint8_t unused[7];
};

/*
 * Gives each switch of a plane its lot in `lots`, and leaves the others alone. Leaves go in runs,
 * in the topology's order, and any other switch goes with one below it. Returns 0 or -ENOMEM.
 */
int territory_divide(const struct plane *plane, const struct topology *topology, uint8_t *lots);

/* A link belongs with its lower switch. `tiers` is from routes_tiers(). */
uint32_t territory_switch_of_link(const struct topology *topology, const uint8_t *tiers,
                                  uint32_t link);

/* The seat whose lot it is while all are serving. */
static inline unsigned territory_home(unsigned lot, unsigned n_seats)
{
	return lot * n_seats / LOTS;
}

/* That seat, unless it is not serving and another is. */
unsigned territory_holder(unsigned lot, unsigned n_seats, struct roll_call roll);

/* The first seat that is serving, or 0. It does what only one may: traces and containers. */
static inline unsigned territory_lead(struct roll_call roll)
{
	return roll.serving ? __builtin_ctz(roll.serving) : 0;
}
