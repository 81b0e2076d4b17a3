#include "localizer/api/status_route.h"

#include "common/service/clock.h"
#include "common/service/reload.h"
#include "localizer/api/fault_routes.h"
#include "localizer/api/history_routes.h"
#include "localizer/api/window.h"
#include "localizer/report/job_report.h"
#include "localizer/report/status_report.h"

static json_t *describe_localizer(struct api_routes *routes, const struct snapshot *snapshot)
{
	struct own_counter counters[OWN_COUNTERS_MAX];
	size_t count = routes->backend.counters(routes->backend.context, snapshot, counters);

	return json_pack("{ss sb ss so}", "name", "localizer", "up", true, "version",
	                 FAULTLINE_VERSION, "counters", report_own_counters(counters, count));
}

static json_t *describe_port_counters(struct api_routes *routes)
{
	struct own_counter figures[COUNTER_FIGURES];

	routes->backend.port_figures(routes->backend.context, figures);
	return report_own_counters(figures, COUNTER_FIGURES);
}

static json_t *describe_ingest(struct api_routes *routes)
{
	struct ingest_view view;

	routes->backend.ingest(routes->backend.context, &view);
	return report_ingest(&view);
}

static json_t *describe_notifiers(struct api_routes *routes)
{
	struct notifier_view views[CONFIG_NOTIFIERS_MAX];
	size_t count = routes->backend.notifiers(routes->backend.context, views);
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		list = report_append(
			list, json_pack("{ss so}", "name", views[i].name, "counters",
		                        report_own_counters(views[i].figures, NOTIFIER_FIGURES)));
	return list;
}

static json_t *describe_reload(void)
{
	struct reload_outcome outcome = reload_outcome();
	const char *problem = outcome.problem.text[0] ? outcome.problem.text : NULL;

	return json_pack("{sb ss? so sI sI}", "ok", !problem, "problem", problem, "at",
	                 outcome.at_ns ? report_unix_time(outcome.at_ns) : json_null(), "applied",
	                 (json_int_t)outcome.applied, "refused", (json_int_t)outcome.refused);
}

void status_route_get(struct api_routes *routes, struct exchange *exchange)
{
	uint32_t limit = exchange_uint(exchange, "limit", LIMIT_MAX, LIMIT_DEFAULT_BRIEF);
	struct reporter reporter = *routes->reporter;
	json_t *open = fault_routes_open(routes);
	const struct snapshot *snapshot = api_hold_snapshot(routes);

	reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);

	json_t *status = report_status(&reporter, snapshot, limit);

	json_array_append_new(json_object_get(status, "services"),
	                      describe_localizer(routes, snapshot));
	status = report_set(status, "focus",
	                    routes->backend.focus(routes->backend.context, snapshot, limit));
	api_release_snapshot(routes);
	status = report_set(status, "faults",
	                    open ? json_pack("{sI}", "open", (json_int_t)json_array_size(open))
	                         : NULL);
	status = report_set(status, "history", history_routes_health(routes));
	status = report_set(status, "reload", describe_reload());
	status = report_set(status, "telemetry", describe_ingest(routes));
	status = report_set(status, "port_counters", describe_port_counters(routes));
	status = report_set(status, "notifiers", describe_notifiers(routes));
	json_decref(open);
	exchange_answer(exchange, MHD_HTTP_OK, status);
}
