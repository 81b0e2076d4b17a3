#include "localizer/store/fault_search.h"

#include <errno.h>
#include <stdlib.h>

#include "localizer/report/job_report.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/schema.h"

#define COLUMNS "SELECT t.fault, t.gpu_hours, t.gpus_observed, t.gpus"
#define HAS_TERM(term)                                                                   \
	" AND (" term " IS NULL OR EXISTS (SELECT 1 FROM fault_terms WHERE term = " term \
	" AND fault = t.fault))"
#define CONDITIONS                                                                              \
	" AND (?4 IS NULL OR t.kind = ?4) AND t.closed_ns >= ?5 AND t.first_ns <= ?6" HAS_TERM( \
		"?2") HAS_TERM("?3")

#define BY_TERM " FROM fault_terms t WHERE t.term = ?1 AND t.fault < ?7" CONDITIONS
/* Ids rise with time, so the spans of their blocks rule out nearly all that does not match. */
#define BY_SPAN                                                                             \
	" FROM fault_blocks b CROSS JOIN fault_terms t"                                     \
	" WHERE b.first_id < ?7 AND b.closed_ns >= ?5 AND b.first_ns <= ?6 AND t.term = ?1" \
	" AND t.fault >= b.first_id AND t.fault < min(b.first_id + " SCHEMA_BLOCK_IDS       \
	", ?7)" CONDITIONS
#define BY_PLACE                                                                                  \
	BY_TERM " AND t.fault >= (SELECT first_id FROM fault_blocks WHERE closed_ns >= ?5 ORDER " \
		"BY first_id LIMIT 1)"
#define COSTLIEST_FIRST \
	" ORDER BY t.gpu_hours DESC, t.gpus_observed DESC, t.gpus DESC, t.fault DESC LIMIT ?9"
#define COUNT_OF(source) "SELECT count(*) FROM (SELECT 1" source " LIMIT ?9)"

/* A page of the costliest is sought among so many of all faults, before the matches are sorted. */
#define COSTLIEST_TRIED_MAX 20000

struct statements {
	const char *latest, *costliest, *count;
};

static const struct statements by_place = {COLUMNS ", 1" BY_PLACE " ORDER BY t.fault DESC",
                                           COLUMNS ", 1" BY_PLACE COSTLIEST_FIRST,
                                           COUNT_OF(BY_PLACE)};
static const struct statements by_term = {COLUMNS ", 1" BY_TERM " ORDER BY t.fault DESC",
                                          COLUMNS ", 1" BY_TERM COSTLIEST_FIRST, COUNT_OF(BY_TERM)};
static const struct statements by_span = {COLUMNS ", 1" BY_SPAN
                                                  " ORDER BY b.first_id DESC, t.fault DESC",
                                          COLUMNS ", 1" BY_SPAN COSTLIEST_FIRST, COUNT_OF(BY_SPAN)};
/* Its last column tells whether a fault matches, so that the limit bounds the work. */
static const char by_cost[] = COLUMNS ", CASE WHEN t.fault < ?7" CONDITIONS HAS_TERM(
	"?8") " THEN 1 END"
	      " FROM fault_terms t INDEXED BY faults_by_cost WHERE t.term = '" TERM_ANY
	      "'" COSTLIEST_FIRST;

struct match {
	double weights[WEIGHTS];
	const json_t *live; /* NULL if it is to be read from the disk */
};

struct search {
	const struct fault_query *query;
	char texts[4][TERM_SIZE];
	const char *terms[4];      /* those that the fewest faults have come first */
	unsigned n_terms, n_named; /* the latter leaves out the kind */
	struct match *matches;     /* the live ones first, by id */
	size_t count, room, n_live;
};

static int latest_first(const void *a, const void *b)
{
	double first = ((const struct match *)a)->weights[WEIGHT_ID];
	double second = ((const struct match *)b)->weights[WEIGHT_ID];

	return (first < second) - (first > second);
}

static int costliest_first(const void *a, const void *b)
{
	return report_compare_weights(((const struct match *)a)->weights,
	                              ((const struct match *)b)->weights);
}

static void add_term(struct search *search, const char *field, const char *value)
{
	if (value) {
		search->terms[search->n_terms] =
			fault_term(field, value, search->texts[search->n_terms]);
		search->n_terms++;
	}
}

