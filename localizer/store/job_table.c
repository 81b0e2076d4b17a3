#include "localizer/store/job_table.h"

#include <errno.h>
#include <string.h>

#include "localizer/store/job_rows.h"

struct load {
	size_t versions, ranks, flows, bytes;
};

static void add_load(struct load *load, const struct job_version *version)
{
	load->versions++;
	load->ranks += version->job ? version->job->n_ranks : 0;
	load->flows += version->job ? version->job->n_flows : 0;
	load->bytes += version->document_bytes;
}

int job_table_init(struct job_table *table, const struct topology *topology,
                   struct database *database, struct error *error)
{
	struct sql *sql = database_read(database);

	table->topology = topology;
	table->database = database;
	job_rows_load(table, sql);
	return database_end_read(database, sql, error);
}

void job_table_fini(struct job_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		job_version_release(table->versions[i]);
}

static struct job_version *find_latest(const struct job_table *table, const char *name)
{
	for (size_t i = table->count; i-- > 0;)
		if (strcmp(table->versions[i]->name, name) == 0)
			return table->versions[i];
	return NULL;
}

static struct job_version *find_current(const struct job_table *table,
                                        bool (*matches)(const struct job_version *, const char *),
                                        const char *text)
{
	for (size_t i = table->count; i-- > 0;)
		if (table->versions[i]->ending == VERSION_CURRENT &&
		    matches(table->versions[i], text))
			return table->versions[i];
	return NULL;
}

/* The place of the version that ended first if the past ones are too many, or else the count. */
static size_t find_surplus(const struct job_table *table)
{
	struct load past = {0};
	size_t first = table->count;

	for (size_t i = 0; i < table->count; i++) {
		if (table->versions[i]->ending == VERSION_CURRENT)
			continue;
		add_load(&past, table->versions[i]);
		if (past.versions == 1 ||
		    table->versions[i]->until_ns < table->versions[first]->until_ns)
			first = i;
	}

	bool too_many = past.versions > PAST_VERSIONS_MAX || past.ranks > PAST_RANKS_MAX ||
	                past.flows > PAST_FLOWS_MAX || past.bytes > PAST_BYTES_MAX;

	return too_many && past.versions > 1 ? first : table->count;
}

static void forget(struct job_table *table, size_t at)
{
	size_t later = --table->count - at;

	job_version_release(table->versions[at]);
	memmove(&table->versions[at], &table->versions[at + 1],
	        later * sizeof(struct job_version *));
	memmove(&table->accounts[at], &table->accounts[at + 1], later * sizeof(struct account));
	memmove(&table->unsaved[at], &table->unsaved[at + 1], later * sizeof(bool));
}

static void forget_surplus(struct job_table *table)
{
	for (size_t at; (at = find_surplus(table)) < table->count;) {
		table->forgotten_ns = MAX_OF(table->forgotten_ns, table->versions[at]->until_ns);
		forget(table, at);
	}
}

void job_table_forget(struct job_table *table, uint64_t until_ns)
{
	for (size_t at = table->count; until_ns && at-- > 0;) {
		if (table->versions[at]->until_ns <= until_ns) {
			forget(table, at);
			table->changes++;
		}
	}
}

static void append(struct job_table *table, struct job_version *version, bool unsaved)
{
	version->serial = ++table->changes;
	table->accounts[table->count] = (struct account){0};
	table->unsaved[table->count] = unsaved;
	table->dirty |= unsaved;
	table->versions[table->count++] = version;
}

bool job_table_restore(struct job_table *table, struct job_version *version)
{
	if (table->count == JOB_VERSIONS_MAX) {
		job_version_release(version);
		return false;
	}
	append(table, version, false);
	forget_surplus(table);
	return true;
}

static void write_unsaved(const struct job_table *table, struct sql *sql)
{
	for (size_t i = 0; table->dirty && i < table->count; i++)
		if (table->unsaved[i])
			job_rows_put(sql, job_row_of(table->versions[i]));
}

static int commit(struct job_table *table, struct error *error)
{
	if (database_commit(table->database, error))
		return -EIO;
	memset(table->unsaved, 0, sizeof(table->unsaved));
	table->dirty = false;
	return 0;
}

void job_table_save(struct job_table *table)
{
	if (!table->dirty || database_is_resting(table->database))
		return;
	write_unsaved(table, database_begin(table->database, false));
	commit(table, NULL);
}

/* Saves the table as it will be once one version has ended and another begun; either may be NULL.
 */
