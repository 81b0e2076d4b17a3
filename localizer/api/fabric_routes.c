#include "localizer/api/fabric_routes.h"

#include "localizer/api/fault_routes.h"
#include "localizer/api/flow_query.h"
#include "localizer/api/window.h"
#include "localizer/report/path_report.h"
#include "localizer/report/status_report.h"
#include "localizer/trace/answer.h"

static uint32_t read_device(struct exchange *exchange, const struct topology *topology)
{
	const char *name = exchange_text(exchange, "device");
	uint32_t node = name ? topology_find_node(topology, name) : NONE;

	if (name && node == NONE)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "the topology has no switch or host \"%.200s\"", name);
	return node;
}

void fabric_routes_links(struct api_routes *routes, struct exchange *exchange)
{
	const struct topology *topology = routes->reporter->topology;
	const char *states[LINK_STATES + 1] = {0};

	for (enum link_state state = 0; state < LINK_STATES; state++)
		states[state] = link_state_name(state);

	enum link_state state = exchange_choice(exchange, "state", states, LINK_STATES);
	uint32_t device = read_device(exchange, topology);
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	const struct snapshot *snapshot = api_hold_snapshot(routes);
	json_t *list = json_array();

	for (uint32_t i = 0; i < topology->n_links; i++) {
		const struct link *link = &topology->links[i];

		if ((device == NONE ? link->nic == NONE
		                    : link->from == device || link->to == device) &&
		    (state == LINK_STATES || snapshot->links[i].state == state) &&
		    window_takes(&window))
			list = report_append(list, report_link(routes->reporter, snapshot, i));
	}
	api_release_snapshot(routes);
	window_answer(&window, exchange, "links", list);
}

void fabric_routes_paths(struct api_routes *routes, struct exchange *exchange)
{
	enum path_reason reason =
		exchange_choice(exchange, "reason", path_reason_names, PATH_REASONS);
	struct window window = window_read(exchange, LIMIT_DEFAULT_BRIEF);
	json_t *list = routes->backend.paths(routes->backend.context, reason, window.offset,
	                                     window.limit, &window.total);

	window_answer(&window, exchange, "paths", list);
}

void fabric_routes_flows(struct api_routes *routes, struct exchange *exchange)
{
	struct flow_query query = flow_query_read(exchange, routes->reporter->topology);
	struct window window = window_read(exchange, LIMIT_DEFAULT_BRIEF);

	if (exchange->status)
		return;
	query.offset = window.offset;
	query.limit = window.limit;

	json_t *list = routes->backend.flows(routes->backend.context, &query, &window.total);

	window_answer(&window, exchange, "flows", list);
}

void fabric_routes_counters(struct api_routes *routes, struct exchange *exchange)
{
	static const char *const truths[] = {"false", "true", NULL};
	const char *rising = exchange_text(exchange, "rising");
	struct window window = window_read(exchange, LIMIT_DEFAULT_BRIEF);
	struct port_query query = {
		.rising = rising && (!*rising || exchange_choice(exchange, "rising", truths, 0)),
		.offset = window.offset,
		.limit = window.limit};
	struct error error;

	if (port_query_place(&query, routes->reporter->topology, exchange_text(exchange, "device"),
	                     exchange_text(exchange, "port"), &error))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "%s", error.text);
	if (exchange->status)
		return;

	json_t *list = routes->backend.ports(routes->backend.context, &query, &window.total);

	window_answer(&window, exchange, "counters", list);
}

static json_t *run_trace(struct api_routes *routes, const struct trace_request *request)
{
	struct shadow_result result;

	routes->backend.shadow(routes->backend.context, &request->flow, &result);

	json_t *faults = fault_routes_open(routes);
	json_t *answer =
		trace_answer(routes->reporter, api_hold_snapshot(routes), request, &result, faults);

	api_release_snapshot(routes);
	json_decref(faults);
	return answer;
}

/* A POST, since it may send packets: a foreign web page cannot make one with a JSON body. */
void fabric_routes_trace(struct api_routes *routes, struct exchange *exchange)
{
	struct trace_request request;
	struct error error;
	int status = trace_request_read(&request, routes->reporter->topology, exchange->body,
	                                exchange->body_bytes, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, MHD_HTTP_OK, run_trace(routes, &request));
	trace_request_fini(&request);
}
