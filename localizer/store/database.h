/* history.db: its creation and migration, its one writer, its readers, and whether it works. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "common/base/error.h"
#include "localizer/store/sql.h"

#define DATABASE_NAME "history.db"
/* Further readers wait their turn. */
#define DATABASE_READERS 4
/* A file up to this size is checked whole at the start; a larger one as it is read. */
#define DATABASE_CHECKED_BYTES (64 << 20)

struct database {
	char path[PATH_MAX + NAME_MAX];
	char draft[48];        /* the name of the history in memory */
	_Atomic bool is_draft; /* the disk has had no room for a new one yet */
	struct sql writer;
	bool durable;  /* of the writer's present setting */
	bool unsynced; /* commits would outlast the process, but not yet the machine */
	uint64_t failures, failed_ns, failing_since_ns; /* the last is 0 while all is well */
	struct error problem;
	_Atomic bool damaged; /* so nothing more is written */

	pthread_mutex_t lock;
	pthread_cond_t turns[DATABASE_READERS * 16];
	uint64_t tickets, returned;
	unsigned n_idle;
	struct sql *idle[DATABASE_READERS], readers[DATABASE_READERS];
	bool on_draft[DATABASE_READERS];
};

/* Fills a new file, in the transaction that makes its tables. Returns 0 or -errno. */
struct database_seed {
	int (*fill)(void *context, struct sql *sql, struct error *error);
	void *context;
};

/*
 * Opens the folder's file and takes it through the steps that it lacks, or makes it. One that is
 * damaged or newer is left as it is. It must be zeroed. Returns 0, 1 if the history is new, or
 * -errno; database_close() is due either way.
 */
int database_open(struct database *database, const char *folder, const char *const *steps,
                  struct database_seed seed, struct error *error);
void database_close(struct database *database);

/* One thread at a time may write. A durable transaction is on the disk when it has committed. */
struct sql *database_begin(struct database *database, bool durable);
/* Returns 0, or -EIO and notes the problem. `error` may be NULL. */
int database_commit(struct database *database, struct error *error);
/* Whether the latest write failed so recently that one which can wait should. */
bool database_is_resting(const struct database *database);
/* Makes earlier commits durable, and declares a problem over once writes have worked a while. */
void database_tick(struct database *database, bool caught_up);

/* Any thread may read. It sees one state of the file until it gives the connection back. */
struct sql *database_read(struct database *database);
/* Returns 0 or -EIO. `error` may be NULL. */
int database_end_read(struct database *database, struct sql *sql, struct error *error);
