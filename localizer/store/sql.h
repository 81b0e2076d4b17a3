/*
 * One SQLite connection, for one thread at a time. The first failure sticks and later calls do
 * nothing, so the one test in sql_finish() covers a run of them.
 */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#define SQL_STATEMENTS_MAX 64

struct sql {
	sqlite3 *connection;
	int failure; /* SQLite's primary code, or 0 */
	char cause[256];
	unsigned n_statements;
	struct {
		const char *text;
		sqlite3_stmt *prepared;
	} statements[SQL_STATEMENTS_MAX];
};

struct sql_value {
	int type;
	union {
		int64_t integer;
		double real;
		const char *text;
		const json_t *json;
	};
};

#define SQL_TYPE_JSON (-1)
#define SQL_INT(value)                                      \
	{                                                   \
		SQLITE_INTEGER, .integer = (int64_t)(value) \
	}
#define SQL_INT_OR_NULL(value)                                                      \
	{                                                                           \
		(value) ? SQLITE_INTEGER : SQLITE_NULL, .integer = (int64_t)(value) \
	}
#define SQL_REAL(value)                       \
	{                                     \
		SQLITE_FLOAT, .real = (value) \
	}
/* These two take NULL for NULL. */
#define SQL_TEXT(value)                      \
	{                                    \
		SQLITE_TEXT, .text = (value) \
	}
#define SQL_JSON(value)                        \
	{                                      \
		SQL_TYPE_JSON, .json = (value) \
	}

/* sql_close() is due even if it fails. */
void sql_open(struct sql *sql, const char *path, int flags);
void sql_close(struct sql *sql);

/* Replaces its whole database with another's. */
void sql_copy(struct sql *sql, struct sql *source);
/* Runs statements that take no values. */
void sql_script(struct sql *sql, const char *script);

/* The text must be a literal, since statements are kept by its address. Values bind from ?1 on. */
sqlite3_stmt *sql_bind(struct sql *sql, const char *text, const struct sql_value *values);
#define SQL_VALUES(...) (&((const struct sql_value[]){{0}, __VA_ARGS__})[1])
#define sql_query(sql, text, ...) sql_bind(sql, text, SQL_VALUES(__VA_ARGS__))
/* Moves to the next row. Returns false past the last, and after a failure. */
bool sql_row(struct sql *sql, sqlite3_stmt *statement);
/* Runs a statement, and returns the first column of its first row, or 0. */
int64_t sql_first(struct sql *sql, const char *text, const struct sql_value *values);
#define sql_run(sql, text, ...) sql_first(sql, text, SQL_VALUES(__VA_ARGS__))

/* "" for NULL. It lasts until the next row. */
const char *sql_text_at(sqlite3_stmt *statement, int column);
/* A new reference. NULL for NULL, and after a failure, which anything but an object is. */
json_t *sql_object_at(struct sql *sql, sqlite3_stmt *statement, int column);

void sql_fail(struct sql *sql, int failure, const char *cause);
/* Commits or, after a failure, rolls back. Returns the failure and clears it, but not the cause. */
int sql_finish(struct sql *sql);
