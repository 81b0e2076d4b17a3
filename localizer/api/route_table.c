#include "localizer/api/route_table.h"

#include "localizer/api/action_routes.h"
#include "localizer/api/advice_routes.h"
#include "localizer/api/console_routes.h"
#include "localizer/api/document_routes.h"
#include "localizer/api/fabric_routes.h"
#include "localizer/api/fault_routes.h"
#include "localizer/api/flow_query.h"
#include "localizer/api/history_routes.h"
#include "localizer/api/job_routes.h"
#include "localizer/api/map_routes.h"
#include "localizer/api/metrics.h"
#include "localizer/api/note_routes.h"
#include "localizer/api/status_route.h"
#include "localizer/api/step_route.h"

const struct route public_routes[] = {
	{"GET", "/", {NULL}, console_routes_page},
	{"GET", "/console/chart.js", {NULL}, console_routes_chart},
	{"GET", "/console/*", {NULL}, console_routes_file},
	{"GET", "/api/v1", {NULL}, document_routes_index},
	{"GET", "/api/v1/openapi.json", {NULL}, document_routes_file},
	{"GET", "/api/v1/*.schema.json", {NULL}, document_routes_file},
	{0},
};

const struct route guarded_routes[] = {
	{"GET", "/metrics", {NULL}, metrics_route_get},
	{"GET", "/api/v1/status", {"limit"}, status_route_get},
	{"GET", "/api/v1/faults", {FAULT_QUERY_PARAMETERS, "limit", "offset"}, fault_routes_list},
	{"POST", "/api/v1/faults/*/ack", {NULL}, note_routes_acknowledge},
	{"GET", "/api/v1/silences", {"limit", "offset"}, note_routes_list_silences},
	{"POST", "/api/v1/silences", {NULL}, note_routes_silence},
	{"DELETE", "/api/v1/silences/*", {NULL}, note_routes_end_silence},
	{"GET",
         "/api/v1/events",
         {"after", "wait", "limit", "device", "port", "job", "kind"},
         history_routes_events},
	{"GET", "/api/v1/links/history", {"port", "since", "until", "limit"}, history_routes_link},
	{"GET", "/api/v1/faults/*", {NULL}, fault_routes_get},
	{"GET", "/api/v1/links", {"state", "device", "limit", "offset"}, fabric_routes_links},
	{"GET", "/api/v1/paths", {"reason", "limit", "offset"}, fabric_routes_paths},
	{"GET", "/api/v1/flows", {FLOW_QUERY_PARAMETERS, "limit", "offset"}, fabric_routes_flows},
	{"GET",
         "/api/v1/counters",
         {"device", "port", "rising", "limit", "offset"},
         fabric_routes_counters},
	{"GET", "/api/v1/map", {"sort", "limit", "offset"}, map_routes_overview},
	{"GET", "/api/v1/map/group", {"id", "sort", "limit", "row", "column"}, map_routes_group},
	{"GET",
         "/api/v1/map/device",
         {"name", "peer", "group", "sort", "limit", "offset"},
         map_routes_device},
	{"GET", "/api/v1/map/cable", {"port"}, map_routes_cable},
	{"GET", "/api/v1/map/hosts", {"job", "group", "sort", "limit", "offset"}, map_routes_hosts},
	{"GET", "/api/v1/search", {"q", "limit"}, map_routes_search},
	{"POST", "/api/v1/trace", {NULL}, fabric_routes_trace},
	{"GET", "/api/v1/jobs", {"limit", "offset"}, job_routes_list},
	{"POST", "/api/v1/jobs", {NULL}, job_routes_put},
	{"GET", "/api/v1/explain", {"job", "at"}, job_routes_get_explain},
	{"POST", "/api/v1/explain", {NULL}, job_routes_post_explain},
	{"POST", "/api/v1/jobs/end", {NULL}, job_routes_end},
	{"GET", "/api/v1/jobs/versions", {"job", "at", "limit", "offset"}, job_routes_versions},
	{"GET", "/api/v1/jobs/traffic", {"job"}, job_routes_traffic},
	{"GET", "/api/v1/iterations", {"job", "limit"}, step_route_get},
	{"DELETE", "/api/v1/jobs/*", {NULL}, job_routes_remove},
	{"GET", "/api/v1/congestion", {"limit"}, advice_routes_congestion},
	{"GET", "/api/v1/congestion/link", {"port"}, advice_routes_link},
	{"GET", "/api/v1/congestion/paths", {"src", "dst", "limit"}, advice_routes_paths},
	{"GET", "/api/v1/advice", {"limit"}, advice_routes_advice},
	{"GET", "/api/v1/steering", {NULL}, action_routes_steering},
	{"POST", "/api/v1/steering", {NULL}, action_routes_switch},
	{"GET", "/api/v1/actions", {"state", "fault", "limit", "offset"}, action_routes_list},
	{"POST", "/api/v1/actions/claim", {NULL}, action_routes_claim},
	{"POST", "/api/v1/actions/report", {NULL}, action_routes_report},
	{"POST", "/api/v1/actions/*/approve", {NULL}, action_routes_approve},
	{"POST", "/api/v1/actions/*/undo", {NULL}, action_routes_undo},
	{"POST", "/api/v1/actions/*/repaired", {NULL}, action_routes_repaired},
	{"GET", "/api/v1/actions/*", {"limit"}, action_routes_get},
	{0},
};
