#include "localizer/store/link_log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/report/job_report.h"

/* All zeros is a healthy link, which has no spell. */
struct link_mark {
	uint32_t fault;
	uint8_t state; /* 0 if healthy, or else enum link_state plus one */
	bool blind;    /* no probe vouches for it, as explanations count that */
};

int link_log_init(struct link_log *log, struct database *database, const struct topology *topology)
{
	*log = (struct link_log){.database = database,
	                         .topology = topology,
	                         .marks = calloc(topology->n_links + 1, sizeof(*log->marks))};
	return log->marks ? 0 : -ENOMEM;
}

void link_log_fini(struct link_log *log)
{
	free(log->marks);
}

static struct link_mark mark_of(const struct link_log *log, const struct snapshot *snapshot,
                                uint32_t link)
{
	const struct link_coverage *coverage = &snapshot->links[link];

	return (struct link_mark){coverage->fault,
	                          coverage->state == LINK_HEALTHY ? 0 : coverage->state + 1,
	                          snapshot_is_blind(snapshot, log->topology, link)};
}

static bool marks_equal(struct link_mark a, struct link_mark b)
{
	return a.fault == b.fault && a.state == b.state && a.blind == b.blind;
}

/* A change came at some time since the previous sample, so a spell takes in that time. */
static void write_change(const struct link_log *log, struct sql *sql, uint32_t link,
                         struct link_mark mark, uint64_t before_ns, uint64_t unix_ns)
{
	bool was_fine = marks_equal(log->marks[link], (struct link_mark){0});
	char port[PORT_TEXT_SIZE];

	topology_from_port(log->topology, link, port);
	if (!was_fine)
		sql_run(sql,
		        "UPDATE link_spells SET until_ns = ?2 WHERE port = ?1 AND from_ns ="
		        " (SELECT max(from_ns) FROM link_spells WHERE port = ?1) AND until_ns IS "
		        "NULL",
		        SQL_TEXT(port), SQL_INT(unix_ns));
	if (!marks_equal(mark, (struct link_mark){0}))
		sql_run(sql, "INSERT OR REPLACE INTO link_spells VALUES (?1, ?2, NULL, ?3, ?4, ?5)",
		        SQL_TEXT(port), SQL_INT(was_fine ? before_ns : unix_ns),
		        SQL_TEXT(link_state_name(mark.state ? mark.state - 1 : LINK_HEALTHY)),
		        SQL_INT_OR_NULL(mark.fault), SQL_INT(mark.blind));
}

/* Returns how many links have changed, counting no further than one beyond the most. */
static size_t find_changes(const struct link_log *log, const struct snapshot *snapshot,
                           uint32_t changed[LINK_CHANGES_PER_SAMPLE])
{
	size_t count = 0;

	for (uint32_t link = 0; link < log->topology->n_links && count <= LINK_CHANGES_MAX;
	     link++) {
		if (marks_equal(log->marks[link], mark_of(log, snapshot, link)))
			continue;
		if (count < LINK_CHANGES_PER_SAMPLE)
			changed[count] = link;
		count++;
	}
	return count;
}

static void end_earlier_spells(struct link_log *log, struct sql *sql)
{
	sql_run(sql, "UPDATE link_spells SET until_ns = max(from_ns, ?1) WHERE until_ns IS NULL",
	        SQL_INT(sql_run(sql,
	                        "SELECT until_ns FROM watches ORDER BY from_ns DESC LIMIT 1")));
	/* The date may have been set back, and watches must not overlap. */
	sql_run(sql, "DELETE FROM watches WHERE from_ns >= ?1", SQL_INT(log->sampled_ns));
	sql_run(sql, "UPDATE watches SET until_ns = ?1 WHERE until_ns > ?1",
	        SQL_INT(log->sampled_ns));
}

