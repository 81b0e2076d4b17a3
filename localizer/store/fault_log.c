#include "localizer/store/fault_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/units.h"
#include "localizer/report/reporter.h"
#include "localizer/store/fault_rows.h"

#define ID_TEXT_SIZE 16

/*
 * How far ids and revisions have got, so that no number is used twice after the history was lost or
 * restored. Overwriting a file takes no new room, so this also outlasts a crash on a full disk.
 */
struct marks {
	uint64_t next_id, last_seq;
};

static json_t *fault_of(const json_t *entry)
{
	return json_object_get(entry, "fault");
}

static uint64_t seq_of(const json_t *entry)
{
	return json_integer_value(json_object_get(entry, "seq"));
}

static const char *key_of(uint32_t id, char text[ID_TEXT_SIZE])
{
	snprintf(text, ID_TEXT_SIZE, "%u", id);
	return text;
}

static size_t count_ranks(const json_t *entry)
{
	size_t i, count = 0;
	json_t *job;

	json_array_foreach(json_object_get(fault_of(entry), "jobs"), i, job)
		count += json_array_size(json_object_get(job, "ranks"));
	return count;
}

/* Takes both references. */
static json_t *new_entry(const struct fault_log *log, json_t *fault, json_t *sketch, uint64_t seq)
{
	json_t *terms = fault_terms(log->topology, fault);

	return json_pack("{so so so* sI}", "fault", fault, "terms", terms, "sketch", sketch, "seq",
	                 (json_int_t)seq);
}

static void set_live(struct fault_log *log, json_t *entry)
{
	char key[ID_TEXT_SIZE];

	json_object_set(log->live, key_of(fault_number(fault_of(entry), "id"), key), entry);
}

static bool write_marks(const struct fault_log *log)
{
	struct marks marks = {log->next_id, log->last_seq};

	return pwrite(log->marks_fd, &marks, sizeof(marks), 0) == sizeof(marks);
}

static void read_marks(struct fault_log *log)
{
	char path[sizeof(log->database->path) + 8];
	struct marks marks;

	snprintf(path, sizeof(path), "%s-marks", log->database->path);
	log->marks_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
	if (pread(log->marks_fd, &marks, sizeof(marks), 0) == sizeof(marks) &&
	    marks.next_id <= INT32_MAX && marks.last_seq > log->last_seq &&
	    marks.last_seq - log->last_seq <= INT32_MAX) {
		log->next_id = MAX_OF(log->next_id, marks.next_id);
		log->lost_in_crash = marks.last_seq - log->last_seq;
		log->last_seq = marks.last_seq;
	}
	write_marks(log);
}

static void load(struct fault_log *log, struct sql *sql)
{
	sqlite3_stmt *row =
		sql_query(sql, "SELECT next_fault_id, last_seq, exported_seq FROM marks");

	if (!sql_row(sql, row)) {
		sql_fail(sql, SQLITE_CORRUPT, "its marks are missing");
		return;
	}
	log->next_id = sqlite3_column_int64(row, 0);
	log->last_seq = sqlite3_column_int64(row, 1);
	log->exported_seq = log->saved_exported_seq = sqlite3_column_int64(row, 2);
	row = sql_query(sql, "SELECT document, sketch FROM faults WHERE closed_ns IS NULL");
	while (sql_row(sql, row)) {
		json_t *entry =
			new_entry(log, sql_object_at(sql, row, 0), sql_object_at(sql, row, 1), 0);

		if (entry)
			set_live(log, entry);
		else
			sql_fail(sql, SQLITE_NOMEM, "out of memory");
		json_decref(entry);
	}
}

int fault_log_init(struct fault_log *log, struct database *database,
                   const struct topology *topology, bool exports, struct error *error)
{
	*log = (struct fault_log){.database = database,
	                          .topology = topology,
	                          .exports = exports,
	                          .marks_fd = -1,
	                          .live = json_object(),
	                          .unsaved = json_array()};
	pthread_mutex_init(&log->lock, NULL);
	if (!log->live || !log->unsaved)
		return error_set(error, ENOMEM, "out of memory");

	struct sql *sql = database_read(database);

	load(log, sql);
	if (database_end_read(database, sql, error))
		return -EIO;
	read_marks(log);
	log->shown_seq = log->last_seq;
	if (!exports)
		log->exported_seq = log->last_seq;
	return 0;
}

void fault_log_fini(struct fault_log *log)
{
	if (log->database && log->marks_fd >= 0)
		close(log->marks_fd);
	json_decref(log->live);
	json_decref(log->unsaved);
}

static bool is_live(const struct fault_log *log, const json_t *entry, char key[ID_TEXT_SIZE])
{
	return json_object_get(log->live, key_of(fault_number(fault_of(entry), "id"), key)) ==
	       entry;
}

/* It is saved or given up, so memory keeps it only as an open fault's latest. */
static void let_go(struct fault_log *log, const json_t *entry)
{
	char key[ID_TEXT_SIZE];

	log->unsaved_ranks -= count_ranks(entry);
	if (is_live(log, entry, key) && fault_is_closed(fault_of(entry)))
		json_object_del(log->live, key);
}

