#include "localizer/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "common/service/log.h"

#define APPLICATION_ID 0x464c544e /* "FLTN" */
#define RETRY_NS NS_PER_S
/* A small write can fit where a large one does not. */
#define RECOVERED_AFTER_NS (3 * NS_PER_S)
#define FILE_PATH_SIZE (PATH_MAX + NAME_MAX + 16)

static bool is_damage(int failure)
{
	return failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB;
}

static int describe(const struct database *database, const char *verb, int failure,
                    const char *cause, struct error *error)
{
	if (is_damage(failure))
		return error_set(error, EIO,
		                 "%s is damaged: %s; restore it from a backup, or move it and its "
		                 "-wal file away to start without what it holds",
		                 database->path, cause);
	return error_set(error, EIO, "cannot %s %s: %s; check the room and the rights there", verb,
	                 database->path, cause);
}

static int finish(const struct database *database, struct sql *sql, const char *verb,
                  struct error *error)
{
	int failure = sql_finish(sql);

	return failure ? describe(database, verb, failure, sql->cause, error) : 0;
}

static int64_t count_steps(const char *const *steps)
{
	int64_t count = 0;

	while (steps[count])
		count++;
	return count;
}

static void migrate(struct sql *sql, const char *const *steps, int64_t version)
{
	char stamp[96];

	sql_script(sql, "BEGIN IMMEDIATE");
	for (; steps[version]; version++)
		sql_script(sql, steps[version]);
	snprintf(stamp, sizeof(stamp), "PRAGMA application_id = %d; PRAGMA user_version = %lld",
	         APPLICATION_ID, (long long)version);
	sql_script(sql, stamp);
}

static void remove_file(const char *path, const char *suffix)
{
	char name[FILE_PATH_SIZE];

	snprintf(name, sizeof(name), "%s%s", path, suffix);
	unlink(name);
}

static int put_in_place(const char *fresh, const char *path)
{
	char folder[FILE_PATH_SIZE];

	snprintf(folder, sizeof(folder), "%s", path);

	int fd = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A log that outlived its file would be played into the new one. */
	remove_file(path, "-wal");
	remove_file(path, "-shm");

	int status = fd < 0 || rename(fresh, path) || fsync(fd) ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return status;
}

/* A new history is made in memory, where its readers can use it until the disk has room. */
static int draft(struct database *database, const char *const *steps, struct database_seed seed,
                 struct error *error)
{
	struct sql *sql = &database->writer;

	snprintf(database->draft, sizeof(database->draft), "file:/%p?vfs=memdb", (void *)database);
	database->is_draft = true;
	sql_open(sql, database->draft,
	         SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI);
	if (!sql->failure)
		sqlite3_file_control(sql->connection, "main", SQLITE_FCNTL_SIZE_LIMIT,
		                     &(sqlite3_int64){INT64_MAX});
	sql_script(sql, "PRAGMA auto_vacuum = INCREMENTAL");
	migrate(sql, steps, 0);

	int status = seed.fill ? seed.fill(seed.context, sql, error) : 0;

	return status ? status : finish(database, sql, "create", error);
}

