/*
 * The latest of each port's counters. It has a row for each link, and one for each device, which
 * holds the drop notices that name no known port. A row takes 1 KiB from its first reading on.
 */
#pragma once

#include "common/model/counter_report.h"
#include "common/model/readings.h"
#include "localizer/report/reporter.h"

/* A further reason replaces the one that was seen longest ago. */
#define PORT_TABLE_REASONS 4
/* An error counter is rising for so long after it rose, or until it is read again if later. */
#define PORT_TABLE_RISING_NS (60 * NS_PER_S)

/* The collector's counts, and three of the localizer's. */
#define COUNTER_FIGURES (TRACKER_COUNT_KINDS + 3)

struct port_query {
	uint32_t node, link; /* or NONE */
	bool rising;         /* only rows with rising errors or drops */
	size_t offset, limit;
};

struct port_table;

/* No value counts as known for longer than stale_ns. NULL if there is no memory. */
struct port_table *port_table_new(const struct topology *topology, uint64_t stale_ns);
/* Accepts NULL. */
void port_table_free(struct port_table *table);

/* These return 0 or -ENOMEM. */
int port_table_add_reading(struct port_table *table, const struct port_reading *reading);
int port_table_add_discard(struct port_table *table, const struct discard_notice *notice);

/* Sets the query's node and link from names, which may be NULL. Returns 0 or -EINVAL. */
int port_query_place(struct port_query *query, const struct topology *topology, const char *device,
                     const char *port, struct error *error);

/* Held for one row at a time, so that another thread can add to the table in between. */
struct row_lock {
	void (*lock)(void *context);
	void (*unlock)(void *context);
	void *context;
};

/*
 * The rows in the topology's order, and in *total how many match. A port that nothing was heard of
 * is listed only if it is asked for. lock may be NULL.
 */
json_t *port_table_list(const struct port_table *table, const struct reporter *reporter,
                        const struct port_query *query, uint64_t now_ns, size_t *total,
                        const struct row_lock *lock);
