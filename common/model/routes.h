/*
 * Where a packet may go, assuming shortest-path routing in which hosts forward nothing.
 * Distances are computed on demand and cached, so one thread at a time may use an instance.
 */
#pragma once

#include "common/model/component.h"

#define ROUTES_UNREACHABLE UINT8_MAX
#define ROUTES_CACHE_BYTES (64u << 20)

struct routes;

/* Returns NULL when out of memory. The topology must outlive it. */
struct routes *routes_new(const struct topology *topology);
/* Accepts NULL. */
void routes_free(struct routes *routes);

/*
 * The hops between a switch and every switch, indexed by node. The table is valid until the next
 * call with another switch.
 */
const uint8_t *routes_distances(struct routes *routes, uint32_t origin);

/* Such as the leaves of a pod: two switches with the same neighbours have the same distances. */
bool routes_are_twins(const struct routes *routes, uint32_t a, uint32_t b);

/* Works out every table now, if all fit, so that no later call has to. */
void routes_fill(struct routes *routes);

/* Lists up to `max` links that lead from a node toward a switch. Returns how many there are. */
uint32_t routes_next_links(struct routes *routes, uint32_t from, uint32_t to, uint32_t *links,
                           uint32_t max);

/* Whether a link between two switches lies on a shortest path from one switch to another. */
bool routes_may_cross(struct routes *routes, uint32_t from, uint32_t to, uint32_t link);
/* Whether a switch does, the two ends included. */
bool routes_may_visit(struct routes *routes, uint32_t from, uint32_t to, uint32_t node);

/*
 * By switch: its hops from the nearest one that has GPU hosts or the role "leaf". The caller frees
 * the table. NULL when out of memory.
 */
uint8_t *routes_tiers(const struct topology *topology);

/* Whether a shortest way between two switches has a link, a cable or a switch on it. */
bool routes_may_meet(struct routes *routes, uint32_t from, uint32_t to, struct component component);
