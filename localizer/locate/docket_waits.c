#include "localizer/locate/docket_parts.h"
#include "localizer/locate/ports.h"

/* From a fault's onset. It fits in the 2 s that any verdict but a total black hole may take. */
#define GRACE_NS (1600 * NS_PER_MS)
#define GATHERING_SHARE 0.25 /* of the time since then */
#define STORM_PERIODS 3
#define STORM_WAIT_MAX_NS (15 * NS_PER_S)

static bool knows_of_jam(const struct docket *docket)
{
	for (uint32_t i = 0; i < docket->n_entries; i++)
		if (docket->entries[i].fault.id && fault_is_of_traffic(&docket->entries[i].fault))
			return true;
	return false;
}

/* Beside a known storm or full queue, it is enough that a link may turn out to be paused. */
static bool may_be_paused(const struct docket *docket, const struct fault *fault)
{
	bool jammed = knows_of_jam(docket);

	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);) {
		const struct link_signs *link = &docket->signs.links[walk.link];

		if (sign_value(link, SIGN_PAUSED, docket->now_ns) >=
		            (jammed ? PAUSED_SHARE : HELD_SHARE) ||
		    (jammed && sign_is_awaited(link, SIGN_PAUSED, onset_ns(fault), docket->now_ns)))
			return true;
	}
	return false;
}

/* At a queue that is known to be full, only the error counters can still make it another fault. */
static bool may_join_queue(const struct docket *docket, const struct fault *fault)
{
	for (struct suspect_walk walk = {0};
	     may_be_congestion(fault) &&
	     suspects_next_link(docket->topology, &fault->suspects, &walk);)
		if (docket_find_congestion(docket, walk.link) &&
		    sign_is_awaited(&docket->signs.links[walk.link], SIGN_ERRORS, onset_ns(fault),
		                    docket->now_ns))
			return true;
	return false;
}

/* What the pause counters around a fault say. */
struct survey {
	const struct docket *docket;
	uint64_t onset_ns;
	bool awaited; /* one has yet to tell of the time since the onset */
	bool stirred; /* one shows pauses that began with the fault, and no storm is named for them
	               */
};

/* Among the many links near a fault, some always show a burst or their usual few pauses. */
static bool paused_since(const struct link_signs *link, uint64_t since_ns, uint64_t now_ns)
{
	uint64_t span_ns = sign_span_ns(link, SIGN_PAUSED);
	uint64_t covered_ns =
		MIN_OF(elapsed_ns(stamp_ns(link->read[SIGN_PAUSED]), since_ns), span_ns);
	double share = sign_value(link, SIGN_PAUSED, now_ns);

	if (!link->surged || stamp_ns(link->surged) + span_ns + LOSS_LAG_NS < since_ns)
		return false;
	return share >= HELD_SHARE ||
	       (covered_ns && share >= PAUSED_SHARE &&
	        share * (double)span_ns >= GATHERING_SHARE * (double)covered_ns);
}

static void survey_link(struct survey *survey, uint32_t id)
{
	const struct docket *docket = survey->docket;
	const struct link_signs *link = &docket->signs.links[id];

	survey->awaited |= sign_is_awaited(link, SIGN_PAUSED, survey->onset_ns, docket->now_ns);
	survey->stirred |= paused_since(link, survey->onset_ns, docket->now_ns) &&
	                   !storms_holding(&docket->storms, id);
}

static void survey_ends(struct survey *survey, uint32_t link)
{
	const struct topology *topology = survey->docket->topology;
	const uint32_t ends[] = {topology->links[link].from, topology->links[link].to};

	for (unsigned i = 0; i < ARRAY_SIZE(ends) && !survey->stirred; i++) {
		const struct node *node = &topology->nodes[ends[i]];

		for (uint32_t out = node->first_link; out < node->first_link + node->n_links;
		     out++) {
			survey_link(survey, out);
			survey_link(survey, topology->links[out].reverse);
		}
	}
}

/* Switches report in turn, so any that is near a suspect or a harmed probe may tell first. */
static bool may_be_gathering(const struct docket *docket, const struct fault *fault)
{
	const struct topology *topology = docket->topology;
	const struct path *path = &fault->example.path;
	struct survey survey = {.docket = docket, .onset_ns = onset_ns(fault)};

	if (!may_be_congestion(fault) && fault->blindness != BLIND_OWN_LINK &&
	    fault->diagnosis.kind != KIND_DOWN)
		return false;
	for (uint32_t i = 0; i < fault->suspects.count; i++)
		if (component_n_links(topology, fault->suspects.list[i]))
			survey_ends(&survey, component_link(topology, fault->suspects.list[i], 0));
	for (unsigned i = 0; fault->has_example && i < path->n_hops; i++)
		if (path->hops[i].segment != NONE)
			survey_ends(&survey,
			            topology_segment_links(topology, path->hops[i].segment).first);
	return survey.stirred || (survey.awaited && docket->now_ns < survey.onset_ns + GRACE_NS);
}

/* A link that no probe crosses any more may be stalled, unless its ports say that it is down. */
static bool is_urgent(const struct docket *docket, const struct fault *fault)
{
	if (fault->diagnosis.kind != KIND_DOWN)
		return fault_is_total(fault);
	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);)
		if (ports_are_down(&docket->signs, walk.link, docket->now_ns))
			return true;
	return false;
}

bool docket_awaits_counters(struct docket *docket, const struct probed_fault *probed)
{
	const struct signs *signs = &docket->signs;
	const struct fault *fault = &probed->open->fault;

	if (probed->published || is_urgent(docket, fault) ||
	    docket->now_ns > fault->located_ns + MIN_OF(STORM_PERIODS * signs_period_ns(signs),
	                                                STORM_WAIT_MAX_NS))
		return false;
	if (may_join_queue(docket, fault))
		return true;
	return (signs->tells_pauses || signs_are_starting(signs, docket->now_ns)) &&
	       (may_be_paused(docket, fault) || docket_fellow_of_class(docket, probed) ||
	        may_be_gathering(docket, fault));
}

bool docket_awaits_recalled(const struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;

	if (!docket->recall || probed->published || fault->recalled || !may_be_congestion(fault) ||
	    docket->now_ns > docket->recall->began_ns + STORM_WAIT_MAX_NS)
		return false;
	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);) {
		const struct fault *old = recall_fault_on(docket->recall, walk.link);

		if (old && old->diagnosis.kind == KIND_CONGESTION)
			return true;
	}
	return false;
}
