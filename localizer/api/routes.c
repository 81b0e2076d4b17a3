#include "localizer/api/routes.h"

#include <errno.h>
#include <microhttpd.h>

#include "common/base/text.h"
#include "common/service/clock.h"
#include "localizer/api/flow_query.h"
#include "localizer/api/job_routes.h"
#include "localizer/api/metrics.h"
#include "localizer/api/page.h"
#include "localizer/api/step_route.h"
#include "localizer/api/window.h"
#include "localizer/report/job_report.h"
#include "localizer/report/path_report.h"
#include "localizer/report/status_report.h"
#include "localizer/trace/answer.h"

#define LIMIT_DEFAULT 2048
#define LIMIT_DEFAULT_BRIEF 100
#define SNAPSHOT_REUSE_NS (20 * NS_PER_MS)
/* Detection waits while a snapshot is taken, so clients together get one part in this many. */
#define SNAPSHOT_REUSE_PER_COST 10

int api_routes_init(struct api_routes *routes, const struct reporter *reporter,
                    struct api_backend backend)
{
	routes->backend = backend;
	routes->reporter = reporter;
	routes->snapshot_stale_ns = 0;
	pthread_mutex_init(&routes->snapshot_lock, NULL);
	pthread_mutex_init(&routes->job_lock, NULL);
	return snapshot_init(&routes->snapshot, reporter->topology);
}

void api_routes_fini(struct api_routes *routes)
{
	snapshot_fini(&routes->snapshot);
}

static const struct snapshot *hold_snapshot(struct api_routes *routes)
{
	pthread_mutex_lock(&routes->snapshot_lock);
	if (clock_now_ns() > routes->snapshot_stale_ns) {
		uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		routes->backend.snapshot(routes->backend.context, &routes->snapshot);
		cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		routes->snapshot_stale_ns =
			routes->snapshot.taken_ns +
			MAX_OF(SNAPSHOT_REUSE_NS, SNAPSHOT_REUSE_PER_COST * cpu_ns);
	}
	return &routes->snapshot;
}

static void release_snapshot(struct api_routes *routes)
{
	pthread_mutex_unlock(&routes->snapshot_lock);
}

/* Takes the reference to `all`. A state of NULL means any. */
static json_t *select_by_state(json_t *all, const char *state, struct window *window)
{
	json_t *list = all ? json_array() : NULL, *member;
	size_t i;

	json_array_foreach(all, i, member) {
		const char *found = json_string_value(json_object_get(member, "state"));

		if ((!state || (found && strcmp(found, state) == 0)) && window_takes(window))
			list = report_append(list, json_incref(member));
	}
	json_decref(all);
	return list;
}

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

static json_t *faults_in_state(struct api_routes *routes, const char *state)
{
	struct window window = {.limit = SIZE_MAX};

	return select_by_state(routes->backend.faults(routes->backend.context), state, &window);
}

static json_t *open_faults(struct api_routes *routes)
{
	return dearest_first(faults_in_state(routes, "open"));
}

static json_t *describe_counts(const struct own_counter *counters, size_t count)
{
	json_t *json = json_object();

	for (size_t i = 0; i < count; i++)
		json = report_set(json, counters[i].name, json_integer(counters[i].value));
	return json;
}

static json_t *describe_localizer(struct api_routes *routes, const struct snapshot *snapshot)
{
	struct own_counter counters[OWN_COUNTERS_MAX];
	size_t count = routes->backend.counters(routes->backend.context, snapshot, counters);

	return json_pack("{ss sb ss so}", "name", "localizer", "up", true, "version",
	                 FAULTLINE_VERSION, "counters", describe_counts(counters, count));
}

static json_t *describe_port_counters(struct api_routes *routes)
{
	struct own_counter figures[COUNTER_FIGURES];

	routes->backend.port_figures(routes->backend.context, figures);
	return describe_counts(figures, COUNTER_FIGURES);
}

static json_t *describe_ingest(struct api_routes *routes)
{
	struct ingest_view view;

	routes->backend.ingest(routes->backend.context, &view);
	return report_ingest(&view);
}

