/* What every report needs to know, and the names that all of them share. */
#pragma once

#include "common/model/component.h"

/* Reports only read it, so any number of threads may share one. */
struct reporter {
	const struct topology *topology;
	int64_t unix_offset_ns; /* Unix time less monotonic time */
	uint8_t *tiers;         /* by switch: its distance from the nearest leaf */
};

/* The topology must outlive it. Returns 0 or -ENOMEM; reporter_fini() is due either way. */
int reporter_init(struct reporter *reporter, const struct topology *topology,
                  int64_t unix_offset_ns);
void reporter_fini(struct reporter *reporter);

/* Every report_*() that returns JSON returns a new reference, or NULL when out of memory. */

/* RFC 3339, or null for 0. */
json_t *report_time(const struct reporter *reporter, uint64_t monotonic_ns);
/* The Unix time in a member of an object, or 0 if there is none. */
uint64_t report_read_time(const json_t *object, const char *key);
/* Seconds since then, or null for 0. */
json_t *report_age(uint64_t now_ns, uint64_t then_ns);
json_t *report_component(const struct reporter *reporter, struct component component);

/* Takes both references. If either is NULL or memory runs out, frees both and returns NULL. */
json_t *report_append(json_t *array, json_t *element);
json_t *report_set(json_t *object, const char *key, json_t *value);

/* For json_dumps(): one line, with reals that read as they were rounded. */
#define REPORT_DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(10))
json_t *report_rounded(double value, int decimals);
