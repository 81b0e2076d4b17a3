/* Steering's journal as a table for Kafka, keyed by each action's id. */
#pragma once

#include "localizer/export/action_feed.h"
#include "localizer/export/table_export.h"

/* Set the first member, and zero the others. */
struct action_rows {
	struct action_feed *feed;
	struct action_list *shown; /* what the table holds */
	struct action_list *next;  /* taken from the feed, and not yet shown */
};

/* The rows must outlive the table. */
struct table action_rows_table(struct action_rows *rows);
/* In place of table_export_tick(): it sends the feed's lists in turn, each one whole. */
void action_rows_tick(struct action_rows *rows, struct table_export *export, uint64_t now_ns);
void action_rows_fini(struct action_rows *rows);
