#include "collector/lore.h"

#include "collector/timing.h"

#define PPM 1000000

struct collector_lore lore_of_collector(struct collector *collector, uint64_t now_ns)
{
	struct collector_mind mind = collector_mind(collector);

	return (struct collector_lore){
		.trusted_ns = now_ns,
		.rerouted_ns = mind.memory->rerouted_ns,
		.reroutes = mind.memory->reroutes,
		.churn_ppm = (uint32_t)(mind.memory->churn * PPM),
		.usual_ns = {mind.timing->usual_ns[0], mind.timing->usual_ns[1]},
		.unstable = mind.memory->resolver.unstable};
}

void lore_teach_collector(struct collector *collector, const struct collector_lore *lore)
{
	struct collector_mind mind = collector_mind(collector);

	collector_void(collector, lore->trusted_ns);
	mind.memory->rerouted_ns = lore->rerouted_ns;
	mind.memory->reroutes = lore->reroutes;
	mind.memory->churn = (double)MIN_OF(lore->churn_ppm, PPM) / PPM;
	mind.memory->resolver.unstable = lore->unstable;
	memcpy(mind.timing->usual_ns, lore->usual_ns, sizeof(lore->usual_ns));
}

bool lore_is_shedding(struct collector *collector)
{
	return collector_mind(collector).report->shedding;
}

bool lore_of_flow(struct collector *collector, const struct outcome *outcome,
                  struct flow_lore *lore)
{
	const struct memory *memory = collector_mind(collector).memory;

	if (outcome->flow >= memory->n_flows ||
	    !flow_key_equal(&memory->flows[outcome->flow].key, &outcome->key))
		return false;

	const struct remembered *flow = &memory->flows[outcome->flow];

	*lore = (struct flow_lore){.expires_ns = flow->expires_ns,
	                           .flow = outcome->flow,
	                           .key = flow->key,
	                           .renewed = flow->renewed,
	                           .reroutes = flow->reroutes,
	                           .sightings = flow->sightings,
	                           .answered = flow->answered,
	                           .compared = flow->compared,
	                           .just_changed = flow->just_changed,
	                           .was_slow = flow->was_slow,
	                           .repeats = flow->repeats};
	return true;
}

static bool sightings_fit(const struct sightings *sightings, const struct topology *topology)
{
	if (sightings->count > PATH_HOPS_MAX)
		return false;
	for (uint32_t i = 0; i < sightings->count; i++)
		if (!topology_is_switch(topology, sighting_switch(topology, sightings->list[i])) ||
		    (i && sightings->list[i] < sightings->list[i - 1]))
			return false;
	return true;
}

bool lore_teach_flow(struct collector *collector, const struct flow_lore *lore, uint64_t now_ns)
{
	struct memory *memory = collector_mind(collector).memory;
	const struct topology *topology = memory->resolver.topology;

	if (lore->flow >= memory->n_flows || !sightings_fit(&lore->sightings, topology) ||
	    !batch_outcome_is_valid(&(struct outcome){.key = lore->key}, topology))
		return false;

	struct remembered *flow = &memory->flows[lore->flow];

	*flow = (struct remembered){.key = lore->key,
	                            .answered = lore->answered,
	                            .compared = lore->compared,
	                            .just_changed = lore->just_changed,
	                            .was_slow = lore->was_slow,
	                            .repeats = lore->repeats,
	                            .renewed = lore->renewed,
	                            .expires_ns = lore->expires_ns,
	                            .reroutes = lore->reroutes,
	                            .sightings = lore->sightings};
	memory_resolve(memory, flow, now_ns);
	return true;
}
