/* Which links no probe vouched for, over time. Times are Unix times. */
#pragma once

#include "localizer/report/snapshot.h"

/* Beyond either bound the oldest spans are forgotten. A span lasts while nothing changes. */
#define COVERAGE_SPANS_MAX 65536
#define COVERAGE_BYTES_MAX (32u << 20)
/* Samples farther apart than this say nothing of the time between them. */
#define COVERAGE_GAP_NS (30 * NS_PER_S)

struct coverage_log;

/* The topology must outlive it. NULL when out of memory. */
struct coverage_log *coverage_log_new(const struct topology *topology);
/* Accepts NULL. */
void coverage_log_free(struct coverage_log *log);

/* A sample stands for the time since the one before. Returns 0 or -ENOMEM. */
int coverage_log_add(struct coverage_log *log, const struct snapshot *snapshot, uint64_t unix_ns);

/* When the record begins, or 0 while it is empty. */
uint64_t coverage_log_start_ns(const struct coverage_log *log);
/*
 * Sets unknown[link] for each link that was unknown at any time from one to the other. Returns
 * whether the record spans all that time.
 */
bool coverage_log_read(const struct coverage_log *log, uint64_t from_ns, uint64_t until_ns,
                       bool *unknown);