static void get_status(struct api_routes *routes, struct exchange *exchange)
{
	uint32_t limit = exchange_uint(exchange, "limit", LIMIT_MAX, LIMIT_DEFAULT_BRIEF);
	struct reporter reporter = *routes->reporter;
	json_t *open = open_faults(routes);
	const struct snapshot *snapshot = hold_snapshot(routes);

	reporter.unix_offset_ns = (int64_t)clock_to_unix_ns(0);

	json_t *status = report_status(&reporter, snapshot, limit);

	json_array_append_new(json_object_get(status, "services"),
	                      describe_localizer(routes, snapshot));
	status = report_set(status, "focus",
	                    routes->backend.focus(routes->backend.context, snapshot, limit));
	release_snapshot(routes);
	status = report_set(status, "faults",
	                    open ? json_pack("{sI}", "open", (json_int_t)json_array_size(open))
	                         : NULL);
	status = report_set(status, "telemetry", describe_ingest(routes));
	status = report_set(status, "port_counters", describe_port_counters(routes));
	json_decref(open);
	exchange_answer(exchange, MHD_HTTP_OK, status);
}

static void get_faults(struct api_routes *routes, struct exchange *exchange)
{
	static const char *const states[] = {"open", "closed", "all", NULL};
	static const char *const orders[] = {"cost", "latest", NULL};
	const char *state = states[exchange_choice(exchange, "state", states, 0)];
	bool by_cost = exchange_choice(exchange, "sort", orders, strcmp(state, "open") != 0) == 0;
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	json_t *all = faults_in_state(routes, strcmp(state, "all") == 0 ? NULL : state);
	json_t *list = select_by_state(by_cost ? dearest_first(all) : all, NULL, &window);

	window_answer(&window, exchange, "faults", list);
}

static void get_fault(struct api_routes *routes, struct exchange *exchange)
{
	uint64_t id;
	size_t i;

	if (text_to_uint(exchange->operand, 0, UINT32_MAX, &id)) {
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "\"%.64s\" is not a fault's id, which is a number",
		              exchange->operand);
		return;
	}

	json_t *faults = routes->backend.faults(routes->backend.context), *fault;

	json_array_foreach(faults, i, fault) {
		if (json_integer_value(json_object_get(fault, "id")) == (json_int_t)id)
			exchange_answer(exchange, MHD_HTTP_OK, json_incref(fault));
	}
	exchange_fail(
		exchange, MHD_HTTP_NOT_FOUND,
		"there is no fault %u, or it is no longer kept; see `faultline faults --state "
		"all`",
		(unsigned)id);
	json_decref(faults);
}

static uint32_t read_device(struct exchange *exchange, const struct topology *topology)
{
	const char *name = exchange_text(exchange, "device");
	uint32_t node = name ? topology_find_node(topology, name) : NONE;

	if (name && node == NONE)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "the topology has no switch or host \"%.200s\"", name);
	return node;
}

static void get_links(struct api_routes *routes, struct exchange *exchange)
{
	const struct topology *topology = routes->reporter->topology;
	const char *states[LINK_STATES + 1] = {0};

	for (enum link_state state = 0; state < LINK_STATES; state++)
		states[state] = link_state_name(state);

	enum link_state state = exchange_choice(exchange, "state", states, LINK_STATES);
	uint32_t device = read_device(exchange, topology);
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	const struct snapshot *snapshot = hold_snapshot(routes);
	json_t *list = json_array();

	for (uint32_t i = 0; i < topology->n_links; i++) {
		const struct link *link = &topology->links[i];

		if ((device == NONE ? link->nic == NONE
		                    : link->from == device || link->to == device) &&
		    (state == LINK_STATES || snapshot->links[i].state == state) &&
		    window_takes(&window))
			list = report_append(list, report_link(routes->reporter, snapshot, i));
	}
	release_snapshot(routes);
	window_answer(&window, exchange, "links", list);
}

