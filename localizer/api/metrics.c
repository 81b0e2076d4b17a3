#include "localizer/api/metrics.h"

#include <inttypes.h>

#include "localizer/api/fault_metrics.h"
#include "localizer/api/fault_routes.h"
#include "localizer/api/metric_text.h"
#include "localizer/report/counters.h"
#include "localizer/report/server_report.h"
#include "localizer/report/status_report.h"

#define LABELS_SIZE (NAME_MAX_BYTES + 32)

static void write_coverage(FILE *out, const struct topology *topology,
                           const struct snapshot *snapshot)
{
	struct snapshot_totals totals = snapshot_totals(snapshot, topology);
	uint32_t streams[STREAM_STATES] = {0};
	char name[METRIC_NAME_SIZE];

	metric_declare(out, name, "", "links", true, "Directed links between switches");
	for (enum link_state state = 0; state < LINK_STATES; state++)
		fprintf(out, "%s{state=\"%s\"} %u\n", name, link_state_name(state),
		        totals.links[state]);
	metric_declare(out, name, "", "nics", true, "NICs, by whether they are seen or why not");
	for (enum nic_sight sight = 0; sight < NIC_SIGHTS; sight++)
		fprintf(out, "%s{sight=\"%s\"} %u\n", name, nic_sight_name(sight),
		        totals.nics[sight]);
	for (uint32_t node = 0; node < topology->n_switches; node++)
		streams[snapshot_stream_state(snapshot, topology, node)]++;
	metric_declare(out, name, "", "mirror_streams", true,
	               "Switches, by the state of their mirroring");
	for (enum stream_state state = 0; state < STREAM_STATES; state++)
		fprintf(out, "%s{state=\"%s\"} %u\n", name, stream_state_name(state),
		        streams[state]);
}

static void write_containers(FILE *out, const struct overlay_census *census)
{
	char name[METRIC_NAME_SIZE];

	metric_declare(out, name, "", "containers", true,
	               "Containers that are probed, by their state");
	for (enum container_state state = 0; state < CONTAINER_STATES; state++)
		fprintf(out, "%s{state=\"%s\"} %u\n", name, container_state_name(state),
		        census->counts[state]);
}

/* The configuration allows a server's name nothing that would need escaping. */
static const char *labels_of(const struct snapshot *snapshot, unsigned index,
                             char labels[LABELS_SIZE])
{
	const struct plane_snapshot *plane = &snapshot->planes[index];
	int length = snprintf(labels, LABELS_SIZE, "plane=\"%u\"", plane->number);

	if (plane->server)
		snprintf(labels + length, LABELS_SIZE - length, ",server=\"%s\"", plane->server);
	return labels;
}

static void write_servers(FILE *out, const struct topology *topology,
                          const struct snapshot *snapshot)
{
	char name[METRIC_NAME_SIZE], labels[LABELS_SIZE];
	uint32_t links[FLEET_MAX];

	if (!snapshot->planes[0].server)
		return;
	metric_declare(out, name, "server", "up", true,
	               "1 while the probe server's reports come in time");
	for (unsigned i = 0; i < snapshot->n_planes; i++)
		fprintf(out, "%s{%s} %d\n", name, labels_of(snapshot, i, labels),
		        snapshot->planes[i].heard);
	server_count_links(snapshot, topology, links);
	metric_declare(out, name, "server", "links", true,
	               "Directed links between switches in its share");
	for (unsigned i = 0; i < snapshot->n_planes; i++)
		fprintf(out, "%s{%s} %u\n", name, labels_of(snapshot, i, labels), links[i]);
}

static void write_service(FILE *out, const struct snapshot *snapshot, enum service_role role)
{
	struct service_view views[FLEET_MAX];
	char name[METRIC_NAME_SIZE], labels[LABELS_SIZE];

	for (unsigned plane = 0; plane < FLEET_MAX; plane++)
		views[plane] = service_view(snapshot, plane, role);
	metric_declare(out, name, views[0].name, "up", true,
	               "1 if the service has reported lately");
	for (unsigned plane = 0; plane < snapshot->n_planes; plane++)
		fprintf(out, "%s{%s} %d\n", name, labels_of(snapshot, plane, labels),
		        views[plane].up);
	for (const struct counter *counter = views[0].counters; counter->name; counter++) {
		metric_declare(out, name, views[0].name, counter->name, counter->gauge,
		               counter->help);
		for (unsigned plane = 0; plane < snapshot->n_planes; plane++)
			fprintf(out, "%s{%s} %" PRIu64 "\n", name,
			        labels_of(snapshot, plane, labels),
			        counter_value(&views[plane], counter));
	}
	metric_declare(out, name, views[0].name, "drops", false,
	               "Received packets that were of no use");
	for (unsigned plane = 0; plane < snapshot->n_planes; plane++)
		for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
			fprintf(out, "%s{%s,reason=\"%s\"} %" PRIu64 "\n", name,
			        labels_of(snapshot, plane, labels), drop_name(drop),
			        views[plane].port->drops[drop]);
}

