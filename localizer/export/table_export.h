/*
 * Keeps a compacted topic equal to a table: it sends the rows that change, all of them in turn as
 * a refresh, and a tombstone for each key that this or an earlier run had and the table lacks.
 * While the brokers are away it waits, and then sends what is current. It belongs to one thread.
 */
#pragma once

#include "common/base/units.h"
#include "localizer/export/key_ledger.h"
#include "localizer/export/publisher.h"

/* It sends no more while so many messages are on their way. */
#define TABLE_QUEUED_MAX 4096
/* For a table that seldom changes, so that a topic which is not compacted keeps it. */
#define TABLE_SLOW_REFRESH_NS (3600 * NS_PER_S)

struct table {
	struct key_set keys; /* its context serves the functions below too */
	/* Never 0. A row is sent when this changes. */
	uint64_t (*mark)(void *context, uint32_t row);
	/* A new reference. */
	json_t *(*message)(void *context, uint32_t row, bool refresh);
	/* Optional. A change to or from such a mark overtakes the rows that wait. */
	bool (*is_urgent)(uint64_t mark);
	uint64_t refresh_ns; /* for one pass over all rows */
};

struct table_export;

/* The publisher must outlive it. NULL when out of memory. */
struct table_export *table_export_new(struct publisher *publisher, const char *state_dir,
                                      struct table table);
/* Accepts NULL. */
void table_export_free(struct table_export *export);

/* Says that marks may have changed. */
void table_export_touch(struct table_export *export);
/*
 * Says that the table now has `count` rows, of which row i was row was[i] before, or NONE. Returns
 * 0, or -ENOMEM with nothing changed.
 */
int table_export_reshape(struct table_export *export, uint32_t count, const uint32_t *was);

/*
 * Call it several times a second. It may write a file, but waits for no broker. Returns whether
 * every change is on its way.
 */
bool table_export_tick(struct table_export *export, uint64_t now_ns);
