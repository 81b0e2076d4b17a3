#include "localizer/report/status_report.h"

#include "common/wire/mirror.h"
#include "localizer/report/counters.h"
#include "localizer/report/sensitivity.h"
#include "localizer/report/server_report.h"

#define CURE_ROUTES                                                                         \
	"Give each NIC its own routing table and a rule for its address (ip rule add from " \
	"ADDRESS table N)"

static const struct {
	const char *name, *reason, *cure;
} sights[NIC_SIGHTS] = {
	[NIC_SEEN] = {"seen", NULL, NULL},
	[NIC_REPLIES_ELSEWHERE] = {"replies-elsewhere",
                                   "They receive probes, but the replies leave by another NIC, as "
                                   "with one default route, so their sending side is not tested",
                                   CURE_ROUTES},
	[NIC_SILENT_BESIDE_OTHERS] = {"silent-beside-others",
                                      "They have never answered, though other NICs of their hosts "
                                      "do. One default route with strict rp_filter does that, and "
                                      "so does a NIC that was down from the start",
                                      CURE_ROUTES ", or set net.ipv4.conf.all.rp_filter=2"},
	[NIC_SILENT] = {"silent", "No NIC of their hosts has answered yet",
                        "Check that the hosts are up, have a route to the prober, and let a TCP "
                        "SYN to the probed port and its RST through their firewall"},
	[NIC_STALE] = {"stale", "They have answered before, but no probe has reached them lately",
                       "Look for an open fault on the way to them or a stopped service; otherwise "
                       "raise prober.rate"},
	[NIC_NO_PLANE] = {"no-plane", "No prober is cabled to their part of the fabric",
                          "Add a prober and a collector for that plane to the configuration"},
	[NIC_NO_CABLE] = {"no-cable", "The topology gives them no cable",
                          "Add their links to the topology, or remove them from it"},
};

const char *nic_sight_name(enum nic_sight sight)
{
	return sights[sight].name;
}

static json_t *name_nics(const struct topology *topology, const struct snapshot *snapshot,
                         enum nic_sight sight, uint32_t limit)
{
	char name[PORT_TEXT_SIZE];
	json_t *names = json_array();

	for (uint32_t nic = 0; nic < topology->n_nics && json_array_size(names) < limit; nic++)
		if (snapshot->nics[nic] == sight)
			names = report_append(names,
			                      json_string(topology_nic_name(topology, nic, name)));
	return names;
}

static json_t *report_unseen(const struct topology *topology, const struct snapshot *snapshot,
                             const struct snapshot_totals *totals, uint32_t limit)
{
	json_t *groups = json_array();

	for (enum nic_sight sight = NIC_SEEN + 1; sight < NIC_SIGHTS; sight++)
		if (totals->nics[sight])
			groups = report_append(
				groups,
				json_pack("{ss sI ss ss so}", "cause", sights[sight].name, "count",
			                  (json_int_t)totals->nics[sight], "reason",
			                  sights[sight].reason, "cure", sights[sight].cure, "nics",
			                  name_nics(topology, snapshot, sight, limit)));
	return groups;
}

static json_t *report_service(const struct snapshot *snapshot, unsigned plane,
                              enum service_role role)
{
	static const char *const ports[] = {[PORT_READY] = "ready",
	                                    [PORT_NO_LINK] = "no-link",
	                                    [PORT_NO_GATEWAY] = "no-gateway"};
	struct service_view service = service_view(snapshot, plane, role);
	json_t *counters = json_object(), *drops = json_object();

	for (const struct counter *counter = service.counters; counter->name; counter++)
		counters = report_set(counters, counter->name,
		                      json_integer(counter_value(&service, counter)));
	for (enum drop drop = DROP_NONE + 1; drop < DROP_COUNT; drop++)
		drops = report_set(drops, drop_name(drop), json_integer(service.port->drops[drop]));
	return json_pack("{ss si ss* sb so ss so so}", "name", service.name, "plane",
	                 snapshot->planes[plane].number, "server", snapshot->planes[plane].server,
	                 "up", service.up, "age_s",
	                 report_age(snapshot->taken_ns, service.heard_ns), "port",
	                 service.up ? ports[service.port->state] : "unknown", "counters", counters,
	                 "drops", drops);
}

static json_t *report_services(const struct snapshot *snapshot)
{
	json_t *services = json_array();

	for (unsigned plane = 0; plane < snapshot->n_planes; plane++)
		for (enum service_role role = 0; role < SERVICE_ROLES; role++)
			services = report_append(services, report_service(snapshot, plane, role));
	return services;
}

