/* The LAGs of the switches' ports. Probing sees only cables, so a loaded topology has none. */
#pragma once

#include "common/model/topology.h"

struct lags {
	json_t *file;         /* owns the names */
	const char **by_link; /* the LAG of the port that a link leaves, or NULL */
};

/* Reads the file that a configuration names. Returns 0 or -errno; lags_fini() is due either way. */
int lags_load(struct lags *lags, const char *config_path, json_t *config,
              const struct topology *topology, struct error *error);
void lags_fini(struct lags *lags);