static void set_up_log(struct sql *sql)
{
	sql_script(sql, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216;"
	                "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
	/* The first read makes the log's index, which takes room too. */
	sql_run(sql, "PRAGMA user_version");
}

/* Under another name first, so that a file by the real one is always whole. */
static void write_draft(struct database *database)
{
	char fresh[FILE_PATH_SIZE];
	struct sql file;
	int status;

	snprintf(fresh, sizeof(fresh), "%s.new", database->path);
	unlink(fresh);
	sql_open(&file, fresh, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	sql_script(&file, "PRAGMA journal_mode = OFF");
	sql_copy(&file, &database->writer);
	sql_close(&file);
	if (!file.failure && (status = put_in_place(fresh, database->path)))
		sql_fail(&file, status == -ENOSPC ? SQLITE_FULL : SQLITE_IOERR, strerror(-status));
	unlink(fresh);
	if (!file.failure) {
		sql_open(&file, database->path, SQLITE_OPEN_READWRITE);
		set_up_log(&file);
		if (file.failure)
			unlink(database->path);
	}
	if (file.failure) {
		sql_close(&file);
		sql_fail(&database->writer, file.failure, file.cause);
		return;
	}
	sql_close(&database->writer);
	database->writer = file;
	database->durable = true;
	database->is_draft = false;
}

static void check_pages(struct sql *sql)
{
	sqlite3_stmt *report = sql_query(sql, "PRAGMA quick_check(1)");

	if (sql_row(sql, report) && strcmp(sql_text_at(report, 0), "ok") != 0)
		sql_fail(sql, SQLITE_CORRUPT, "its pages do not fit together");
}

/* Read-only, since even closing a connection that may write changes the file. */
static int inspect(struct database *database, int64_t latest, int64_t *version, struct error *error)
{
	struct sql *sql = &database->writer;
	struct stat file = {0};

	/* SQLite would delete the log of an empty file. */
	if (stat(database->path, &file) == 0 && file.st_size == 0)
		return describe(database, "open", SQLITE_CORRUPT, "it is empty", error);
	sql_open(sql, database->path, SQLITE_OPEN_READONLY);
	*version = sql_run(sql, "PRAGMA user_version");
	if (sql_run(sql, "PRAGMA application_id") != APPLICATION_ID || *version < 1)
		sql_fail(sql, SQLITE_NOTADB, "it is not a history of Faultline's");
	if (*version <= latest && file.st_size <= DATABASE_CHECKED_BYTES)
		check_pages(sql);

	int status = finish(database, sql, "open", error);

	sql_close(sql);
	if (status == 0 && *version > latest)
		return error_set(error, EINVAL,
		                 "%s has schema version %lld, and this Faultline knows only up to "
		                 "%lld; run the newer one that wrote it, or move the file away",
		                 database->path, (long long)*version, (long long)latest);
	return status;
}

static int open_file(struct database *database, const char *const *steps, struct error *error)
{
	struct sql *sql = &database->writer;
	int64_t version = 0;
	int status = inspect(database, count_steps(steps), &version, error);

	if (status)
		return status;
	sql_open(sql, database->path, SQLITE_OPEN_READWRITE);
	/* Until the start has read all that it needs, the file may yet prove damaged. */
	if (sql->connection)
		sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	set_up_log(sql);
	database->durable = true;
	if (steps[version])
		migrate(sql, steps, version);
	return finish(database, sql, steps[version] ? "migrate" : "open", error);
}

int database_open(struct database *database, const char *folder, const char *const *steps,
                  struct database_seed seed, struct error *error)
{
	pthread_mutex_init(&database->lock, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(database->turns); i++)
		pthread_cond_init(&database->turns[i], NULL);
	for (; database->n_idle < DATABASE_READERS; database->n_idle++)
		database->idle[database->n_idle] = &database->readers[database->n_idle];
	snprintf(database->path, sizeof(database->path), "%s/" DATABASE_NAME, folder);
	if (access(database->path, F_OK) == 0 || errno != ENOENT)
		return open_file(database, steps, error);

	int status = draft(database, steps, seed, error);

	if (status)
		return status;
	write_draft(database);
	if (database->writer.failure != SQLITE_FULL)
		return finish(database, &database->writer, "create", error) ? -EIO : 1;
	database_commit(database, NULL);
	return 1;
}

void database_close(struct database *database)
{
	sqlite3 *writer = database->writer.connection;

	for (unsigned i = 0; i < DATABASE_READERS; i++)
		sql_close(&database->readers[i]);
	if (writer && !database->damaged && sqlite3_total_changes(writer))
		sqlite3_db_config(writer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	sql_close(&database->writer);
}

struct sql *database_begin(struct database *database, bool durable)
{
	struct sql *sql = &database->writer;

	if (database->is_draft)
		write_draft(database);
	if (database->damaged)
		sql_fail(sql, SQLITE_CORRUPT, "a part of it could not be read");
	if (durable != database->durable)
		sql_script(sql,
		           durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
	if (!sql->failure)
		database->durable = durable;
	sql_run(sql, "BEGIN IMMEDIATE");
	/* A transaction that changes nothing syncs nothing. */
	if (durable)
		sql_run(sql, "UPDATE marks SET syncs = syncs + 1");
	return sql;
}

int database_commit(struct database *database, struct error *error)
{
	int failure = sql_finish(&database->writer);

	if (!failure) {
		database->unsynced = !database->durable;
		return 0;
	}
	describe(database, "write", failure, database->writer.cause, &database->problem);
	if (error)
		*error = database->problem;
	if (is_damage(failure))
		database->damaged = true;
	database->failures++;
	database->failed_ns = clock_now_ns();
	if (!database->failing_since_ns) {
		database->failing_since_ns = database->failed_ns;
		log_warning("history is degraded, and detection goes on: %s",
		            database->problem.text);
	}
	return -EIO;
}

bool database_is_resting(const struct database *database)
{
	return database->failed_ns && clock_now_ns() < database->failed_ns + RETRY_NS;
}

void database_tick(struct database *database, bool caught_up)
{
	bool failing = database->failing_since_ns != 0;
	bool may_recover =
		failing && caught_up && clock_now_ns() > database->failed_ns + RECOVERED_AFTER_NS;

	if (database_is_resting(database) ||
	    !(database->unsynced || may_recover || database->damaged))
		return;
	database_begin(database, true);
	if (database_commit(database, NULL) == 0 && may_recover) {
		database->failing_since_ns = 0;
		log_info("history is being written again");
	}
}

static pthread_cond_t *turn_of(struct database *database, uint64_t ticket)
{
	return &database->turns[ticket % ARRAY_SIZE(database->turns)];
}

/* Readers connect when they are first needed, and again once a draft has become a file. */
static void connect_reader(struct database *database, struct sql *sql)
{
	bool *on_draft = &database->on_draft[sql - database->readers];

	if (sql->connection && *on_draft == database->is_draft)
		return;
	*on_draft = database->is_draft;
	sql_close(sql);
	sql_open(sql, *on_draft ? database->draft : database->path,
	         SQLITE_OPEN_READONLY | (*on_draft ? SQLITE_OPEN_URI : 0));
	sql_script(sql, "PRAGMA cache_size = -8192; PRAGMA temp_store = MEMORY");
	if (sql->failure)
		sql_close(sql);
}

/* In the order of arrival, since a reader that is overtaken again and again makes a long tail. */
struct sql *database_read(struct database *database)
{
	pthread_mutex_lock(&database->lock);

	uint64_t ticket = database->tickets++;

	while (ticket >= database->returned + DATABASE_READERS)
		pthread_cond_wait(turn_of(database, ticket), &database->lock);

	struct sql *sql = database->idle[--database->n_idle];

	pthread_mutex_unlock(&database->lock);
	connect_reader(database, sql);
	sql_run(sql, "BEGIN");
	return sql;
}

int database_end_read(struct database *database, struct sql *sql, struct error *error)
{
	int failure = sql_finish(sql);

	if (is_damage(failure))
		database->damaged = true;
	if (failure && error)
		describe(database, "read", failure, sql->cause, error);
	pthread_mutex_lock(&database->lock);
	database->idle[database->n_idle++] = sql;
	pthread_cond_broadcast(turn_of(database, database->returned++ + DATABASE_READERS));
	pthread_mutex_unlock(&database->lock);
	return failure ? -EIO : 0;
}