void link_log_add(struct link_log *log, const struct snapshot *snapshot, uint64_t unix_ns)
{
	uint32_t changed[LINK_CHANGES_PER_SAMPLE];
	size_t count = find_changes(log, snapshot, changed);
	size_t written = MIN_OF(count, LINK_CHANGES_PER_SAMPLE);
	bool follows = log->watch_from_ns && unix_ns - log->sampled_ns <= LINK_SAMPLE_GAP_NS;
	uint64_t before_ns = follows ? log->sampled_ns : unix_ns;
	uint64_t from_ns = follows ? log->watch_from_ns : unix_ns;

	if (unix_ns <= log->sampled_ns)
		return;
	log->sampled_ns = unix_ns;
	log->watch_from_ns = 0;
	if (count > LINK_CHANGES_MAX || database_is_resting(log->database))
		return;

	struct sql *sql = database_begin(log->database, false);

	if (!log->resumed)
		end_earlier_spells(log, sql);
	for (size_t i = 0; i < written; i++)
		write_change(log, sql, changed[i], mark_of(log, snapshot, changed[i]), before_ns,
		             unix_ns);
	if (written == count)
		sql_run(sql, "INSERT OR REPLACE INTO watches VALUES (?1, ?2, ?3)", SQL_INT(from_ns),
		        SQL_INT(unix_ns), SQL_INT(log->topology->fingerprint));

	/* Nobody was promised a sample, so it needs no sync of its own. */
	bool unsynced = log->database->unsynced;

	if (database_commit(log->database, NULL))
		return;
	log->database->unsynced = unsynced;
	log->resumed = true;
	log->watch_from_ns = written == count ? from_ns : 0;
	for (size_t i = 0; i < written; i++)
		log->marks[changed[i]] = mark_of(log, snapshot, changed[i]);
}

static void write_newcomer(const struct link_log *log, struct sql *sql, const char *port)
{
	sql_run(sql,
	        "INSERT OR REPLACE INTO link_spells"
	        " SELECT ?1, min(coalesce(max(until_ns), 0), ?2), ?2, ?3, NULL, 1"
	        " FROM link_spells WHERE port = ?1",
	        SQL_TEXT(port), SQL_INT(log->sampled_ns), SQL_TEXT(link_state_name(LINK_UNKNOWN)));
}

/* Makes the watches so far hold for the new topology too. */
static int write_translation(const struct link_log *log, const struct translation *translation,
                             const bool *kept)
{
	struct sql *sql = database_begin(log->database, false);
	char port[PORT_TEXT_SIZE];

	for (uint32_t link = 0; link < translation->from->n_links; link++)
		if (translation->segments[link] == NONE)
			write_change(log, sql, link, (struct link_mark){0}, 0, log->sampled_ns);
	for (uint32_t link = 0; link < translation->to->n_links; link++)
		if (!kept[link])
			write_newcomer(log, sql, topology_from_port(translation->to, link, port));
	sql_run(sql, "UPDATE watches SET topology = ?2 WHERE topology = ?1",
	        SQL_INT(translation->from->fingerprint), SQL_INT(translation->to->fingerprint));
	return database_commit(log->database, NULL);
}

int link_log_translate(struct link_log *log, const struct translation *translation)
{
	uint32_t n_new = translation->to->n_links;
	bool *kept = calloc(n_new + 1, sizeof(*kept));
	struct link_log next;

	if (!kept || link_log_init(&next, log->database, translation->to)) {
		free(kept);
		return -ENOMEM;
	}
	for (uint32_t link = 0; link < translation->from->n_links; link++) {
		if (translation->segments[link] == NONE)
			continue;
		kept[translation->segments[link]] = true;
		next.marks[translation->segments[link]] = log->marks[link];
		n_new--;
	}
	next.resumed = log->resumed && n_new <= LINK_CHANGES_MAX &&
	               !database_is_resting(log->database) &&
	               write_translation(log, translation, kept) == 0;
	if (next.resumed) {
		next.watch_from_ns = log->watch_from_ns;
		next.sampled_ns = log->sampled_ns;
	} else {
		memset(next.marks, 0, translation->to->n_links * sizeof(*next.marks));
	}
	free(kept);
	link_log_fini(log);
	*log = next;
	return 0;
}

/* Goes back in time, and joins stretches that say the same. */
struct timeline {
	const struct link_query *query;
	json_t *spells;
	char state[16];
	uint32_t fault;
	uint64_t from_ns, until_ns; /* of the stretch in hand; the latter is 0 before the first */
};

static bool is_full(const struct timeline *line)
{
	return json_array_size(line->spells) >= line->query->limit ||
	       (line->until_ns && line->until_ns < line->query->since_ns);
}

static void emit(struct timeline *line)
{
	if (line->until_ns && !is_full(line))
		line->spells = report_append(
			line->spells,
			json_pack("{ss so so so}", "state", line->state, "from",
		                  report_unix_time(line->from_ns), "until",
		                  report_unix_time(line->until_ns), "fault",
		                  line->fault ? json_integer(line->fault) : json_null()));
}