static void get_paths(struct api_routes *routes, struct exchange *exchange)
{
	enum path_reason reason =
		exchange_choice(exchange, "reason", path_reason_names, PATH_REASONS);
	struct window window = window_read(exchange, LIMIT_DEFAULT_BRIEF);
	json_t *list = routes->backend.paths(routes->backend.context, reason, window.offset,
	                                     window.limit, &window.total);

	window_answer(&window, exchange, "paths", list);
}

static void get_flows(struct api_routes *routes, struct exchange *exchange)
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

static void get_counters(struct api_routes *routes, struct exchange *exchange)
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

static void get_jobs(struct api_routes *routes, struct exchange *exchange)
{
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	json_t *list =
		select_by_state(routes->backend.jobs(routes->backend.context), NULL, &window);

	window_answer(&window, exchange, "jobs", list);
}

static void post_job(struct api_routes *routes, struct exchange *exchange)
{
	json_t *description = NULL;
	struct error error;

	pthread_mutex_lock(&routes->job_lock);

	json_t *job =
		document_parse(exchange->body ? exchange->body : "", exchange->body_bytes, &error);
	int status =
		job ? routes->backend.put_job(routes->backend.context, job, &description, &error)
		    : -EINVAL;

	json_decref(job);
	pthread_mutex_unlock(&routes->job_lock);
	if (status < 0)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, status ? MHD_HTTP_OK : MHD_HTTP_CREATED, description);
}

static void delete_job(struct api_routes *routes, struct exchange *exchange)
{
	struct error error;
	int status = routes->backend.remove_job(routes->backend.context, exchange->operand, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, MHD_HTTP_OK,
		                json_pack("{ss}", "removed", exchange->operand));
}

static void get_traffic(struct api_routes *routes, struct exchange *exchange)
{
	const char *job = exchange_text(exchange, "job");
	json_t *report = NULL;

	if (!job)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "name the job, as in ?job=llama");
	else if (routes->backend.traffic(routes->backend.context, job, &report) == -ENOENT)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND, "no job \"%.200s\" is running", job);
	else
		exchange_answer(exchange, MHD_HTTP_OK, report);
}

static json_t *run_trace(struct api_routes *routes, const struct trace_request *request)
{
	struct shadow_result result;

	routes->backend.shadow(routes->backend.context, &request->flow, &result);

	json_t *faults = open_faults(routes);
	json_t *answer =
		trace_answer(routes->reporter, hold_snapshot(routes), request, &result, faults);

	release_snapshot(routes);
	json_decref(faults);
	return answer;
}

/* A POST, since it may send packets: a foreign web page cannot make one with a JSON body. */
static void post_trace(struct api_routes *routes, struct exchange *exchange)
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

/* Opens a text answer about the open faults. Returns NULL if it has been answered otherwise. */
static FILE *open_text(struct exchange *exchange, const json_t *faults, const char *content_type)
{
	if (!faults)
		exchange_answer(exchange, MHD_HTTP_OK, NULL);
	return exchange_open(exchange, content_type);
}

static void get_metrics(struct api_routes *routes, struct exchange *exchange)
{
	struct own_counter counters[OWN_COUNTERS_MAX], figures[COUNTER_FIGURES];
	struct ingest_view ingest;
	json_t *faults = open_faults(routes);
	FILE *out = open_text(exchange, faults, "text/plain; version=0.0.4; charset=utf-8");

	if (out) {
		const struct snapshot *snapshot = hold_snapshot(routes);

		metrics_write(
			out, routes->reporter->topology, snapshot, faults, counters,
			routes->backend.counters(routes->backend.context, snapshot, counters));
		release_snapshot(routes);
		routes->backend.ingest(routes->backend.context, &ingest);
		metrics_write_ingest(out, &ingest);
		routes->backend.port_figures(routes->backend.context, figures);
		metrics_write_counts(out, "port_counters", figures, COUNTER_FIGURES);
		fclose(out);
	}
	json_decref(faults);
}

