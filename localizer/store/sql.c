#include "localizer/store/sql.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/report/reporter.h"

/* Only another program can hold a lock, and faults must not wait long for it. */
#define BUSY_TIMEOUT_MS 100

void sql_fail(struct sql *sql, int failure, const char *cause)
{
	if (sql->failure)
		return;
	sql->failure = failure;
	snprintf(sql->cause, sizeof(sql->cause), "%s", cause);
}

static void check(struct sql *sql, int code)
{
	if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return;

	int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN
	                    ? sqlite3_system_errno(sql->connection)
	                    : 0;

	if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT)
		sql_fail(sql, SQLITE_FULL, "the disk is full");
	else
		sql_fail(sql, code, cause ? strerror(cause) : sqlite3_errmsg(sql->connection));
}

/* Counting memory would take one lock for every allocation of every reader. */
static void configure(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

void sql_open(struct sql *sql, const char *path, int flags)
{
	static pthread_once_t configured = PTHREAD_ONCE_INIT;

	pthread_once(&configured, configure);
	*sql = (struct sql){0};
	check(sql, sqlite3_open_v2(path, &sql->connection, flags | SQLITE_OPEN_NOMUTEX, NULL));
	if (sql->failure)
		return;
	/* Otherwise a statement that may use a partial index is compiled again for each binding. */
	sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
	sqlite3_busy_timeout(sql->connection, BUSY_TIMEOUT_MS);
	/* The log's files keep their room, so that the history opens on a disk that has filled. */
	sqlite3_file_control(sql->connection, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
}

void sql_close(struct sql *sql)
{
	while (sql->n_statements)
		sqlite3_finalize(sql->statements[--sql->n_statements].prepared);
	sqlite3_close(sql->connection);
	sql->connection = NULL;
}

void sql_copy(struct sql *sql, struct sql *source)
{
	if (sql->failure)
		return;

	sqlite3_backup *backup =
		sqlite3_backup_init(sql->connection, "main", source->connection, "main");
	int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(sql->connection);

	sqlite3_backup_finish(backup);
	check(sql, code & 0xff);
}

void sql_script(struct sql *sql, const char *script)
{
	if (!sql->failure)
		check(sql, sqlite3_exec(sql->connection, script, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
	sqlite3_stmt *prepared = NULL;

	for (unsigned i = 0; i < sql->n_statements; i++)
		if (sql->statements[i].text == text)
			return sql->statements[i].prepared;
	if (sql->n_statements == SQL_STATEMENTS_MAX)
		sql_fail(sql, SQLITE_INTERNAL, "raise SQL_STATEMENTS_MAX");
	else
		check(sql, sqlite3_prepare_v2(sql->connection, text, -1, &prepared, NULL));
	if (prepared) {
		sql->statements[sql->n_statements].text = text;
		sql->statements[sql->n_statements++].prepared = prepared;
	}
	return prepared;
}

static int bind_json(sqlite3_stmt *statement, int place, const json_t *json)
{
	char *text = json ? json_dumps(json, REPORT_DUMP_FLAGS) : NULL;

	return json && !text ? SQLITE_NOMEM : sqlite3_bind_text(statement, place, text, -1, free);
}

static int bind_value(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
	switch (value->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(statement, place, value->integer);
	case SQLITE_FLOAT:
		return sqlite3_bind_double(statement, place, value->real);
	case SQLITE_TEXT:
		return sqlite3_bind_text(statement, place, value->text, -1, SQLITE_TRANSIENT);
	case SQL_TYPE_JSON:
		return bind_json(statement, place, value->json);
	default:
		return sqlite3_bind_null(statement, place);
	}
}

sqlite3_stmt *sql_bind(struct sql *sql, const char *text, const struct sql_value *values)
{
	sqlite3_stmt *statement = sql->failure ? NULL : prepare(sql, text);

	sqlite3_reset(statement);
	for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
		check(sql, bind_value(statement, i + 1, &values[i]));
	return statement;
}

bool sql_row(struct sql *sql, sqlite3_stmt *statement)
{
	int code = sql->failure ? SQLITE_DONE : sqlite3_step(statement);

	check(sql, code);
	return code == SQLITE_ROW;
}

int64_t sql_first(struct sql *sql, const char *text, const struct sql_value *values)
{
	sqlite3_stmt *statement = sql_bind(sql, text, values);
	int64_t first = sql_row(sql, statement) ? sqlite3_column_int64(statement, 0) : 0;

	sqlite3_reset(statement);
	return first;
}

const char *sql_text_at(sqlite3_stmt *statement, int column)
{
	const unsigned char *text = sqlite3_column_text(statement, column);

	return text ? (const char *)text : "";
}

json_t *sql_object_at(struct sql *sql, sqlite3_stmt *statement, int column)
{
	json_error_t problem = {0};

	if (sqlite3_column_type(statement, column) == SQLITE_NULL)
		return NULL;

	json_t *json = json_loads(sql_text_at(statement, column), 0, &problem);

	if (json_is_object(json))
		return json;
	json_decref(json);
	if (json_error_code(&problem) == json_error_out_of_memory)
		sql_fail(sql, SQLITE_NOMEM, "out of memory");
	else
		sql_fail(sql, SQLITE_CORRUPT, "a record is not a JSON object");
	return NULL;
}

int sql_finish(struct sql *sql)
{
	for (unsigned i = 0; i < sql->n_statements; i++)
		sqlite3_reset(sql->statements[i].prepared);
	if (!sql->failure && !sqlite3_get_autocommit(sql->connection))
		sql_run(sql, "COMMIT");
	if (sql->connection && !sqlite3_get_autocommit(sql->connection))
		sqlite3_exec(sql->connection, "ROLLBACK", NULL, NULL, NULL);

	int failure = sql->failure;

	sql->failure = 0;
	return failure;
}
