#include "localizer/report/path_report.h"

const char *const path_reason_names[PATH_REASONS + 1] = {"new",  "changed", "lost",   "recovered",
                                                         "slow", "looped",  "strayed"};

/* The hops at which a lost probe may have ended. */
struct ending {
	unsigned proven;  /* it is known to have crossed this many */
	uint32_t accused; /* a bit for each later hop that crosses a suspect */
};

static bool crosses(const struct topology *topology, uint32_t segment,
                    const struct suspects *suspects)
{
	if (segment == NONE)
		return false;

	struct link_span span = topology_segment_links(topology, segment);

	for (uint32_t i = 0; i < span.count; i++)
		if (suspects_have_link(topology, suspects, span.first + i))
			return true;
	return false;
}

static struct ending find_ending(const struct topology *topology, const struct path_record *record,
                                 const struct suspects *suspects)
{
	struct ending ending = {.proven = record->probe.result == RESULT_ANSWERED
	                                          ? record->path.n_hops
	                                          : hops_through_last(record->seen)};

	for (unsigned i = ending.proven; suspects && i < record->path.n_hops; i++) {
		if (!crosses(topology, record->path.hops[i].segment, suspects))
			continue;
		ending.accused |= 1U << i;
		if (suspects->count == 1)
			break;
	}
	return ending;
}

static const char *hop_fate(const struct path_record *record, struct ending ending, unsigned i)
{
	uint32_t bit = 1U << i;

	if (record->seen & bit)
		return "copy-seen";
	if (ending.accused & bit)
		return ending.accused == bit ? "lost-here" : "maybe-lost-here";
	if (i < ending.proven || (ending.accused && !(ending.accused & (bit - 1))))
		return "passed-unseen";
	return ending.accused && ending.accused < bit ? "not-reached" : "unknown";
}

/* Ports are named where the link is known, and only devices where it is not. */
static json_t *report_hop(const struct topology *topology, const struct path *path, unsigned i,
                          const char *fate)
{
	const struct hop *hop = &path->hops[i];
	struct link_span span = {0};
	char from_port[PORT_TEXT_SIZE], to_port[PORT_TEXT_SIZE];
	const char *from = i ? topology->nodes[path->hops[i - 1].to].name : "";
	const char *to = topology->nodes[hop->to].name;

	if (hop->segment != NONE)
		span = topology_segment_links(topology, hop->segment);
	if (span.count == 1) {
		from = topology_from_port(topology, span.first, from_port);
		to = topology_to_port(topology, span.first, to_port);
	}
	return json_pack("{ss ss sI ss ss}", "from", from, "to", to, "links",
	                 (json_int_t)span.count, "leg",
	                 i >= path->leg_starts[LEG_REPLY]  ? "reply"
	                 : i >= path->leg_starts[LEG_BARE] ? "probe"
	                                                   : "tunnel",
	                 "fate", fate);
}

static json_t *report_hops(const struct topology *topology, const struct path_record *record,
                           const struct suspects *suspects)
{
	struct ending ending = find_ending(topology, record, suspects);
	json_t *hops = json_array();

	for (unsigned i = 0; i < record->path.n_hops; i++)
		hops = report_append(
			hops, report_hop(topology, &record->path, i, hop_fate(record, ending, i)));
	return hops;
}

static const char *pattern_name(const struct flow_key *key)
{
	if (key->nic == NONE)
		return "bounce";
	return flow_key_tunnels(key) ? "east-west" : "north-south";
}

json_t *report_path(const struct reporter *reporter, const struct path_record *record,
                    const struct suspects *suspects)
{
	const struct topology *topology = reporter->topology;
	const struct outcome *probe = &record->probe;
	char target[PORT_TEXT_SIZE];
	json_t *via = json_array();

	for (unsigned i = 0; i < flow_key_tunnels(&probe->key); i++)
		via = report_append(via, json_string(topology->nodes[probe->key.via[i]].name));
	return json_pack(
		"{so sI ss ss ss? so si si si so so}", "sent_at",
		report_time(reporter, probe->sent_ns), "probe", (json_int_t)probe->id, "reason",
		path_reason_names[record->reason], "pattern", pattern_name(&probe->key), "target",
		probe->key.nic == NONE ? NULL : topology_nic_name(topology, probe->key.nic, target),
		"via", via, "sport", probe->key.port, "dscp", probe->variant.dscp, "bytes",
		probe->variant.ip_bytes, "round_trip_us",
		probe->result == RESULT_ANSWERED ? report_rounded(probe->round_trip_ns * 1e-3, 1)
						 : json_null(),
		"hops", report_hops(topology, record, suspects));
}
