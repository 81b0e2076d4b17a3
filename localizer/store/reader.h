/*
 * Chooses the connection for a read. The thread that may write uses its own: behind the clients
 * that queue for the others, new faults would wait for as long as those cared to ask.
 */
#pragma once

#include "localizer/store/database.h"

enum reader {
	READER_ANY,    /* as database_read() */
	READER_WRITER, /* outside a transaction */
};

struct sql *reader_begin(struct database *database, enum reader reader);
/* Returns 0 or -EIO. `error` may be NULL. */
int reader_end(struct database *database, struct sql *sql, struct error *error);
