/* The silences in force. One thread at a time may use them. Times are Unix times. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/history.h"
#include "localizer/store/database.h"

struct silence {
	uint32_t id;
	bool everything;
	uint32_t node, link; /* NONE unless it names one that the topology has */
	uint64_t until_ns;
	json_t *description;
};

struct silences {
	struct database *database;
	const struct topology *topology;
	size_t count;
	struct silence list[SILENCES_MAX]; /* the oldest first */
};

/* It must be zeroed. Returns 0 or -EIO; silences_fini() is due either way. */
int silences_init(struct silences *silences, struct database *database,
                  const struct topology *topology, uint64_t unix_ns, struct error *error);
void silences_fini(struct silences *silences);

/* These two are on the disk first. They return as store_silence() and store_end_silence() do. */
int silences_add(struct silences *silences, const struct silence_request *request, uint64_t unix_ns,
                 json_t **description, struct error *error);
int silences_end(struct silences *silences, uint32_t id, uint64_t unix_ns, struct error *error);
/* Drops those that have run out, and returns whether any had. */
bool silences_expire(struct silences *silences, uint64_t unix_ns);

json_t *silences_list(const struct silences *silences);
/* A fault's "silenced": null unless silences cover every place where it may be. */
json_t *silences_mark(const struct silences *silences, const struct fault *fault);
