/* What a Linux switch has now, for one IP version. */
#pragma once

#include "hooks/linux/state.h"
#include "hooks/runner.h"

struct survey {
	unsigned version;
	struct state ours;
	json_t *indexes;    /* port: its interface index */
	json_t *gateways;   /* port: a next hop through it */
	json_t *main;       /* prefix: the next hops of its best route in the main table */
	bool local_is_late; /* the rule for the switch's own addresses comes after ours */
};

/* Returns 0, or -errno, also if our tables or priorities are taken. survey_free() is due either
 * way. */
int survey_take(const struct visit *visit, unsigned version, struct survey *survey,
                struct error *error);
void survey_free(struct survey *survey);

/* Whether the next hop is a plain port and gateway, which we can write again. */
bool survey_hop_is_plain(const json_t *hop);
