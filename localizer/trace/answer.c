#include "localizer/trace/answer.h"

#include "common/base/text.h"
#include "localizer/trace/survey.h"

/* The largest count that every JSON reader keeps exact. */
#define COUNT_MAX 0x1p53

struct remark {
	const char *code, *text;
};

static const struct remark reasons[SHADOW_STATUSES] = {
	[SHADOW_SENT] = {"allowed", "The configuration allows shadow probes, and a bounce has just "
                                    "verified the source leaf's TTL handling"},
	[SHADOW_OFF] = {"off", "Shadow probes are off; prober.shadow_dscp allows them"},
	[SHADOW_NO_SPORT] = {"no-sport",
                             "The path depends on the flow's source port; give it with --sport"},
	[SHADOW_NO_PLANE] = {"no-plane", "No prober is cabled to this part of the fabric"},
	[SHADOW_SAME_LEAF] =
		{"same-leaf",
                 "Both NICs are on one leaf, so there is one path and nothing to probe"},
	[SHADOW_TOO_FAR] = {"too-far", "The source leaf is too many hops from the last leaf or "
                                       "from the prober for shadow probes"},
	[SHADOW_NO_DECAP] = {"no-decap",
                             "The topology does not say that the source leaf decapsulates "
                             "IP-in-IP, so no shadow probe can start there"},
	[SHADOW_BUSY] =
		{"busy",
                 "Other traces or the caps on probing left no room for shadow probes; try again"},
	[SHADOW_PORT_DOWN] =
		{"port-down",
                 "The prober's port has no link or no gateway; see `faultline status`"},
	[SHADOW_NO_BOUNCE] = {"no-bounce", "No bounce came back from the source leaf, so its TTL "
                                           "handling is unverified and no shadow probe was sent"},
	[SHADOW_WRONG_TTL] = {"wrong-ttl",
                              "A bounce came back from the source leaf with an unexpected TTL, so "
                              "a shadow probe might reach the host and none was sent; the leaf "
                              "must keep the inner TTL and take one from it"},
	[SHADOW_NO_ANSWER] = {"no-answer",
                              "The prober or the collector did not answer; see `faultline status`"},
	[SHADOW_NO_COPIES] =
		{"no-copies",
                 "Shadow probes were sent, but no copy came from beyond the source leaf, which is "
                 "no sign of loss; check that the switches mirror prober.shadow_dscp"},
};

enum caveat {
	CAVEAT_LIKELY,
	CAVEAT_VARIES,
	CAVEAT_MISSING_COPIES,
	CAVEAT_PARALLEL_LINKS,
	CAVEAT_STRAYED,
	CAVEAT_OVERRAN,
	CAVEATS,
};

static const struct remark caveats[CAVEATS] = {
	[CAVEAT_LIKELY] = {"likely",
                           "The path is likely, not certain: a switch that also hashes the ingress "
                           "port, the DSCP or the queue pair may send the flow another way"},
	[CAVEAT_VARIES] = {"varies", "The path varies between probes, as with spraying or adaptive "
                                     "routing, so the flow may use every possible path"},
	[CAVEAT_MISSING_COPIES] = {"missing-copies",
                                   "The path is incomplete: a switch on it sent no copy, which is "
                                   "no sign of loss, and the topology's candidates fill the gap"},
	[CAVEAT_PARALLEL_LINKS] = {"parallel-links",
                                   "The path is incomplete: the copies, such as those of ERSPAN "
                                   "type I, do not tell which of several parallel links it takes"},
	[CAVEAT_STRAYED] = {"strayed", "The probes crossed a cable that the topology lacks"},
	[CAVEAT_OVERRAN] = {"overran", "A probe came to the last leaf with TTL to spare and may "
                                       "have reached the host; turn shadow probes off until the "
                                       "topology and the switches' TTL handling are checked"},
};

/* The source leaf shows only the tunnel, and a last leaf that mirrors on egress shows nothing. */
static bool lacks_copy(const struct topology *topology, const struct shadow_path *path, unsigned i)
{
	uint32_t node = path->path.hops[i].to;

	return i > 0 && topology_is_switch(topology, node) && !(path->seen >> i & 1) &&
	       !(i + 2 == path->path.n_hops && topology->nodes[node].mirror.egress);
}

static bool path_varies(const struct shadow_result *result)
{
	return result->n_paths > 1 || (result->n_paths && result->unstable);
}

