/*
 * What `faultline apply` asks of a hook (docs/hooks.md). An order that has been read is consistent,
 * and its names are safe as arguments and as words of a command. One beyond a bound is refused.
 */
#pragma once

#include <stddef.h>

#include "common/base/document.h"
#include "hooks/prefix.h"

#define ORDER_BYTES_MAX (256U << 20)
#define ORDER_SWITCHES_MAX 65536
#define ORDER_DESTINATIONS_MAX 65536
#define ORDER_PREFIXES_MAX (1U << 20) /* of all destinations together */
#define ORDER_PROBE_PREFIXES_MAX 256
/* For each switch. */
#define ORDER_DRAINED_MAX 1024
#define ORDER_PINS_MAX 4096
/* For each route. */
#define ORDER_HOPS_MAX 256
#define ORDER_WEIGHT_MAX 32
#define ORDER_PORT_BYTES_MAX 63

struct order_destination {
	struct prefix *prefixes;
	size_t n_prefixes;
};

struct order_drain {
	const char *port;
	struct prefix peer_address; /* may be none */
};

struct order_hop {
	const char *port;
	unsigned weight;
};

struct order_route {
	const struct order_destination *to;
	struct order_hop *hops;
	size_t n_hops; /* 0 if there is no way */
};

struct order_pin {
	struct prefix src, dst;
	unsigned proto, sport, dport; /* 0 matches any */
	const char *in_port;          /* NULL matches any */
	const char *port;
};

struct order_switch {
	const char *name;
	struct prefix address; /* may be none */
	struct order_drain *drained;
	struct order_route *routes;
	struct order_pin *pins;
	size_t n_drained, n_routes, n_pins;
};

struct order {
	json_t *root; /* owns the names */
	bool weighted, routes_complete;
	struct prefix *probe_prefixes;
	struct order_destination *destinations;
	struct order_switch *switches;
	size_t n_probe_prefixes, n_destinations, n_switches;
};

/* Returns 0 or -EINVAL, also for an action that is a scheduler's. order_free() is due either way.
 */
int order_read(const struct document *document, struct order *order, struct error *error);
void order_free(struct order *order);

/* Whether the name could be a port's in an order. */
bool order_port_is_safe(const char *name);
bool order_drains(const struct order_switch *node, const char *port);
/* How many of its four optional fields a pin leaves open. Where pins overlap, fewer wins. */
unsigned order_pin_wildcards(const struct order_pin *pin);
#define ORDER_WILDCARDS_MAX 4
