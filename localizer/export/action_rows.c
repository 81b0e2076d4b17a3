#include "localizer/export/action_rows.h"

#include <stdlib.h>

static const struct action_row *row_at(const struct action_rows *rows, uint32_t row)
{
	return &rows->shown->rows[row];
}

static const char *key_of(void *rows, uint32_t row, char text[PORT_TEXT_SIZE])
{
	snprintf(text, PORT_TEXT_SIZE, "%u", row_at(rows, row)->id);
	return text;
}

static bool has(void *context, const char *key)
{
	const struct action_rows *rows = context;

	return action_list_find(rows->shown, strtoul(key, NULL, 10)) != NONE;
}

static uint64_t mark_of(void *rows, uint32_t row)
{
	return row_at(rows, row)->serial;
}

static json_t *describe(void *rows, uint32_t row, bool refresh)
{
	(void)refresh;
	return json_incref(row_at(rows, row)->json);
}

struct table action_rows_table(struct action_rows *rows)
{
	return (struct table){.keys = {0, key_of, has, rows},
	                      .mark = mark_of,
	                      .message = describe,
	                      .refresh_ns = TABLE_SLOW_REFRESH_NS};
}

/* Returns false if no list waits, or it must wait for memory. */
static bool show_next(struct action_rows *rows, struct table_export *export)
{
	uint32_t was[JOURNAL_ACTIONS_MAX];

	if (!rows->next)
		rows->next = action_feed_take(rows->feed);
	if (!rows->next)
		return false;
	for (uint32_t row = 0; row < rows->next->count; row++)
		was[row] = action_list_find(rows->shown, rows->next->rows[row].id);
	if (table_export_reshape(export, rows->next->count, was))
		return false;
	action_list_free(rows->shown);
	rows->shown = rows->next;
	rows->next = NULL;
	return true;
}

void action_rows_tick(struct action_rows *rows, struct table_export *export, uint64_t now_ns)
{
	/* Before the first list, every action of an earlier run would seem to be gone. */
	if (!rows->shown && !show_next(rows, export))
		return;
	for (unsigned turn = 0; turn < ACTION_FEED_LISTS_MAX; turn++)
		if (!table_export_tick(export, now_ns) || !show_next(rows, export))
			return;
}

void action_rows_fini(struct action_rows *rows)
{
	action_list_free(rows->shown);
	action_list_free(rows->next);
}
