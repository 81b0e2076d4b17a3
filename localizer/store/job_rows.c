#include "localizer/store/job_rows.h"

#include <stdlib.h>
#include <string.h>

#include "common/service/log.h"
#include "localizer/store/inferred_job.h"

#define VERSIONS "SELECT document, name, number, origin, state, from_ns, until_ns FROM job_versions"

struct job_row job_row_of(const struct job_version *version)
{
	return (struct job_row){.name = version->name,
	                        .document = version->document,
	                        .number = version->number,
	                        .origin = version->origin,
	                        .ending = version->ending,
	                        .from_ns = version->from_ns,
	                        .until_ns = version->until_ns};
}

void job_rows_put(struct sql *sql, struct job_row row)
{
	uint64_t until_ns = row.ending == VERSION_CURRENT ? 0 : MAX_OF(row.until_ns, 1);
	/* Every digit, so that a job which is declared again is seen to be the same. */
	char *document = json_dumps(row.document, JSON_COMPACT);

	sql_run(sql,
	        "INSERT INTO job_versions VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)"
	        " ON CONFLICT DO UPDATE SET until_ns = ?4, origin = ?5, state = ?6, document = ?7",
	        SQL_TEXT(row.name), SQL_INT(row.number), SQL_INT(row.from_ns),
	        SQL_INT_OR_NULL(until_ns), SQL_TEXT(version_origin_names[row.origin]),
	        SQL_TEXT(version_ending_names[row.ending]), SQL_TEXT(document));
	free(document);
}

static unsigned read_choice(struct sql *sql, const char *text, const char *const *names)
{
	for (unsigned i = 0; names[i]; i++)
		if (strcmp(names[i], text) == 0)
			return i;
	sql_fail(sql, SQLITE_CORRUPT, "a job has an unknown state or origin");
	return 0;
}

/* One that no longer fits the topology is kept, with the reason. NULL after a failure. */
static struct job_version *read_version(struct sql *sql, sqlite3_stmt *row,
                                        const struct topology *topology)
{
	json_t *document = sql_object_at(sql, row, 0);
	enum version_origin origin = read_choice(sql, sql_text_at(row, 3), version_origin_names);
	struct error problem;

	if (!document)
		return NULL;

	struct job *job = origin == VERSION_DECLARED
	                          ? job_from_json(document, topology, &problem)
	                          : inferred_job_read(document, topology, &problem);
	struct job_version *version = job_version_new(sql_text_at(row, 1), document, job, origin);

	json_decref(document);
	if (!version) {
		sql_fail(sql, SQLITE_NOMEM, "out of memory");
		return NULL;
	}
	version->problem = job ? NULL : strdup(problem.text);
	version->number = sqlite3_column_int64(row, 2);
	version->ending = read_choice(sql, sql_text_at(row, 4), version_ending_names);
	version->from_ns = sqlite3_column_int64(row, 5);
	if (version->ending != VERSION_CURRENT)
		version->until_ns = sqlite3_column_int64(row, 6);
	return version;
}

void job_rows_load(struct job_table *table, struct sql *sql)
{
	struct job_version *version;

	table->forgotten_ns = sql_run(sql,
	                              "SELECT until_ns FROM job_versions WHERE until_ns NOT NULL"
	                              " ORDER BY until_ns DESC LIMIT 1 OFFSET ?1",
	                              SQL_INT(PAST_VERSIONS_MAX));

	sqlite3_stmt *row =
		sql_query(sql, VERSIONS " WHERE until_ns IS NULL OR until_ns > ?1 ORDER BY id",
	                  SQL_INT(table->forgotten_ns));

	while (sql_row(sql, row) && (version = read_version(sql, row, table->topology))) {
		if (version->problem && version->ending == VERSION_CURRENT &&
		    version->origin == VERSION_DECLARED)
			log_warning(
				"job %s no longer fits the topology and is set aside: %s; add it "
				"again or remove it",
				version->name, version->problem);
		if (!job_table_restore(table, version))
			sql_fail(sql, SQLITE_CORRUPT, "it holds too many running jobs");
	}
}

struct job_set *job_rows_between(struct sql *sql, const struct topology *topology, uint64_t from_ns,
                                 uint64_t until_ns)
{
	struct job_set *set =
		calloc(1, sizeof(*set) + PAST_VERSIONS_MAX * sizeof(struct job_version *));
	sqlite3_stmt *row = sql_query(
		sql,
		VERSIONS " WHERE (until_ns IS NULL OR until_ns > ?1) AND from_ns <= ?2 ORDER BY id",
		SQL_INT(from_ns), SQL_INT(MIN_OF(until_ns, INT64_MAX)));
	struct job_version *version;

	while (set && set->count < PAST_VERSIONS_MAX && sql_row(sql, row) &&
	       (version = read_version(sql, row, topology)))
		set->versions[set->count++] = version;
	if (!sql->failure)
		return set;
	job_set_free(set);
	return NULL;
}
