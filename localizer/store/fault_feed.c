#include "localizer/store/fault_feed.h"

#include <errno.h>

#include "localizer/report/history.h"
#include "localizer/report/reporter.h"
#include "localizer/store/fault_rows.h"

struct reading {
	enum reader reader;
	uint64_t seq; /* of the latest that was taken or passed over */
	size_t limit, bytes;
	json_t *faults;
	bool missed;
};

static bool has_room(const struct reading *reading)
{
	return json_array_size(reading->faults) < reading->limit && reading->bytes < PAGE_BYTES_MAX;
}

static void take(struct reading *reading, uint64_t seq, json_t *fault)
{
	reading->missed |= seq != reading->seq + 1;
	reading->seq = seq;
	reading->faults = report_append(reading->faults, fault);
}

static uint64_t seq_of(const json_t *entry)
{
	return json_integer_value(json_object_get(entry, "seq"));
}

/* Then a disk that cannot even be read holds up no news. */
static bool memory_goes_on_from(const json_t *unsaved, uint64_t seq)
{
	return json_array_size(unsaved) && seq_of(json_array_get(unsaved, 0)) <= seq + 1;
}

static int read_disk(struct fault_log *log, struct reading *reading, uint64_t shown_seq,
                     struct error *error)
{
	struct sql *sql = reader_begin(log->database, reading->reader);
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT seq, document FROM revisions WHERE seq > ?1 AND seq <= ?2 ORDER BY seq",
		SQL_INT(reading->seq), SQL_INT(shown_seq));

	while (has_room(reading) && sql_row(sql, row)) {
		json_t *fault = sql_object_at(sql, row, 1);

		reading->bytes += sqlite3_column_bytes(row, 1);
		if (fault)
			take(reading, sqlite3_column_int64(row, 0), fault);
	}
	/* What a damaged file has lost must not hold up the news either. */
	return reader_end(log->database, sql, error) && !log->database->damaged ? -EIO : 0;
}

/* Memory is copied first, since a revision leaves it only for the disk. */
static int read_on(struct fault_log *log, struct reading *reading, struct error *error)
{
	json_t *entry;
	size_t i;

	pthread_mutex_lock(&log->lock);

	uint64_t shown_seq = log->shown_seq;
	json_t *unsaved = json_copy(log->unsaved);

	pthread_mutex_unlock(&log->lock);

	int status = memory_goes_on_from(unsaved, reading->seq)
	                     ? 0
	                     : read_disk(log, reading, shown_seq, error);

	json_array_foreach(status ? NULL : unsaved, i, entry) {
		uint64_t seq = seq_of(entry);

		if (seq > reading->seq && seq <= shown_seq && has_room(reading))
			take(reading, seq, json_incref(json_object_get(entry, "fault")));
	}
	if (status == 0 && (!unsaved || !reading->faults))
		status = error_set(error, ENOMEM, "out of memory");
	if (status == 0 && has_room(reading) && reading->seq < shown_seq) {
		reading->missed = true;
		reading->seq = shown_seq;
	}
	json_decref(unsaved);
	return status;
}

uint64_t fault_feed_last(struct fault_log *log)
{
	pthread_mutex_lock(&log->lock);

	uint64_t shown_seq = log->shown_seq;

	pthread_mutex_unlock(&log->lock);
	return shown_seq;
}

int fault_feed_events(struct fault_log *log, enum reader reader, uint64_t after, size_t limit,
                      json_t **answer, struct error *error)
{
	uint64_t shown_seq = fault_feed_last(log);
	struct reading reading = {.reader = reader,
	                          .seq = MIN_OF(after, shown_seq),
	                          .limit = limit,
	                          .faults = json_array(),
	                          .missed = after > shown_seq};
	int status = after < shown_seq ? read_on(log, &reading, error) : 0;

	*answer = status ? NULL
	                 : json_pack("{sO sI sb}", "events", reading.faults, "next",
	                             (json_int_t)reading.seq, "missed", reading.missed);
	json_decref(reading.faults);
	return status;
}

json_t *fault_feed_outbox(struct fault_log *log, size_t limit)
{
	struct reading reading = {.reader = READER_WRITER,
	                          .seq = log->exported_seq,
	                          .limit = limit,
	                          .faults = json_array()};
	struct error error;

	if (reading.seq < log->shown_seq && read_on(log, &reading, &error) == 0 &&
	    json_array_size(reading.faults) == 0)
		log->exported_seq = reading.seq;
	return reading.faults;
}

/* Moves past a revision if it was handed out. Others that were may have been dropped since. */
static bool pass(struct fault_log *log, const json_t *revisions, uint64_t seq, uint32_t id,
                 uint32_t revision)
{
	json_t *fault;
	size_t i;

	json_array_foreach(revisions, i, fault) {
		if (fault_number(fault, "id") == id && fault_number(fault, "revision") == revision)
			log->exported_seq = MAX_OF(log->exported_seq, seq);
	}
	return seq <= log->exported_seq;
}

/* Returns whether it got to the end of those on the disk. */
static bool pass_saved(struct fault_log *log, const json_t *revisions)
{
	struct sql *sql = reader_begin(log->database, READER_WRITER);
	sqlite3_stmt *row = sql_query(
		sql, "SELECT seq, fault, revision FROM revisions WHERE seq > ?1 ORDER BY seq",
		SQL_INT(log->exported_seq));
	bool passing = true;

	while (passing && sql_row(sql, row))
		passing = pass(log, revisions, sqlite3_column_int64(row, 0),
		               sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2));
	return (reader_end(log->database, sql, NULL) == 0 || log->database->damaged) && passing;
}

void fault_feed_exported(struct fault_log *log, const json_t *revisions)
{
	bool passing =
		memory_goes_on_from(log->unsaved, log->exported_seq) || pass_saved(log, revisions);

	for (size_t i = 0; passing && i < json_array_size(log->unsaved); i++) {
		const json_t *entry = json_array_get(log->unsaved, i);
		const json_t *fault = json_object_get(entry, "fault");

		passing = pass(log, revisions, seq_of(entry), fault_number(fault, "id"),
		               fault_number(fault, "revision"));
	}
}
