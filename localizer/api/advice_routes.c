#include "localizer/api/advice_routes.h"

#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/api/window.h"
#include "localizer/report/congestion_report.h"
#include "localizer/report/profile_report.h"
#include "localizer/report/steering_report.h"
#include "localizer/trace/request.h"

static size_t read_limit(struct exchange *exchange)
{
	return exchange_uint(exchange, "limit", LIMIT_MAX, ADVICE_ROWS_DEFAULT);
}

static const struct outlook *hold_outlook(struct api_routes *routes)
{
	return &steering_hold(&routes->backend.steering)->outlook;
}

static void release_with(struct api_routes *routes, struct exchange *exchange, json_t *answer)
{
	steering_release(&routes->backend.steering, false);
	exchange_answer(exchange, MHD_HTTP_OK, answer);
}

void advice_routes_congestion(struct api_routes *routes, struct exchange *exchange)
{
	size_t limit = read_limit(exchange);

	release_with(routes, exchange, report_congestion(hold_outlook(routes), limit));
}

void advice_routes_link(struct api_routes *routes, struct exchange *exchange)
{
	const char *port = exchange_text(exchange, "port");
	uint32_t link = port ? topology_find_port(routes->reporter->topology, port) : NONE;

	if (!port)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "name a port, as in ?port=leaf1:swp1");
	else if (link == NONE)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "the topology has no cable at \"%.260s\"", port);
	else
		release_with(routes, exchange, report_link_outlook(hold_outlook(routes), link));
}

/* The two ends are named as for a trace. */
static int read_ends(struct api_routes *routes, struct exchange *exchange,
                     struct trace_request *request, struct error *error)
{
	char *ends = NULL;
	json_t *object = json_pack("{ss* ss*}", "src", exchange_text(exchange, "src"), "dst",
	                           exchange_text(exchange, "dst"));

	if (object)
		ends = json_dumps(object, 0);
	json_decref(object);

	int status = trace_request_read(request, routes->reporter->topology, ends ? ends : "",
	                                ends ? strlen(ends) : 0, error);

	free(ends);
	return status;
}

void advice_routes_paths(struct api_routes *routes, struct exchange *exchange)
{
	size_t limit = read_limit(exchange);
	struct trace_request request;
	struct error error;
	int status = read_ends(routes, exchange, &request, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		release_with(routes, exchange,
		             report_path_profiles(hold_outlook(routes), request.flow.source,
		                                  request.flow.destination, limit));
	trace_request_fini(&request);
}

void advice_routes_advice(struct api_routes *routes, struct exchange *exchange)
{
	size_t limit = read_limit(exchange);
	const struct controller *controller = steering_hold(&routes->backend.steering);
	json_t *list = json_array();

	for (uint32_t i = 0; i < controller->advice.count; i++)
		list = report_append(list,
		                     report_action_in_full(routes->reporter, controller,
		                                           &controller->advice.list[i], limit));
	release_with(routes, exchange,
	             json_pack("{so so}", "steering", report_steering(controller, clock_now_ns()),
	                       "advice", list));
}
