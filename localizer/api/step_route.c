#include "localizer/api/step_route.h"

#include <errno.h>

#include "localizer/api/window.h"

#define STEPS_DEFAULT 30

void step_route_get(struct api_routes *routes, struct exchange *exchange)
{
	const char *job = exchange_text(exchange, "job");
	size_t limit = exchange_uint(exchange, "limit", LIMIT_MAX, STEPS_DEFAULT);
	json_t *report = NULL;

	if (!job)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "name a job, as in ?job=llama");
	else if (routes->backend.iterations(routes->backend.context, job, limit, &report) ==
	         -ENOENT)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "no job \"%.200s\" is running; see `faultline jobs`", job);
	else
		exchange_answer(exchange, MHD_HTTP_OK, report);
}