static int save_ahead(struct job_table *table, const struct job_version *ending,
                      enum version_ending how, const struct job_version *beginning,
                      uint64_t unix_ns, struct error *error)
{
	struct sql *sql = database_begin(table->database, true);

	write_unsaved(table, sql);
	if (ending) {
		struct job_row row = job_row_of(ending);

		row.ending = how;
		row.until_ns = MAX_OF(unix_ns, ending->from_ns);
		job_rows_put(sql, row);
	}
	if (beginning)
		job_rows_put(sql, job_row_of(beginning));
	return commit(table, error);
}

static void retire(struct job_table *table, struct job_version *version, enum version_ending ending,
                   uint64_t unix_ns)
{
	/* The date can be set back. Room is made first, so that the caller keeps its version. */
	forget_surplus(table);
	version->until_ns = MAX_OF(unix_ns, version->from_ns);
	version->ending = ending;
	for (size_t i = 0; version->origin == VERSION_INFERRED && i < table->count; i++)
		table->unsaved[i] |= table->versions[i] == version;
	table->dirty |= version->origin == VERSION_INFERRED;
	table->changes++;
}

static int check_room(const struct job_table *table, const struct job_version *version,
                      const struct job_version *replaced, struct error *error)
{
	struct load load = {0};

	add_load(&load, version);
	for (size_t i = 0; i < table->count; i++) {
		const struct job_version *other = table->versions[i];

		if (other != replaced && other->ending == VERSION_CURRENT &&
		    other->origin == version->origin)
			add_load(&load, other);
	}
	if (load.versions <= JOBS_MAX && load.ranks <= JOBS_RANKS_MAX &&
	    load.bytes <= JOBS_BYTES_MAX)
		return 0;
	return error_set(error, E2BIG,
	                 "there is room for %u jobs, with %u ranks and %u MiB of files among them; "
	                 "end those that are over with `faultline job end`",
	                 JOBS_MAX, JOBS_RANKS_MAX, JOBS_BYTES_MAX >> 20);
}

static int admit(struct job_table *table, const struct job_version *version,
                 const struct job_version *replaced, uint64_t unix_ns, struct error *error)
{
	if (version->origin == VERSION_INFERRED && replaced && replaced->origin == VERSION_DECLARED)
		return error_set(error, EEXIST, "a declared job is named %s", version->name);
	if (check_room(table, version, replaced, error))
		return -E2BIG;
	if (version->origin == VERSION_DECLARED &&
	    save_ahead(table, replaced, VERSION_REPLACED, version, unix_ns, error))
		return -EIO;
	return 0;
}

/* A job may be declared long after it started, but its versions never overlap. */
static uint64_t start_of(const struct job *job, const struct job_version *latest, uint64_t unix_ns)
{
	uint64_t start_ns = job->start_ns ? MIN_OF(job->start_ns, unix_ns) : unix_ns;

	return latest ? MAX_OF(start_ns, latest->until_ns) : start_ns;
}

int job_table_put(struct job_table *table, struct job_version *version, uint64_t unix_ns,
                  const struct job_version **current, struct error *error)
{
	struct job_version *replaced = find_current(table, job_version_has_name, version->name);
	const struct job_version *latest = find_latest(table, version->name);

	if (replaced && json_equal(replaced->document, version->document)) {
		job_version_release(version);
		*current = replaced;
		return 1;
	}
	version->number = latest ? latest->number + 1 : 1;
	version->known_ns = unix_ns;
	version->from_ns = replaced ? unix_ns : start_of(version->job, latest, unix_ns);

	int status = admit(table, version, replaced, unix_ns, error);

	if (status) {
		job_version_release(version);
		return status;
	}
	if (replaced)
		retire(table, replaced, VERSION_REPLACED, unix_ns);
	append(table, version, version->origin == VERSION_INFERRED);
	*current = version;
	return replaced != NULL;
}

struct job_version *job_table_find(const struct job_table *table, const char *job)
{
	struct job_version *version = find_current(table, job_version_has_name, job);

	return version ? version : find_current(table, job_version_has_scheduler_id, job);
}

int job_table_end(struct job_table *table, const char *job, enum version_ending ending,
                  uint64_t unix_ns, const struct job_version **ended, struct error *error)
{
	struct job_version *version = job_table_find(table, job);

	if (!version)
		return error_set(error, ENOENT,
		                 "there is no job \"%.200s\" running; see `faultline jobs`", job);
	if (version->origin == VERSION_DECLARED &&
	    save_ahead(table, version, ending, NULL, unix_ns, error))
		return -EIO;
	retire(table, version, ending, unix_ns);
	*ended = version;
	return 0;
}
