/* Where the simulated cables really go, and the shortest-path routes over those that are up. */
#pragma once

#include "common/model/topology.h"

struct far_end {
	uint32_t port; /* the link that leaves it */
	uint32_t node;
};

struct wiring {
	const struct topology *topology;
	struct far_end *far_ends; /* by link */
	uint16_t *withdrawn;      /* by link: for how many reasons routing avoids it */
	struct route *routes;     /* by destination switch, then by switch; worked out on demand */
	uint32_t *generations;    /* by destination switch: of its routes */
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