static json_t *report_stream(const struct topology *topology, const struct snapshot *snapshot,
                             uint32_t node)
{
	const struct stream_health *stream = &snapshot->streams[node];
	enum stream_state state = snapshot_stream_state(snapshot, topology, node);
	bool measured = state == STREAM_LIVE && stream->steady.due > 0;

	return json_pack("{ss ss sb ss? sb sI so so}", "switch", topology->nodes[node].name,
	                 "state", stream_state_name(state), "silent", state == STREAM_SILENT,
	                 "format", stream->heard_ns ? mirror_format_name(stream->format) : NULL,
	                 "names_ports", stream->names_ports, "copies", (json_int_t)stream->copies,
	                 "copy_loss",
	                 measured ? report_rounded(stream->steady.missed / stream->steady.due, 4)
	                          : json_null(),
	                 "age_s", report_age(snapshot->taken_ns, stream->heard_ns));
}

static json_t *report_mirrors(const struct topology *topology, const struct snapshot *snapshot,
                              uint32_t limit)
{
	static const enum stream_state order[] = {STREAM_SILENT, STREAM_LIVE, STREAM_NONE};
	json_int_t counts[STREAM_STATES] = {0};
	json_t *streams = json_array();

	for (unsigned i = 0; i < ARRAY_SIZE(order); i++) {
		for (uint32_t node = 0; node < topology->n_switches; node++) {
			if (snapshot_stream_state(snapshot, topology, node) != order[i])
				continue;
			counts[order[i]]++;
			if (json_array_size(streams) < limit)
				streams = report_append(streams,
				                        report_stream(topology, snapshot, node));
		}
	}
	return json_pack("{sI sI sI so}", "total", (json_int_t)topology->n_switches, "live",
	                 counts[STREAM_LIVE], "silent", counts[STREAM_SILENT], "streams", streams);
}

static json_t *report_probes(const struct snapshot *snapshot)
{
	json_int_t sent = 0, results[RESULTS] = {0};

	for (unsigned plane = 0; plane < snapshot->n_planes; plane++) {
		uint64_t judged = 0;

		for (unsigned i = 0; i < RESULTS; i++) {
			results[i] += snapshot->planes[plane].collector.results[i];
			judged += snapshot->planes[plane].collector.results[i];
		}
		/* A prober that has restarted counts fewer than the collector has judged. */
		sent += MAX_OF(snapshot->planes[plane].prober.sent, judged);
	}
	return json_pack("{sI sI sI sI sI}", "sent", sent, "answered", results[RESULT_ANSWERED],
	                 "lost", results[RESULT_LOST], "unanswered", results[RESULT_UNANSWERED],
	                 "void", results[RESULT_VOID]);
}

json_t *report_status(const struct reporter *reporter, const struct snapshot *snapshot,
                      uint32_t limit)
{
	const struct topology *topology = reporter->topology;
	struct snapshot_totals totals = snapshot_totals(snapshot, topology);
	const struct coverage *coverage = &totals.coverage;

	return json_pack("{so s{sI sI} s{sI sI so} so so so so}", "time",
	                 report_time(reporter, snapshot->taken_ns), "links", "total",
	                 (json_int_t)coverage->links, "covered",
	                 (json_int_t)coverage->links_covered, "nics", "total",
	                 (json_int_t)coverage->nics, "covered", (json_int_t)coverage->nics_covered,
	                 "unseen", report_unseen(topology, snapshot, &totals, limit), "probes",
	                 report_probes(snapshot), "services", report_services(snapshot), "servers",
	                 report_servers(reporter, snapshot), "mirrors",
	                 report_mirrors(topology, snapshot, limit));
}

static json_t *report_detectable(const struct topology *topology, const struct snapshot *snapshot,
                                 uint32_t link)
{
	const struct link_coverage *coverage = &snapshot->links[link];
	uint32_t sharing =
		coverage->exact
			? 1
			: topology_segment_links(topology, topology->links[link].bundle).count;
	double loss = sensitivity_smallest_loss(coverage->rate, sharing, snapshot->background_loss);

	return loss > 0 ? json_real(loss) : json_null();
}

json_t *report_link(const struct reporter *reporter, const struct snapshot *snapshot, uint32_t link)
{
	const struct link_coverage *coverage = &snapshot->links[link];
	/* Probes pass, but their first window of counting is not over. */
	bool unmeasured = coverage->state == LINK_HEALTHY && coverage->rate == 0;
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	return json_pack("{ss ss ss sb so so so so ss* ss*}", "from",
	                 topology_from_port(reporter->topology, link, from), "to",
	                 topology_to_port(reporter->topology, link, to), "state",
	                 link_state_name(coverage->state), "exact", coverage->exact, "probes_per_s",
	                 unmeasured ? json_null() : report_rounded(coverage->rate, 1),
	                 "detectable_loss", report_detectable(reporter->topology, snapshot, link),
	                 "age_s", report_age(snapshot->taken_ns, coverage->passed_ns), "fault",
	                 coverage->fault ? json_integer(coverage->fault) : json_null(), "warning",
	                 link_warning_name(coverage->warning), "server",
	                 coverage->holder == NO_HOLDER ? NULL
	                                               : snapshot->planes[coverage->holder].server);
}