static bool add_match(struct search *search, const struct match *match)
{
	if (search->count == search->room) {
		size_t room = 2 * search->room + 256;
		struct match *matches = realloc(search->matches, room * sizeof(*matches));

		if (!matches)
			return false;
		search->matches = matches;
		search->room = room;
	}
	search->matches[search->count++] = *match;
	return true;
}

static bool entry_matches(const struct search *search, const json_t *entry)
{
	const struct fault_query *query = search->query;
	const json_t *fault = json_object_get(entry, "fault");
	bool closed = fault_is_closed(fault);

	for (unsigned i = 0; i < search->n_terms; i++)
		if (!json_object_get(json_object_get(entry, "terms"), search->terms[i]))
			return false;
	return query->states != (closed ? FAULTS_OPEN : FAULTS_CLOSED) &&
	       (!query->before || fault_number(fault, "id") < query->before) &&
	       (!closed || report_read_time(fault, "closed_at") >= query->since_ns) &&
	       (!query->until_ns || report_read_time(fault, "first_seen") <= query->until_ns);
}

static bool match_live(struct search *search, const json_t *entries)
{
	json_t *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		struct match match = {.live = json_object_get(entry, "fault")};

		if (!entry_matches(search, entry))
			continue;
		report_weigh(match.live, match.weights);
		if (!add_match(search, &match))
			return false;
	}
	search->n_live = search->count;
	if (search->count)
		qsort(search->matches, search->count, sizeof(struct match), latest_first);
	return entries != NULL;
}

static sqlite3_stmt *ask(const struct search *search, struct sql *sql, const char *statement,
                         size_t rows)
{
	const struct fault_query *query = search->query;
	const char *const *terms = search->terms;
	unsigned n_named = search->n_named;

	return sql_query(sql, statement, SQL_TEXT(search->n_terms ? terms[0] : TERM_ANY),
	                 SQL_TEXT(n_named > 1 ? terms[1] : NULL),
	                 SQL_TEXT(n_named > 2 ? terms[2] : NULL), SQL_TEXT(query->kind),
	                 SQL_INT(MIN_OF(query->since_ns, INT64_MAX)),
	                 SQL_INT(query->until_ns ? MIN_OF(query->until_ns, INT64_MAX) : INT64_MAX),
	                 SQL_INT(query->before ? query->before : INT64_MAX),
	                 SQL_TEXT(n_named ? terms[0] : NULL), SQL_INT(rows));
}

/* Of the matches that the latest ones in hand leave, so that no fault is looked at twice. */
static size_t count_earlier(const struct search *search, struct sql *sql, const char *statement,
                            size_t most)
{
	struct fault_query earlier = *search->query;
	struct search rest = *search;

	if (search->count > search->n_live)
		earlier.before = (uint32_t)search->matches[search->count - 1].weights[WEIGHT_ID];
	rest.query = &earlier;

	sqlite3_stmt *row = ask(&rest, sql, statement, most);

	return sql_row(sql, row) ? sqlite3_column_int64(row, 0) : 0;
}

/* Replaces the stored matches with the first `most`. Returns whether the rows held more. */
static bool match_stored(struct search *search, struct sql *sql, sqlite3_stmt *row, size_t most)
{
	for (search->count = search->n_live; sql_row(sql, row);) {
		if (!sqlite3_column_int(row, 4))
			continue;

		struct match match = {.weights[WEIGHT_ID] = sqlite3_column_double(row, 0)};

		if (search->n_live &&
		    bsearch(&match, search->matches, search->n_live, sizeof(match), latest_first))
			continue;
		if (search->count - search->n_live == most)
			return true;
		if (search->query->by_cost) {
			match.weights[WEIGHT_HOURS] = sqlite3_column_double(row, 1);
			match.weights[WEIGHT_GPUS_OBSERVED] = sqlite3_column_double(row, 2);
			match.weights[WEIGHT_GPUS] = sqlite3_column_double(row, 3);
		}
		if (!add_match(search, &match))
			sql_fail(sql, SQLITE_NOMEM, "out of memory");
	}
	return false;
}

