/* What FRR on one switch has now, in its default VRF. */
#pragma once

#include "hooks/frr/state.h"
#include "hooks/runner.h"

struct survey {
	struct state ours;
	unsigned as_number;
	bool has_pbrd;
	bool sees_prober;       /* a route lies within a probe prefix; asked only for a drain */
	json_t *their_policies; /* interface: the operator's PBR map */
	/* The answers of `show ... json`. */
	json_t *interfaces, *neighbours, *maps;
	json_t *peer_routes; /* to the far end of each drained cable, in the order's order */
};

/* Returns 0 or -errno. survey_free() is due either way. */
int survey_take(const struct visit *visit, struct survey *survey, struct error *error);
void survey_free(struct survey *survey);

/* Whether a key of `neighbours` is the port itself, or an address on one of its networks. */
bool survey_is_on_port(const struct survey *survey, const char *neighbour, const char *port);
