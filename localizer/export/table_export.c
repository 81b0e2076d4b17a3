#include "localizer/export/table_export.h"

#include <errno.h>
#include <stdlib.h>

#include "common/service/log.h"

#define RETRY_NS (5 * NS_PER_S)

/* Goes round the rows, and resumes where it had to wait. */
struct sweep {
	uint32_t next, left;
};

struct table_export {
	struct publisher *publisher;
	struct table table;
	uint64_t *sent; /* by row: the mark that was sent, or 0 */
	struct sweep changed, urgent;
	uint32_t next_refreshed;
	uint64_t refresh_due_ns;
	uint64_t dropped, retry_ns;

	char *ledger;
	bool reshaped;    /* since the ledger was read */
	uint64_t save_ns; /* when the ledger is to be written; UINT64_MAX if it is up to date */
	json_t *gone;     /* keys that need a tombstone */
	size_t buried;    /* so many of those are on their way */
	struct log_limit trouble;
};

struct table_export *table_export_new(struct publisher *publisher, const char *state_dir,
                                      struct table table)
{
	struct table_export *export = calloc(1, sizeof(*export));

	if (!export)
		return NULL;
	*export = (struct table_export){.publisher = publisher,
	                                .table = table,
	                                .sent = calloc(table.keys.count + 1, sizeof(*export->sent)),
	                                .changed.left = table.keys.count,
	                                .reshaped = true,
	                                .gone = json_array()};
	if (asprintf(&export->ledger, "%s/%s.keys", state_dir, publisher_topic(publisher)) < 0)
		export->ledger = NULL;
	if (export->sent && export->gone && export->ledger)
		return export;
	table_export_free(export);
	return NULL;
}

void table_export_free(struct table_export *export)
{
	if (!export)
		return;
	json_decref(export->gone);
	free(export->ledger);
	free(export->sent);
	free(export);
}

void table_export_touch(struct table_export *export)
{
	if (export->changed.left && export->table.is_urgent)
		export->urgent.left = export->table.keys.count;
	export->changed.left = export->table.keys.count;
}

int table_export_reshape(struct table_export *export, uint32_t count, const uint32_t *was)
{
	uint64_t *sent = calloc(count + 1, sizeof(*sent));

	if (!sent)
		return -ENOMEM;
	for (uint32_t row = 0; row < count; row++) {
		sent[row] = was[row] == NONE ? 0 : export->sent[was[row]];
		export->reshaped |= was[row] == NONE;
	}
	free(export->sent);
	export->sent = sent;
	export->reshaped |= count != export->table.keys.count;
	export->table.keys.count = count;
	export->changed = export->urgent = (struct sweep){0};
	table_export_touch(export);
	return 0;
}

/* A key is written down before it is sent. A disk that fails costs tombstones, and no row. */
static void keep_ledger(struct table_export *export, uint64_t now_ns)
{
	const struct key_set *keys = &export->table.keys;
	int status = 0;

	if (export->reshaped) {
		json_array_clear(export->gone);
		status = key_ledger_read_gone(export->ledger, keys, export->gone);
		export->reshaped = false;
		export->buried = 0;
		export->save_ns = 0;
	}
	if (now_ns < export->save_ns)
		return;

	int written = key_ledger_write(export->ledger, keys, export->gone);

	export->save_ns = written ? now_ns + RETRY_NS : UINT64_MAX;
	if (status || written)
		log_limited(&export->trouble, "%s: %s; keys that go may get no tombstone",
		            export->ledger, strerror(status ? -status : -written));
}

static bool has_room(const struct table_export *export)
{
	return publisher_counts(export->publisher).queued < TABLE_QUEUED_MAX;
}

/* Returns true once the brokers have every tombstone. */
static bool bury(struct table_export *export)
{
	size_t count = json_array_size(export->gone);

	if (!count)
		return true;
	while (export->buried < count && has_room(export) &&
	       publisher_offer_tombstone(
		       export->publisher,
		       json_string_value(json_array_get(export->gone, export->buried))) == 0)
		export->buried++;

	struct kafka_counts counts = publisher_counts(export->publisher);

	if (export->buried < count || counts.queued || counts.dropped != export->dropped)
		return false;
	json_array_clear(export->gone);
	export->save_ns = 0;
	return true;
}

/* Returns false if the row must wait. */
static bool send_row(struct table_export *export, uint32_t row, uint64_t mark)
{
	const struct table *table = &export->table;
	char text[PORT_TEXT_SIZE];

	if (!has_room(export))
		return false;

	const char *key = table->keys.key(table->keys.context, row, text);
	int status = publisher_offer(
		export->publisher, key,
		table->message(table->keys.context, row, mark == export->sent[row]));

	if (status == -EAGAIN)
		return false;
	if (status)
		log_limited(&export->trouble, "kafka: \"%s\" is too large for %s", key,
		            publisher_topic(export->publisher));
	export->sent[row] = mark;
	return true;
}

static bool is_due(const struct table_export *export, const struct sweep *sweep, uint64_t mark)
{
	uint64_t sent = export->sent[sweep->next];

	return mark != sent && (sweep != &export->urgent || export->table.is_urgent(mark) ||
	                        (sent && export->table.is_urgent(sent)));
}

/* Returns false if a row must wait. */
static bool send_changes(struct table_export *export, struct sweep *sweep)
{
	const struct table *table = &export->table;

	for (; sweep->left; sweep->left--) {
		uint64_t mark = table->mark(table->keys.context, sweep->next);

		if (is_due(export, sweep, mark) && !send_row(export, sweep->next, mark))
			return false;
		sweep->next = sweep->next + 1 < table->keys.count ? sweep->next + 1 : 0;
	}
	return true;
}

/* The rows are spread over the period. Time that was lost is not made up for in a burst. */
static void refresh(struct table_export *export, uint64_t now_ns)
{
	const struct table *table = &export->table;
	uint64_t step_ns = table->refresh_ns / table->keys.count + 1;

	if (!export->refresh_due_ns || now_ns > export->refresh_due_ns + RETRY_NS)
		export->refresh_due_ns = now_ns + step_ns;
	for (; export->refresh_due_ns <= now_ns; export->refresh_due_ns += step_ns) {
		uint32_t row = export->next_refreshed % table->keys.count;

		if (!send_row(export, row, table->mark(table->keys.context, row)))
			return;
		export->next_refreshed = row + 1;
	}
}

bool table_export_tick(struct table_export *export, uint64_t now_ns)
{
	publisher_poll(export->publisher);
	keep_ledger(export, now_ns);

	uint64_t dropped = publisher_counts(export->publisher).dropped;

	/* Reports do not say which rows failed. */
	if (dropped != export->dropped) {
		memset(export->sent, 0, export->table.keys.count * sizeof(*export->sent));
		table_export_touch(export);
		export->buried = 0;
		export->dropped = dropped;
		export->retry_ns = now_ns + RETRY_NS;
	}
	if (now_ns < export->retry_ns || !bury(export) || !send_changes(export, &export->urgent) ||
	    !send_changes(export, &export->changed))
		return false;
	if (export->table.keys.count)
		refresh(export, now_ns);
	return true;
}
