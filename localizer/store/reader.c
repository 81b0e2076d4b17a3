#include "localizer/store/reader.h"

#include <errno.h>

struct sql *reader_begin(struct database *database, enum reader reader)
{
	if (reader == READER_ANY)
		return database_read(database);
	sql_run(&database->writer, "BEGIN");
	return &database->writer;
}

int reader_end(struct database *database, struct sql *sql, struct error *error)
{
	if (sql != &database->writer)
		return database_end_read(database, sql, error);

	int failure = sql_finish(sql);

	if (failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB)
		database->damaged = true;
	if (failure && error)
		error_format(error, "cannot read %s: %s", database->path, sql->cause);
	return failure ? -EIO : 0;
}
