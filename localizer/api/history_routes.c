#include "localizer/api/history_routes.h"

#include "common/base/text.h"
#include "localizer/api/fault_routes.h"
#include "localizer/api/window.h"
#include "localizer/report/job_report.h"

#define WAIT_MAX_S 60
#define EVENTS_DEFAULT 256

struct follower {
	const struct history_backend *history;
	uint64_t after;
};

static bool has_news(void *context)
{
	const struct follower *follower = context;

	return follower->history->last_event(follower->history->store) != follower->after;
}

void history_routes_events(struct api_routes *routes, struct exchange *exchange)
{
	const struct history_backend *history = &routes->backend.history;
	struct follower follower = {history, history->last_event(history->store)};
	struct fault_query query = fault_routes_read_filters(exchange);
	const char *after = exchange_text(exchange, "after");
	uint32_t wait_s = exchange_uint(exchange, "wait", WAIT_MAX_S, 0);
	uint32_t limit = exchange_uint(exchange, "limit", LIMIT_MAX, EVENTS_DEFAULT);
	struct error error;
	json_t *answer;

	if (after && text_to_uint(after, 0, INT64_MAX, &follower.after))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "after takes the \"next\" of an earlier answer, not \"%.64s\"",
		              after);
	if (!exchange->status && wait_s)
		waiting_room_wait(&routes->waiting, exchange, wait_s * NS_PER_S, has_news,
		                  &follower);
	if (exchange->status)
		return;

	int status = history->events(history->store, follower.after, limit, &answer, &error);

	if (status) {
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
		return;
	}

	json_t *events = json_object_get(answer, "events");

	for (size_t i = json_array_size(events); i-- > 0;)
		if (!history->matches(history->store, &query, json_array_get(events, i)))
			json_array_remove(events, i);
	exchange_answer(exchange, MHD_HTTP_OK, answer);
}

void history_routes_link(struct api_routes *routes, struct exchange *exchange)
{
	const struct history_backend *history = &routes->backend.history;
	const struct topology *topology = routes->reporter->topology;
	struct fault_query query = fault_routes_read_filters(exchange);
	char peer[PORT_TEXT_SIZE];
	struct error error;
	json_t *spells;

	query.limit = exchange_uint(exchange, "limit", LIMIT_MAX, LIMIT_DEFAULT_BRIEF);
	if (!query.port)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "name the port, as in ?port=leaf1:swp1");
	if (exchange->status)
		return;

	uint32_t link = topology_find_port(topology, query.port);
	struct link_query states = {query.port, query.since_ns, query.until_ns, query.limit};

	if (link == NONE) {
		exchange_fail(
			exchange, MHD_HTTP_NOT_FOUND,
			"the topology has no cable at \"%.260s\"; if it once had, see `faultline "
			"faults --state all --port`",
			query.port);
		return;
	}

	int status = history->link(history->store, &states, &spells, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		fault_routes_answer(routes, exchange, &query,
		                    json_pack("{ss ss so}", "port", query.port, "peer",
		                              topology_to_port(topology, link, peer), "spells",
		                              spells));
}

json_t *history_routes_health(struct api_routes *routes)
{
	struct history_health health;

	routes->backend.history.health(routes->backend.history.store, &health);
	return json_pack("{sb ss? so sI sI sI so so}", "ok", !health.failing_since_ns, "problem",
	                 health.failing_since_ns ? health.problem.text : NULL, "since",
	                 report_unix_time(health.failing_since_ns), "unsaved",
	                 (json_int_t)health.unsaved, "bytes", (json_int_t)health.bytes, "max_bytes",
	                 (json_int_t)health.max_bytes, "keep_days",
	                 report_rounded((double)health.keep_ns / (86400.0 * NS_PER_S), 5),
	                 "forgotten_until", report_unix_time(health.forgotten_ns));
}