/* The oldest revision that a later one supersedes, or else the oldest of a closed fault. */
static size_t least_needed(const struct fault_log *log)
{
	size_t i, closed = SIZE_MAX;
	char key[ID_TEXT_SIZE];
	json_t *entry;

	json_array_foreach(log->unsaved, i, entry) {
		if (!is_live(log, entry, key))
			return i;
		if (closed == SIZE_MAX && fault_is_closed(fault_of(entry)))
			closed = i;
	}
	return closed == SIZE_MAX ? 0 : closed;
}

static void show(struct fault_log *log, bool saved)
{
	size_t count = json_array_size(log->unsaved), first = count, i;
	json_t *entry;

	write_marks(log);
	pthread_mutex_lock(&log->lock);
	while (first && seq_of(json_array_get(log->unsaved, first - 1)) > log->shown_seq)
		first--;
	for (i = first; i < count; i++)
		set_live(log, json_array_get(log->unsaved, i));
	if (saved) {
		json_array_foreach(log->unsaved, i, entry)
			let_go(log, entry);
		json_array_clear(log->unsaved);
	}
	while (json_array_size(log->unsaved) > UNSAVED_MAX ||
	       (json_array_size(log->unsaved) > 1 && log->unsaved_ranks > UNSAVED_RANKS_MAX)) {
		i = least_needed(log);
		let_go(log, json_array_get(log->unsaved, i));
		json_array_remove(log->unsaved, i);
		log->dropped++;
	}
	log->shown_seq = log->last_seq;
	pthread_mutex_unlock(&log->lock);
	if (!log->exports)
		log->exported_seq = log->last_seq;
}

static int save(struct fault_log *log, bool durable, struct error *error)
{
	struct sql *sql = database_begin(log->database, durable);
	uint64_t exported_seq = log->exports ? log->exported_seq : log->last_seq;
	json_t *entry;
	size_t i;

	json_array_foreach(log->unsaved, i, entry) {
		fault_rows_put(sql, fault_of(entry), json_object_get(entry, "terms"),
		               json_object_get(entry, "sketch"));
		fault_rows_put_revision(sql, seq_of(entry), fault_of(entry));
	}
	sql_run(sql, "UPDATE marks SET next_fault_id = ?1, last_seq = ?2, exported_seq = ?3",
	        SQL_INT(log->next_id), SQL_INT(log->last_seq), SQL_INT(exported_seq));
	if (database_commit(log->database, error))
		return -EIO;
	log->saved_exported_seq = exported_seq;
	return 0;
}

static bool push(struct fault_log *log, json_t *fault, json_t *sketch)
{
	uint32_t id = fault_number(fault, "id");
	json_t *entry = new_entry(log, fault, sketch, log->last_seq + 1);

	pthread_mutex_lock(&log->lock);

	bool pushed = json_array_append_new(log->unsaved, entry) == 0;

	pthread_mutex_unlock(&log->lock);
	if (!pushed)
		return false;
	log->last_seq++;
	log->next_id = MAX_OF(log->next_id, id + 1);
	log->unsaved_ranks += count_ranks(entry);
	return true;
}

void fault_log_add(struct fault_log *log, json_t *fault, json_t *sketch)
{
	log->dropped += !push(log, fault, sketch);
}

void fault_log_flush(struct fault_log *log)
{
	bool due = json_array_size(log->unsaved) || log->exported_seq != log->saved_exported_seq;
	bool saved = due && !database_is_resting(log->database) && save(log, false, NULL) == 0;

	if (saved || log->shown_seq != log->last_seq)
		show(log, saved);
}

int fault_log_add_durably(struct fault_log *log, json_t *fault, json_t *sketch, struct error *error)
{
	size_t place = json_array_size(log->unsaved);

	if (!push(log, fault, sketch))
		return error_set(error, ENOMEM, "out of memory");
	if (save(log, true, error) == 0) {
		show(log, true);
		return 0;
	}
	log->last_seq--;
	log->unsaved_ranks -= count_ranks(json_array_get(log->unsaved, place));
	pthread_mutex_lock(&log->lock);
	json_array_remove(log->unsaved, place);
	pthread_mutex_unlock(&log->lock);
	return -EIO;
}

json_t *fault_log_live(struct fault_log *log)
{
	json_t *list = json_array(), *entry;
	const char *key;

	pthread_mutex_lock(&log->lock);
	json_object_foreach(log->live, key, entry)
		list = report_append(list, json_incref(entry));
	pthread_mutex_unlock(&log->lock);
	return list;
}

int fault_log_find(struct fault_log *log, enum reader reader, uint32_t id, json_t **fault,
                   struct error *error)
{
	char key[ID_TEXT_SIZE];

	pthread_mutex_lock(&log->lock);
	*fault = json_incref(fault_of(json_object_get(log->live, key_of(id, key))));
	pthread_mutex_unlock(&log->lock);
	if (*fault)
		return 0;

	struct sql *sql = reader_begin(log->database, reader);
	sqlite3_stmt *row = sql_query(
		sql, "SELECT document FROM faults WHERE id = ?1 AND closed_ns IS NOT NULL",
		SQL_INT(id));

	if (sql_row(sql, row))
		*fault = sql_object_at(sql, row, 0);
	if (reader_end(log->database, sql, error)) {
		json_decref(*fault);
		*fault = NULL;
		return -EIO;
	}
	if (*fault)
		return 0;
	return error_set(error, ENOENT,
	                 "there is no fault %u, or it is no longer kept; see `faultline faults "
	                 "--state all`",
	                 id);
}
