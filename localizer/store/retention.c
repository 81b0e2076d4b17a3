#include "localizer/store/retention.h"

#include "common/base/units.h"
#include "localizer/store/schema.h"

#define ROWS_PER_STEP 128
#define STRING_OF(value) #value
#define LIMIT_OF(value) " LIMIT " STRING_OF(value)
#define STEP LIMIT_OF(ROWS_PER_STEP)

/* Each table's first statement gives the end of a step's worth of its oldest rows, or 0. */
static const struct {
	const char *find, *remove;
} tables[] = {
	{"SELECT max(closed_ns) FROM (SELECT closed_ns FROM faults WHERE closed_ns <= ?1"
         " ORDER BY closed_ns" STEP ")",
         "DELETE FROM faults WHERE id IN (SELECT id FROM faults WHERE closed_ns <= ?1" STEP ")"},
	{"SELECT max(until_ns) FROM (SELECT until_ns FROM job_versions WHERE until_ns <= ?1"
         " ORDER BY until_ns" STEP ")",
         "DELETE FROM job_versions WHERE until_ns <= ?1"},
	{"SELECT max(until_ns) FROM (SELECT until_ns FROM link_spells WHERE until_ns <= ?1"
         " ORDER BY until_ns" STEP ")",
         "DELETE FROM link_spells WHERE until_ns <= ?1"},
	{"SELECT max(until_ns) FROM (SELECT until_ns FROM silences WHERE until_ns <= ?1"
         " ORDER BY until_ns" STEP ")",
         "DELETE FROM silences WHERE until_ns <= ?1"},
};

static uint64_t bytes_in_use(struct sql *sql)
{
	return (sql_run(sql, "PRAGMA page_count") - sql_run(sql, "PRAGMA freelist_count")) *
	       sql_run(sql, "PRAGMA page_size");
}

int retention_load(struct retention *retention, struct database *database, struct error *error)
{
	struct sql *sql = database_read(database);

	retention->forgotten_ns = sql_run(sql, "SELECT forgotten_ns FROM marks");
	retention->bytes = bytes_in_use(sql);
	return database_end_read(database, sql, error);
}

struct plan {
	uint64_t last_seq; /* the revisions up to this go, or 0 */
	uint64_t until_ns; /* what ended up to then goes, or 0 */
};

/* All tables are cut at one time, so that what remains is complete from then on. */
static uint64_t find_cut(struct sql *sql, uint64_t latest_ns)
{
	uint64_t cut_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		uint64_t end_ns = sql_run(sql, tables[i].find, SQL_INT(latest_ns));

		if (end_ns && (!cut_ns || end_ns < cut_ns))
			cut_ns = end_ns;
	}
	return cut_ns;
}

static uint64_t estimate_revision_bytes(struct sql *sql, uint64_t count)
{
	return count * sql_run(sql, "SELECT avg(length(document)) FROM"
	                            " (SELECT document FROM revisions ORDER BY seq" STEP ")");
}

static struct plan make_plan(const struct retention *retention, const struct fault_log *log,
                             struct sql *sql, uint64_t unix_ns)
{
	bool too_large = retention->max_bytes && retention->bytes > retention->max_bytes;
	uint64_t first_seq = sql_run(sql, "SELECT min(seq) FROM revisions");
	uint64_t spare_seq =
		MAX_OF(MIN_OF(log->exported_seq, elapsed_ns(log->last_seq, REVISIONS_KEPT)),
	               elapsed_ns(log->last_seq, OUTBOX_MAX));
	uint64_t expired_ns = retention->keep_ns ? elapsed_ns(unix_ns, retention->keep_ns) : 0;

	if (too_large && first_seq) {
		uint64_t bytes = estimate_revision_bytes(sql, log->last_seq - first_seq + 1);

		if (bytes > retention->max_bytes / 8)
			spare_seq = MAX_OF(spare_seq, log->exported_seq);
		if (bytes > retention->max_bytes / 2 && first_seq > spare_seq)
			spare_seq = log->last_seq;
	}
	if (first_seq && first_seq <= spare_seq)
		return (struct plan){MIN_OF(spare_seq, first_seq + ROWS_PER_STEP - 1),
		                     find_cut(sql, expired_ns)};
	return (struct plan){0, find_cut(sql, too_large ? unix_ns : expired_ns)};
}

static void forget_until(struct sql *sql, uint64_t until_ns)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		sql_run(sql, tables[i].remove, SQL_INT(until_ns));
	sql_run(sql,
	        "DELETE FROM fault_blocks WHERE closed_ns <= ?1 AND NOT EXISTS (SELECT 1 FROM "
	        "faults"
	        " WHERE id >= first_id AND id < first_id + " SCHEMA_BLOCK_IDS ")",
	        SQL_INT(until_ns));
	sql_run(sql, "DELETE FROM watches WHERE from_ns <= ?1 AND until_ns <= ?1",
	        SQL_INT(until_ns));
	sql_run(sql, "UPDATE marks SET forgotten_ns = max(forgotten_ns, ?1)", SQL_INT(until_ns));
}

bool retention_step(struct retention *retention, struct fault_log *log, uint64_t unix_ns)
{
	struct sql *sql = reader_begin(log->database, READER_WRITER);

	retention->bytes = bytes_in_use(sql);

	struct plan plan = make_plan(retention, log, sql, unix_ns);

	if (reader_end(log->database, sql, NULL) || (!plan.last_seq && !plan.until_ns) ||
	    database_is_resting(log->database))
		return false;
	sql = database_begin(log->database, false);

	uint64_t unexported =
		sql_run(sql, "SELECT count(*) FROM revisions WHERE seq > ?1 AND seq <= ?2",
	                SQL_INT(log->exported_seq), SQL_INT(plan.last_seq));

	sql_run(sql, "DELETE FROM revisions WHERE seq <= ?1", SQL_INT(plan.last_seq));
	if (plan.until_ns)
		forget_until(sql, plan.until_ns);
	sql_script(sql, "PRAGMA incremental_vacuum(1024)");
	if (database_commit(log->database, NULL))
		return false;
	log->dropped += unexported;
	log->exported_seq = MAX_OF(log->exported_seq, plan.last_seq);
	retention->forgotten_ns = MAX_OF(retention->forgotten_ns, plan.until_ns);
	return true;
}