static void metrics_write_counts(FILE *out, const char *group, const struct own_counter *counters,
                                 size_t n_counters)
{
	for (size_t i = 0; i < n_counters; i++)
		metric_write(out, group, &counters[i]);
}

static void metrics_write(FILE *out, const struct topology *topology,
                          const struct snapshot *snapshot, const json_t *open_faults,
                          const struct own_counter *counters, size_t n_counters)
{
	fault_metrics_write(out, open_faults);
	write_coverage(out, topology, snapshot);
	write_containers(out, &snapshot->containers);
	write_servers(out, topology, snapshot);
	for (enum service_role role = 0; role < SERVICE_ROLES; role++)
		write_service(out, snapshot, role);
	metrics_write_counts(out, "localizer", counters, n_counters);
}

static void metrics_write_ingest(FILE *out, const struct ingest_view *view)
{
	const struct ingest_report *report = &view->report;
	struct own_counter counters[INGEST_FIGURES];
	char name[METRIC_NAME_SIZE];

	metric_write(out, "telemetry",
	             &(struct own_counter){"up", "1 if the collector's ingest has reported lately",
	                                   ingest_view_is_up(view), true});
	ingest_view_figures(view, counters);
	for (size_t i = 0; i < INGEST_FIGURES; i++)
		metric_write(out, "telemetry", &counters[i]);
	metric_declare(out, name, "telemetry", "drops", false,
	               "Packets and records that were of no use");
	for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
		fprintf(out, "%s{reason=\"%s\"} %" PRIu64 "\n", name, drop_name(drop),
		        report->skipped[drop]);
	for (enum telemetry_loss loss = 0; loss < TELEMETRY_LOSS_COUNT; loss++)
		fprintf(out, "%s{reason=\"%s\"} %" PRIu64 "\n", name, telemetry_loss_name(loss),
		        report->losses.counts[loss]);
}

static void write_notifiers(FILE *out, const struct api_backend *backend)
{
	struct notifier_view views[CONFIG_NOTIFIERS_MAX];
	size_t count = backend->notifiers(backend->context, views);
	char name[METRIC_NAME_SIZE];

	for (size_t figure = 0; count && figure < NOTIFIER_FIGURES; figure++) {
		const struct own_counter *first = &views[0].figures[figure];

		metric_declare(out, name, "notifier", first->name, first->gauge, first->help);
		for (size_t i = 0; i < count; i++)
			fprintf(out, "%s{notifier=\"%s\"} %" PRIu64 "\n", name, views[i].name,
			        views[i].figures[figure].value);
	}
}

static void write_server(FILE *out, struct api_routes *routes)
{
	struct client_counts clients = clients_counts(&routes->clients);
	const struct own_counter counters[] = {
		{"connections", "Open connections", clients.connected, true},
		{"connections_timed_out", "Connections closed for being slow or idle",
	         clients.timed_out, false},
		{"connections_displaced", "Connections closed to make room", clients.displaced,
	         false},
	};
	char name[METRIC_NAME_SIZE];

	metrics_write_counts(out, "api", counters, ARRAY_SIZE(counters));
	metric_declare(out, name, "api", "answers", false, "Answers, by the class of their status");
	for (unsigned digit = 2; digit < ANSWER_CLASSES; digit++)
		fprintf(out, "%s{code=\"%uxx\"} %" PRIu64 "\n", name, digit,
		        routes->answers[digit]);
	metric_declare(out, name, "", "build_info", true, "Always 1");
	fprintf(out, "%s{version=\"" FAULTLINE_VERSION "\"} 1\n", name);
}

void metrics_route_get(struct api_routes *routes, struct exchange *exchange)
{
	struct own_counter counters[OWN_COUNTERS_MAX], figures[COUNTER_FIGURES];
	struct ingest_view ingest;
	json_t *faults = fault_routes_open(routes);

	if (!faults)
		exchange_answer(exchange, MHD_HTTP_OK, NULL);

	FILE *out = exchange_open(exchange, "text/plain; version=0.0.4; charset=utf-8");

	if (out) {
		const struct snapshot *snapshot = api_hold_snapshot(routes);

		metrics_write(
			out, routes->reporter->topology, snapshot, faults, counters,
			routes->backend.counters(routes->backend.context, snapshot, counters));
		api_release_snapshot(routes);
		routes->backend.ingest(routes->backend.context, &ingest);
		metrics_write_ingest(out, &ingest);
		routes->backend.port_figures(routes->backend.context, figures);
		metrics_write_counts(out, "port_counters", figures, COUNTER_FIGURES);
		write_notifiers(out, &routes->backend);
		write_server(out, routes);
		fclose(out);
	}
	json_decref(faults);
}
