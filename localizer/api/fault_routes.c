#include "localizer/api/fault_routes.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "localizer/api/window.h"
#include "localizer/report/job_report.h"

/* Takes the reference. */
static json_t *dearest_first(json_t *faults)
{
	size_t count = json_array_size(faults);
	json_t **sorted = calloc(count + 1, sizeof(json_t *));
	json_t *list = faults && sorted ? json_array() : NULL;

	for (size_t i = 0; list && i < count; i++)
		sorted[i] = json_array_get(faults, i);
	if (list)
		qsort(sorted, count, sizeof(json_t *), report_compare_costs);
	for (size_t i = 0; list && i < count; i++)
		list = report_append(list, json_incref(sorted[i]));
	free(sorted);
	json_decref(faults);
	return list;
}

json_t *fault_routes_open(struct api_routes *routes)
{
	return dearest_first(routes->backend.faults(routes->backend.context));
}

uint32_t fault_routes_read_id(struct exchange *exchange, const char *of)
{
	uint64_t id = 0;

	if (text_to_uint(exchange->operand, 0, UINT32_MAX, &id))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "\"%.64s\" is not %s %s's id, which is a number", exchange->operand,
		              of[0] == 'a' ? "an" : "a", of);
	return id;
}

/* The topology is not asked, since the history outlives what it lists. */
static const char *read_name(struct exchange *exchange, const char *parameter)
{
	const char *name = exchange_text(exchange, parameter);

	if (name && !name[0])
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "%s is empty; give a name or leave it out", parameter);
	else if (name && strcmp(parameter, "port") == 0 && !strchr(name, ':'))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "write the port as device:port, not \"%.200s\"", name);
	return name;
}

struct fault_query fault_routes_read_filters(struct exchange *exchange)
{
	struct fault_query query = {.states = FAULTS_ALL,
	                            .since_ns = exchange_time(exchange, "since"),
	                            .until_ns = exchange_time(exchange, "until"),
	                            .device = read_name(exchange, "device"),
	                            .port = read_name(exchange, "port")};
	const char *kinds[FAULT_KINDS + 1] = {0};

	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		kinds[kind] = fault_kind_name(kind);
	query.kind = kinds[exchange_choice(exchange, "kind", kinds, FAULT_KINDS)];
	query.job = read_name(exchange, "job");
	if (exchange_text(exchange, "until"))
		query.until_ns = MAX_OF(query.until_ns, 1);
	if (query.until_ns && query.until_ns < query.since_ns)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "until lies before since; swap them");
	return query;
}

static struct fault_query read_query(struct exchange *exchange)
{
	static const char *const states[] = {"open", "closed", "all", NULL};
	static const char *const orders[] = {"cost", "latest", NULL};
	struct fault_query query = fault_routes_read_filters(exchange);
	struct window window = window_read(exchange, LIMIT_DEFAULT);

	query.states = exchange_choice(exchange, "state", states,
	                               query.since_ns || query.until_ns ? FAULTS_ALL : FAULTS_OPEN);
	if (exchange_text(exchange, "before"))
		query.before = MAX_OF(exchange_uint(exchange, "before", UINT32_MAX, 0), 1);
	query.by_cost = exchange_choice(exchange, "sort", orders,
	                                query.states != FAULTS_OPEN || query.before) == 0;
	query.offset = window.offset;
	query.limit = window.limit;
	return query;
}

void fault_routes_answer(struct api_routes *routes, struct exchange *exchange,
                         const struct fault_query *query, json_t *beside)
{
	const struct history_backend *history = &routes->backend.history;
	struct error error = {"out of memory"};
	struct fault_page page;
	FILE *out = beside ? exchange_open(exchange, "application/json") : NULL;
	int status = -ENOMEM;

	if (out) {
		fputs("{\"faults\":", out);
		status = history->search(history->store, query, out, &page, &error);
	}
	if (status == 0) {
		json_t *counts = json_pack(
			"{sI sb sI so}", "total", (json_int_t)page.total, "total_exact",
			page.total_exact, "offset", (json_int_t)query->offset, "next",
			page.next && !query->by_cost ? json_integer(page.next) : json_null());

		fputc(',', out);
		if (json_object_update_new(beside, counts) ||
		    json_dumpf(beside, out, REPORT_DUMP_FLAGS | JSON_EMBED) ||
		    fputs("}\n", out) < 0)
			status = -ENOMEM;
	}
	if (out && fclose(out))
		status = status ? status : -ENOMEM;
	json_decref(beside);
	if (status == 0)
		return;
	if (out)
		exchange_withdraw(exchange);
	exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
}

void fault_routes_list(struct api_routes *routes, struct exchange *exchange)
{
	struct fault_query query = read_query(exchange);

	if (!exchange->status)
		fault_routes_answer(routes, exchange, &query, json_object());
}

void fault_routes_get(struct api_routes *routes, struct exchange *exchange)
{
	const struct history_backend *history = &routes->backend.history;
	uint32_t id = fault_routes_read_id(exchange, "fault");
	struct error error;
	json_t *fault;
	int status = history->find(history->store, id, &fault, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, MHD_HTTP_OK, fault);
}