static json_t *report_caveats(const struct topology *topology, const struct shadow_result *result)
{
	bool applies[CAVEATS] = {[CAVEAT_LIKELY] = result->n_paths && !path_varies(result),
	                         [CAVEAT_VARIES] = path_varies(result),
	                         [CAVEAT_OVERRAN] = result->overran};
	json_t *list = json_array();

	for (const struct shadow_path *path = result->paths; path < result->paths + result->n_paths;
	     path++) {
		applies[CAVEAT_STRAYED] |= path->strayed;
		for (unsigned i = 0; i < path->path.n_hops; i++) {
			uint32_t segment = path->path.hops[i].segment;

			applies[CAVEAT_MISSING_COPIES] |= lacks_copy(topology, path, i) ||
			                                  (segment == NONE && !path->strayed);
			applies[CAVEAT_PARALLEL_LINKS] |=
				segment != NONE && segment >= topology->n_links;
		}
	}
	for (enum caveat caveat = 0; caveat < CAVEATS; caveat++)
		if (applies[caveat])
			list = report_append(list,
			                     json_pack("{ss ss}", "code", caveats[caveat].code,
			                               "text", caveats[caveat].text));
	return list;
}

static json_t *report_end(const struct topology *topology, uint32_t nic, uint16_t port)
{
	char name[PORT_TEXT_SIZE], address[ADDRESS_TEXT_SIZE];

	return json_pack("{ss ss so}", "nic", topology_nic_name(topology, nic, name), "address",
	                 address_text(topology->nics[nic].address, address), "port",
	                 port ? json_integer(port) : json_null());
}

/* A fault that has only just opened is not in the list yet, and goes by its id alone. */
static json_t *report_fault_brief(uint32_t id, const json_t *faults)
{
	json_t *fault, *found = NULL;
	size_t i;

	json_array_foreach(faults, i, fault) {
		if (json_integer_value(json_object_get(fault, "id")) == id)
			found = fault;
	}
	return json_pack("{sI sO? sO?}", "id", (json_int_t)id, "kind",
	                 json_object_get(found, "kind"), "summary",
	                 json_object_get(found, "summary"));
}

static json_t *report_faults(const struct survey *survey, const json_t *faults)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < survey->n_faults; i++)
		list = report_append(list, report_fault_brief(survey->faults[i], faults));
	return list;
}

/* Takes a copy of the survey, since samples add nothing to the flow's health. */
static json_t *report_samples(struct survey survey, const struct shadow_result *result)
{
	json_t *samples = json_array();

	for (unsigned i = 0; path_varies(result) && i < result->n_paths; i++)
		samples = report_append(
			samples, json_pack("{si so}", "probes", result->paths[i].probes, "hops",
		                           survey_shadow(&survey, &result->paths[i])));
	return samples;
}

static json_t *report_shadow_probes(const struct shadow_result *result)
{
	int seen = 0;

	for (unsigned i = 0; i < result->n_paths; i++)
		seen += result->paths[i].probes;
	return json_pack("{si si}", "sent", result->notice.sent, "seen", seen);
}

json_t *trace_answer(const struct reporter *reporter, const struct snapshot *snapshot,
                     const struct trace_request *request, const struct shadow_result *result,
                     const json_t *faults)
{
	const struct topology *topology = reporter->topology;
	const struct shadow_flow *flow = &request->flow;
	const struct remark *reason = &reasons[result->notice.status];
	const struct survey blank = {
		.reporter = reporter, .snapshot = snapshot, .request = request};
	struct survey survey = blank;
	struct path_counts counts;
	json_t *hops = survey_possible(&survey, &counts);

	if (result->n_paths && !path_varies(result)) {
		json_decref(hops);
		survey = blank;
		hops = survey_shadow(&survey, &result->paths[0]);
	}
	return json_pack("{so so ss ss ss so so ss s{sI sI} so so so}", "src",
	                 report_end(topology, flow->source, flow->source_port), "dst",
	                 report_end(topology, flow->destination, flow->destination_port), "method",
	                 result->n_paths ? "shadow" : "possible", "reason", reason->code, "why",
	                 reason->text, "caveats", report_caveats(topology, result), "probes",
	                 report_shadow_probes(result), "state",
	                 link_state_name(survey_gravest(survey.states)), "possible_paths", "total",
	                 (json_int_t)MIN_OF(counts.total, COUNT_MAX), "healthy",
	                 (json_int_t)MIN_OF(counts.healthy, COUNT_MAX), "hops", hops, "samples",
	                 report_samples(blank, result), "faults", report_faults(&survey, faults));
}