static const struct statements *choose_way(const struct fault_query *query)
{
	/* A place has so few faults that to look at each is cheaper than to look in each block. */
	if (query->port || query->device)
		return query->since_ns ? &by_place : &by_term;
	return query->since_ns || query->until_ns ? &by_span : &by_term;
}

static void search_disk(struct search *search, struct sql *sql, struct fault_page *page)
{
	const struct fault_query *query = search->query;
	const struct statements *way = choose_way(query);
	size_t to_page_end = (size_t)query->offset + query->limit;
	bool more = match_stored(search, sql, ask(search, sql, way->latest, 0), to_page_end);
	size_t beyond = more ? count_earlier(search, sql, way->count, FAULTS_COUNTED_MAX + 1) : 0;

	page->total_exact = beyond <= FAULTS_COUNTED_MAX;
	page->total = search->count + MIN_OF(beyond, FAULTS_COUNTED_MAX);
	if (!more || !query->by_cost)
		return;

	bool few = page->total_exact || query->port || query->device;

	if (few ||
	    !match_stored(search, sql, ask(search, sql, by_cost, COSTLIEST_TRIED_MAX + to_page_end),
	                  to_page_end))
		match_stored(search, sql,
		             ask(search, sql, way->costliest, to_page_end + search->n_live),
		             to_page_end);
}

/* As it is stored, since parsing it would take longer than all the rest. */
static void write_stored(struct sql *sql, double id, FILE *out)
{
	sqlite3_stmt *row =
		sql_query(sql, "SELECT document FROM faults WHERE id = ?1", SQL_INT(id));

	if (sql_row(sql, row))
		fputs(sql_text_at(row, 0), out);
	else
		sql_fail(sql, SQLITE_CORRUPT, "its index names a fault that it lacks");
}

static void write_page(struct search *search, struct sql *sql, FILE *out, struct fault_page *page)
{
	const struct fault_query *query = search->query;
	size_t at = query->offset, end = MIN_OF(search->count, at + query->limit);

	if (search->count && (query->by_cost || search->n_live))
		qsort(search->matches, search->count, sizeof(struct match),
		      query->by_cost ? costliest_first : latest_first);
	fputc('[', out);
	for (; at < end && ftell(out) < PAGE_BYTES_MAX; at++) {
		const struct match *match = &search->matches[at];

		if (at > query->offset)
			fputc(',', out);
		if (match->live)
			json_dumpf(match->live, out, REPORT_DUMP_FLAGS);
		else
			write_stored(sql, match->weights[WEIGHT_ID], out);
		page->next = at + 1 < page->total ? (uint32_t)match->weights[WEIGHT_ID] : 0;
	}
	fputc(']', out);
}

static void list_terms(struct search *search)
{
	add_term(search, "port", search->query->port);
	add_term(search, "device", search->query->device);
	add_term(search, "job", search->query->job);
	search->n_named = search->n_terms;
	add_term(search, "kind", search->query->kind);
}

bool fault_search_matches(const struct fault_log *log, const struct fault_query *query,
                          json_t *fault)
{
	struct search search = {.query = query};

	list_terms(&search);

	json_t *entry = json_pack("{sO so*}", "fault", fault, "terms",
	                          search.n_terms ? fault_terms(log->topology, fault) : NULL);
	bool matches = entry_matches(&search, entry);

	json_decref(entry);
	return matches;
}

int fault_search(struct fault_log *log, const struct fault_query *query, FILE *out,
                 struct fault_page *page, struct error *error)
{
	struct search search = {.query = query};
	/* Memory is read first, since a fault leaves it only for the disk. */
	json_t *live = fault_log_live(log);

	list_terms(&search);

	int status = match_live(&search, live) ? 0 : error_set(error, ENOMEM, "out of memory");

	*page = (struct fault_page){.total = search.count, .total_exact = true};
	if (status == 0 && query->states == FAULTS_OPEN) {
		write_page(&search, NULL, out, page);
	} else if (status == 0) {
		struct sql *sql = database_read(log->database);

		search_disk(&search, sql, page);
		write_page(&search, sql, out, page);
		status = database_end_read(log->database, sql, error);
	}
	free(search.matches);
	json_decref(live);
	return status;
}
