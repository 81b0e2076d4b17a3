/*
 * Faultline's rules and routes on one switch, of one IP version. What is there and what is wanted
 * are both put in the words of `ip`, so that they can be compared as text.
 */
#pragma once

#include <stdio.h>

#include "hooks/order.h"

/* Marks every rule and route of ours. */
#define STATE_PROTOCOL 241
/* The table of overrides. That of a port, for its pins, is this plus its interface index. */
#define STATE_TABLE 241000000U
#define STATE_TABLES 1000000U
#define STATE_MAIN_TABLE 254
/* Routes of one switch. More are refused. */
#define STATE_ROUTES_MAX 262144

/* Priorities of rules, after the operator's own and before that of the main table. */
#define PRIORITY_PROBES 32000
#define PRIORITY_PINS 32001 /* plus the number of wildcards */
#define PRIORITY_OVERRIDES (PRIORITY_PINS + ORDER_WILDCARDS_MAX + 1)

#define STATE_THROW "throw"

struct state {
	json_t *rules;  /* a set of rules */
	json_t *routes; /* "PREFIX table N": its next hops, or STATE_THROW */
};

struct rule {
	unsigned priority, table;
	struct order_pin match; /* whose src and dst may be prefixes, or none */
};

struct state state_new(void);
void state_free(struct state *state);

void state_add_rule(struct state *state, const struct rule *rule);
/* `hops` is an array of next hops as `ip -json` prints them; NULL goes on to the next rule. */
void state_add_route(struct state *state, const struct prefix *prefix, unsigned table,
                     const json_t *hops);

/* Writes the input of `ip -batch` that turns one into the other. Returns 0 or -ENOMEM. */
int state_write_changes(const struct state *present, const struct state *wanted, FILE *script);

/* The gateway of such a next hop, or NULL. */
const char *hop_gateway(const json_t *hop);
