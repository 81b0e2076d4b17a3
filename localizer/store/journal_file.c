#include "localizer/store/journal_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/service/log.h"
#include "localizer/report/action_report.h"
#include "localizer/store/sql.h"

#define JOURNAL_VERSION 1

/* The flows are apart, since SQLite rewrites a whole row when any of it changes. */
static const char schema[] =
	"BEGIN;"
	"CREATE TABLE actions (id INTEGER PRIMARY KEY, action TEXT NOT NULL);"
	"CREATE TABLE flows (id INTEGER PRIMARY KEY, flows TEXT NOT NULL);"
	"CREATE TABLE kill_switch (id INTEGER PRIMARY KEY, state TEXT NOT NULL);"
	"PRAGMA user_version = 1;";

struct journal_file {
	const struct reporter *reporter;
	char path[PATH_MAX + 16];
	struct sql sql;
	bool loaded, failing;
};

struct journal_file *journal_file_new(const struct reporter *reporter, const char *state_dir)
{
	struct journal_file *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	file->reporter = reporter;
	snprintf(file->path, sizeof(file->path), "%s/actions.db", state_dir);
	return file;
}

void journal_file_free(struct journal_file *file)
{
	if (file)
		sql_close(&file->sql);
	free(file);
}

static void load_action(struct journal_file *file, sqlite3_stmt *row, struct journal *journal)
{
	json_t *json = sql_object_at(&file->sql, row, 0),
	       *flows = sql_object_at(&file->sql, row, 1);
	struct action action = {0};
	struct error error = {"out of memory"};

	if (json &&
	    recall_action(file->reporter, json, json_object_get(flows, "flows"), &action, &error)) {
		error_prefix(&error, "action %u", action.id);
		sql_fail(&file->sql, SQLITE_CORRUPT, error.text);
		action_fini(&action);
	} else if (json && journal_restore(journal, &action)) {
		sql_fail(&file->sql, SQLITE_NOMEM, "there is no room for its actions");
	}
	json_decref(json);
	json_decref(flows);
}

static void load_rows(struct journal_file *file, struct journal *journal)
{
	struct sql *sql = &file->sql;
	sqlite3_stmt *rows = sql_bind(sql, "SELECT state FROM kill_switch", NULL);

	while (sql_row(sql, rows)) {
		json_t *state = sql_object_at(sql, rows, 0);

		journal->kill_switch = recall_kill_switch(state);
		json_decref(state);
	}
	rows = sql_bind(sql,
	                "SELECT action, flows FROM actions LEFT JOIN flows USING (id) ORDER BY id",
	                NULL);
	while (sql_row(sql, rows))
		load_action(file, rows, journal);
}

static void open_file(struct journal_file *file, int flags)
{
	sql_open(&file->sql, file->path, SQLITE_OPEN_READWRITE | flags);
	sql_script(&file->sql, "PRAGMA synchronous = FULL");
}

static bool is_read_only(const struct journal_file *file)
{
	return !file->sql.connection || sqlite3_db_readonly(file->sql.connection, "main") == 1;
}

int journal_file_load(struct journal_file *file, struct journal *journal, struct error *error)
{
	struct sql *sql = &file->sql;
	struct stat status;
	bool exists = stat(file->path, &status) == 0;

	/* SQLite would take it for a new one, and what is on the switches would be forgotten. */
	if (exists && status.st_size == 0)
		return error_set(error, EIO, "%.700s: it has been emptied", file->path);
	open_file(file, SQLITE_OPEN_CREATE);

	int64_t version = sql_first(sql, "PRAGMA user_version", NULL);

	if (version > JOURNAL_VERSION)
		sql_fail(sql, SQLITE_MISMATCH, "a later release wrote it");
	else if (version == 0)
		sql_script(sql, schema);
	load_rows(file, journal);
	file->loaded = sql_finish(sql) == 0;
	journal->failing = is_read_only(file);
	if (!exists && !file->loaded && stat(file->path, &status) == 0 && status.st_size == 0)
		unlink(file->path);
	return file->loaded ? 0 : error_set(error, EIO, "%.700s: %s", file->path, sql->cause);
}

static int commit(struct journal_file *file)
{
	bool failed = sql_finish(&file->sql);

	if (failed && !file->failing)
		log_warning("cannot write %s: %s; no action begins until that works", file->path,
		            file->sql.cause);
	file->failing = failed;
	/* A file that was opened for reading only stays so, whatever becomes of its mode. */
	if (failed && is_read_only(file) && access(file->path, W_OK) == 0) {
		sql_close(&file->sql);
		open_file(file, 0);
	}
	return failed ? -EIO : 0;
}

/* Takes the reference. */
static void put(struct sql *sql, const char *statement, uint32_t id, json_t *json)
{
	if (json)
		sql_run(sql, statement, SQL_INT(id), SQL_JSON(json));
	else
		sql_fail(sql, SQLITE_NOMEM, "out of memory");
	json_decref(json);
}

static int write_action(void *context, const struct action *action, bool with_pins)
{
	struct journal_file *file = context;

	if (!file->loaded)
		return -EIO;
	sql_script(&file->sql, "BEGIN");
	put(&file->sql, "REPLACE INTO actions VALUES (?1, ?2)", action->id,
	    report_action(file->reporter, action));
	if (with_pins)
		put(&file->sql, "REPLACE INTO flows VALUES (?1, ?2)", action->id,
		    json_pack("{so}", "flows", report_pins(file->reporter, action, SIZE_MAX)));
	return commit(file);
}

static int write_switch(void *context, const struct kill_switch *state)
{
	struct journal_file *file = context;

	if (!file->loaded)
		return -EIO;
	put(&file->sql, "REPLACE INTO kill_switch VALUES (?1, ?2)", 1, report_kill_switch(state));
	return commit(file);
}

static void erase(void *context, uint32_t id)
{
	struct journal_file *file = context;

	if (!file->loaded)
		return;
	sql_script(&file->sql, "BEGIN");
	sql_run(&file->sql, "DELETE FROM actions WHERE id = ?1", SQL_INT(id));
	sql_run(&file->sql, "DELETE FROM flows WHERE id = ?1", SQL_INT(id));
	commit(file);
}

struct journal_sink journal_file_sink(struct journal_file *file)
{
	return (struct journal_sink){write_action, write_switch, erase, file};
}
