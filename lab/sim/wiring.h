/* Where the simulated cables really go, and the shortest-path routes over those that are up. */
#pragma once

#include "common/model/topology.h"

struct wiring {
	const struct topology *topology;
	uint32_t *peers; /* by link: the link that leaves the port at the far end of its cable */
	uint16_t *withdrawn;         /* by link: for how many reasons routing avoids it */
	struct route_table **tables; /* by destination switch, made on demand */
	uint32_t *queue;
	uint32_t generation;
};

/* Returns 0 or -ENOMEM; wiring_fini() is due either way. */
int wiring_init(struct wiring *wiring, const struct topology *topology);
void wiring_fini(struct wiring *wiring);

/* Takes a cable out of routing, or puts it back. Calls nest. */
void wiring_withdraw(struct wiring *wiring, uint32_t link, bool withdrawn);
/* Exchanges the far ends of two links' cables. Doing it again restores them. */
void wiring_swap(struct wiring *wiring, uint32_t link, uint32_t other);

/* The equal-cost link that `hash` picks from one switch toward another, or NONE. */
uint32_t wiring_next_link(struct wiring *wiring, uint32_t from, uint32_t to, uint32_t hash);

static inline uint32_t wiring_far_node(const struct wiring *wiring, uint32_t link)
{
	return wiring->topology->links[wiring->peers[link]].from;
}