static void reach_back(struct timeline *line, uint64_t from_ns, const char *state, uint32_t fault)
{
	if (from_ns >= line->from_ns)
		return;
	if (!line->until_ns || strcmp(line->state, state) != 0 || line->fault != fault) {
		emit(line);
		line->until_ns = line->from_ns;
		line->fault = fault;
		snprintf(line->state, sizeof(line->state), "%s", state);
	}
	line->from_ns = from_ns;
}

static void trace_watch(struct timeline *line, struct sql *sql, uint64_t from_ns, const char *usual)
{
	sqlite3_stmt *row = sql_query(sql,
	                              "SELECT from_ns, coalesce(until_ns, ?2), state, fault"
	                              " FROM link_spells WHERE port = ?1 AND from_ns < ?2"
	                              " ORDER BY from_ns DESC",
	                              SQL_TEXT(line->query->port), SQL_INT(line->from_ns));

	while (line->from_ns > from_ns && !is_full(line) && sql_row(sql, row)) {
		uint64_t began_ns = sqlite3_column_int64(row, 0);
		uint64_t ended_ns = sqlite3_column_int64(row, 1);

		reach_back(line, MAX_OF(ended_ns, from_ns), usual, 0);
		reach_back(line, MAX_OF(began_ns, from_ns), sql_text_at(row, 2),
		           sqlite3_column_int64(row, 3));
	}
	reach_back(line, from_ns, usual, 0);
}

int link_log_list(struct link_log *log, const struct link_query *query, uint64_t forgotten_ns,
                  json_t **spells, struct error *error)
{
	const char *unknown = link_state_name(LINK_UNKNOWN);
	uint64_t end_ns = query->until_ns ? MIN_OF(query->until_ns, INT64_MAX) : INT64_MAX;
	struct timeline line = {.query = query, .spells = json_array()};
	struct sql *sql = database_read(log->database);
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT max(from_ns, ?3), min(until_ns, ?1), topology = ?2 FROM watches"
		" WHERE max(from_ns, ?3) < min(until_ns, ?1) ORDER BY from_ns DESC",
		SQL_INT(end_ns), SQL_INT(log->topology->fingerprint), SQL_INT(forgotten_ns));

	while (!is_full(&line) && sql_row(sql, row)) {
		uint64_t until_ns = sqlite3_column_int64(row, 1);

		if (!line.from_ns)
			line.from_ns = until_ns;
		reach_back(&line, until_ns, unknown, 0);
		/* Another topology may have lacked the link, so no spell there does not mean
		 * health. */
		trace_watch(&line, sql, sqlite3_column_int64(row, 0),
		            sqlite3_column_int(row, 2) ? link_state_name(LINK_HEALTHY) : unknown);
	}
	emit(&line);

	int status = database_end_read(log->database, sql, error);

	*spells = status ? NULL : json_incref(line.spells);
	json_decref(line.spells);
	return status;
}

bool link_log_read_blind(struct link_log *log, uint64_t from_ns, uint64_t until_ns, bool *unknown)
{
	struct sql *sql = database_read(log->database);
	bool watched =
		sql_run(sql,
	                "SELECT until_ns >= ?2 AND topology = ?3 FROM watches"
	                " WHERE from_ns <= ?1 ORDER BY from_ns DESC LIMIT 1",
	                SQL_INT(from_ns), SQL_INT(until_ns), SQL_INT(log->topology->fingerprint));
	sqlite3_stmt *row = sql_query(sql,
	                              "SELECT DISTINCT port FROM link_spells WHERE blind"
	                              " AND from_ns <= ?2 AND (until_ns >= ?1 OR until_ns IS NULL)",
	                              SQL_INT(from_ns), SQL_INT(until_ns));

	while (sql_row(sql, row)) {
		uint32_t link = topology_find_port(log->topology, sql_text_at(row, 0));

		if (link != NONE)
			unknown[link] = true;
	}
	return database_end_read(log->database, sql, NULL) == 0 && watched;
}

uint64_t link_log_start_ns(struct link_log *log)
{
	struct sql *sql = database_read(log->database);
	uint64_t start_ns = sql_run(sql, "SELECT min(from_ns) FROM watches WHERE topology = ?1",
	                            SQL_INT(log->topology->fingerprint));

	database_end_read(log->database, sql, NULL);
	return start_ns;
}
