#include "localizer/store/silences.h"

#include <errno.h>
#include <string.h>

#include "localizer/report/job_report.h"

static struct silence make(const struct topology *topology, uint32_t id,
                           const struct silence_request *request, uint64_t from_ns)
{
	uint64_t until_ns = from_ns + request->duration_ns;

	return (struct silence){
		.id = id,
		.everything = !request->device && !request->port,
		.node = request->device ? topology_find_node(topology, request->device) : NONE,
		.link = request->port ? topology_find_port(topology, request->port) : NONE,
		.until_ns = until_ns,
		.description =
			json_pack("{sI ss? ss? sb ss ss so so}", "id", (json_int_t)id, "device",
	                          request->device, "port", request->port, "all",
	                          !request->device && !request->port, "reason", request->reason,
	                          "by", request->by, "from", report_unix_time(from_ns), "until",
	                          report_unix_time(until_ns))};
}

int silences_init(struct silences *silences, struct database *database,
                  const struct topology *topology, uint64_t unix_ns, struct error *error)
{
	struct sql *sql = database_read(database);
	sqlite3_stmt *row = sql_query(sql,
	                              "SELECT id, device, port, reason, author, from_ns,"
	                              " until_ns - from_ns FROM silences WHERE until_ns > ?1"
	                              " ORDER BY id",
	                              SQL_INT(unix_ns));

	silences->database = database;
	silences->topology = topology;
	while (silences->count < SILENCES_MAX && sql_row(sql, row)) {
		struct silence_request request = {(const char *)sqlite3_column_text(row, 1),
		                                  (const char *)sqlite3_column_text(row, 2),
		                                  sql_text_at(row, 3), sql_text_at(row, 4),
		                                  sqlite3_column_int64(row, 6)};

		silences->list[silences->count++] = make(topology, sqlite3_column_int64(row, 0),
		                                         &request, sqlite3_column_int64(row, 5));
	}
	return database_end_read(database, sql, error);
}

void silences_fini(struct silences *silences)
{
	while (silences->count)
		json_decref(silences->list[--silences->count].description);
}

int silences_add(struct silences *silences, const struct silence_request *request, uint64_t unix_ns,
                 json_t **description, struct error *error)
{
	if (request->device && topology_find_node(silences->topology, request->device) == NONE)
		return error_set(error, EINVAL, "the topology has no switch or host \"%.200s\"",
		                 request->device);
	if (request->port && topology_find_port(silences->topology, request->port) == NONE)
		return error_set(error, EINVAL,
		                 "the topology has no cable at \"%.260s\"; write it as device:port",
		                 request->port);
	if (silences->count == SILENCES_MAX)
		return error_set(
			error, E2BIG,
			"there is room for %d silences; remove some with `faultline silence "
			"remove`",
			SILENCES_MAX);

	struct sql *sql = database_begin(silences->database, true);

	sql_run(sql, "INSERT INTO silences VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)",
	        SQL_TEXT(request->device), SQL_TEXT(request->port), SQL_TEXT(request->reason),
	        SQL_TEXT(request->by), SQL_INT(unix_ns), SQL_INT(unix_ns + request->duration_ns));

	uint32_t id = sqlite3_last_insert_rowid(sql->connection);

	if (database_commit(silences->database, error))
		return -EIO;
	silences->list[silences->count] = make(silences->topology, id, request, unix_ns);
	*description = json_incref(silences->list[silences->count++].description);
	return 0;
}

static void drop(struct silences *silences, size_t at)
{
	json_decref(silences->list[at].description);
	silences->count--;
	memmove(&silences->list[at], &silences->list[at + 1],
	        (silences->count - at) * sizeof(struct silence));
}

int silences_end(struct silences *silences, uint32_t id, uint64_t unix_ns, struct error *error)
{
	size_t at = 0;

	while (at < silences->count && silences->list[at].id != id)
		at++;
	if (at == silences->count)
		return error_set(error, ENOENT,
		                 "no silence %u is in force; see `faultline silence list`", id);
	sql_run(database_begin(silences->database, true),
	        "UPDATE silences SET until_ns = ?2 WHERE id = ?1", SQL_INT(id), SQL_INT(unix_ns));
	if (database_commit(silences->database, error))
		return -EIO;
	drop(silences, at);
	return 0;
}

bool silences_expire(struct silences *silences, uint64_t unix_ns)
{
	size_t before = silences->count;

	for (size_t i = before; i-- > 0;)
		if (silences->list[i].until_ns <= unix_ns)
			drop(silences, i);
	return silences->count != before;
}

json_t *silences_list(const struct silences *silences)
{
	json_t *list = json_array();

	for (size_t i = 0; i < silences->count; i++)
		list = report_append(list, json_incref(silences->list[i].description));
	return list;
}

/* Work on a device disturbs its cables, but work on a cable must not hide a dead device. */
static bool covers(const struct topology *topology, const struct silence *silence,
                   struct component suspect)
{
	if (suspect.type == COMPONENT_HOST || suspect.type == COMPONENT_SWITCH)
		return suspect.id == silence->node;
	if (component_n_links(topology, suspect) == 0)
		return false;

	uint32_t id = component_link(topology, suspect, 0);
	const struct link *link = &topology->links[id];

	return silence->node == link->from || silence->node == link->to || silence->link == id ||
	       silence->link == link->reverse;
}

/* The one that lasts longest. Without a suspect, only those of everything count. */
static const struct silence *find(const struct silences *silences, const struct component *suspect)
{
	const struct silence *found = NULL;

	for (const struct silence *silence = silences->list;
	     silence < silences->list + silences->count; silence++)
		if ((silence->everything ||
		     (suspect && covers(silences->topology, silence, *suspect))) &&
		    (!found || silence->until_ns > found->until_ns))
			found = silence;
	return found;
}

json_t *silences_mark(const struct silences *silences, const struct fault *fault)
{
	const struct suspects *suspects = &fault->suspects;
	uint32_t places = MAX_OF(fault->n_unseen, fault->extent.switches + fault->extent.hosts);
	bool all_named = suspects->count && places <= suspects->count;
	const struct silence *first_to_end = find(silences, all_named ? &suspects->list[0] : NULL);

	for (uint32_t i = 1; all_named && first_to_end && i < suspects->count; i++) {
		const struct silence *silence = find(silences, &suspects->list[i]);

		if (!silence || silence->until_ns < first_to_end->until_ns)
			first_to_end = silence;
	}
	if (!first_to_end)
		return json_null();
	return json_pack("{sI sO? so}", "id", (json_int_t)first_to_end->id, "reason",
	                 json_object_get(first_to_end->description, "reason"), "until",
	                 report_unix_time(first_to_end->until_ns));
}