static void get_page(struct api_routes *routes, struct exchange *exchange)
{
	struct snapshot_totals totals =
		snapshot_totals(hold_snapshot(routes), routes->reporter->topology);

	release_snapshot(routes);

	json_t *faults = open_faults(routes);
	FILE *out = open_text(exchange, faults, "text/html; charset=utf-8");

	if (out) {
		page_write(out, &totals.coverage, faults);
		fclose(out);
	}
	json_decref(faults);
}

static const struct route {
	const char *method;
	const char *path; /* a final '*' stands for the operand */
	const char *parameters[16];
	void (*answer)(struct api_routes *routes, struct exchange *exchange);
} table[] = {
	{"GET", "/", {NULL}, get_page},
	{"GET", "/metrics", {NULL}, get_metrics},
	{"GET", "/api/v1/status", {"limit"}, get_status},
	{"GET", "/api/v1/faults", {"state", "sort", "limit", "offset"}, get_faults},
	{"GET", "/api/v1/faults/*", {NULL}, get_fault},
	{"GET", "/api/v1/links", {"state", "device", "limit", "offset"}, get_links},
	{"GET", "/api/v1/paths", {"reason", "limit", "offset"}, get_paths},
	{"GET", "/api/v1/flows", {FLOW_QUERY_PARAMETERS, "limit", "offset"}, get_flows},
	{"GET", "/api/v1/counters", {"device", "port", "rising", "limit", "offset"}, get_counters},
	{"POST", "/api/v1/trace", {NULL}, post_trace},
	{"GET", "/api/v1/jobs", {"limit", "offset"}, get_jobs},
	{"POST", "/api/v1/jobs", {NULL}, post_job},
	{"GET", "/api/v1/explain", {"job", "at"}, job_routes_get_explain},
	{"POST", "/api/v1/explain", {NULL}, job_routes_post_explain},
	{"POST", "/api/v1/jobs/end", {NULL}, job_routes_end},
	{"GET", "/api/v1/jobs/versions", {"job", "at", "limit", "offset"}, job_routes_versions},
	{"GET", "/api/v1/jobs/traffic", {"job"}, get_traffic},
	{"GET", "/api/v1/iterations", {"job", "limit"}, step_route_get},
	{"DELETE", "/api/v1/jobs/*", {NULL}, delete_job},
};

/* The operand, which is empty for a route that takes none, or NULL if the path is another. */
static const char *match(const struct route *route, const char *path)
{
	size_t fixed = strcspn(route->path, "*");

	if (strncmp(route->path, path, fixed) != 0 || !route->path[fixed] != !path[fixed])
		return NULL;
	return path + fixed;
}

static void check_parameters(const struct route *route, struct exchange *exchange)
{
	char listed[160] = "";
	const char *name;
	json_t *value;

	for (unsigned i = 0; route->parameters[i]; i++)
		text_append(listed, sizeof(listed), "%s%s", i ? ", " : "", route->parameters[i]);
	json_object_foreach(exchange->query, name, value) {
		const char *const *known = route->parameters;

		while (*known && strcmp(*known, name) != 0)
			known++;
		if (!*known)
			exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
			              "unknown parameter \"%.64s\"; this route takes %s", name,
			              listed[0] ? listed : "none");
	}
}

void api_routes_answer(struct api_routes *routes, struct exchange *exchange)
{
	const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
	char allow[sizeof(exchange->allow)] = "";

	for (const struct route *route = table; route < table + ARRAY_SIZE(table); route++) {
		exchange->operand = match(route, exchange->path);
		if (!exchange->operand)
			continue;
		if (strcmp(route->method, method) == 0) {
			check_parameters(route, exchange);
			if (!exchange->status)
				route->answer(routes, exchange);
			return;
		}
		text_append(allow, sizeof(allow), "%s%s", allow[0] ? ", " : "", route->method);
	}
	memcpy(exchange->allow, allow, sizeof(allow));
	if (allow[0])
		exchange_fail(exchange, MHD_HTTP_METHOD_NOT_ALLOWED,
		              "this route takes %s, not %.16s", allow, method);
	else
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "there is nothing at %.200s; try /api/v1/status", exchange->path);
}
