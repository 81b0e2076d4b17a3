#include "collector/memory.h"

#include <errno.h>

#include "common/base/pages.h"

/* A sighting is forgotten after one to two of these without being made again. */
#define SIGHTING_LIFETIME_NS (120 * NS_PER_S)
#define SETTLED_REPEATS 3
#define CHURN_WINDOW 128
#define CHURN_UNSTABLE 0.15
#define CHURN_STABLE 0.02

enum agreement {
	AGREES,
	ADDS,
	CONTRADICTS,
};

int memory_init(struct memory *memory, const struct topology *topology, const struct plane *plane,
                const struct streams *streams)
{
	*memory = (struct memory){.n_flows = plane_flows(plane, topology)};
	memory->flows = pages_new(memory->n_flows, sizeof(*memory->flows));
	return memory->flows ? resolver_init(&memory->resolver, topology, plane, streams) : -ENOMEM;
}

void memory_fini(struct memory *memory)
{
	resolver_fini(&memory->resolver);
	pages_free(memory->flows);
}

static uint32_t all_of(const struct sightings *sightings)
{
	return (1U << sightings->count) - 1;
}

/* Sets a bit in *matched for each known sighting that was made again. */
static enum agreement compare(const struct sightings *known, const struct sightings *made,
                              uint32_t *matched)
{
	enum agreement agreement = AGREES;
	uint32_t at = 0;

	*matched = all_of(known);
	if (known->count == made->count &&
	    memcmp(known->list, made->list, made->count * sizeof(*made->list)) == 0)
		return AGREES;
	*matched = 0;
	for (uint32_t i = 0; i < made->count; i++) {
		uint32_t position = sighting_position(made->list[i]);

		while (at < known->count && sighting_position(known->list[at]) < position)
			at++;
		if (at == known->count || sighting_position(known->list[at]) != position)
			agreement = ADDS;
		else if (known->list[at] == made->list[i])
			*matched |= 1U << at;
		else
			return CONTRADICTS;
	}
	return agreement;
}

/* The union of two lists that agree; if it does not fit, the newer list alone. */
static void merge(struct sightings *known, const struct sightings *made)
{
	struct sightings both = {0};
	uint32_t i = 0, j = 0;

	while ((i < known->count || j < made->count) && both.count < PATH_HOPS_MAX) {
		uint64_t left = i < known->count ? known->list[i] : UINT64_MAX;
		uint64_t right = j < made->count ? made->list[j] : UINT64_MAX;

		both.list[both.count++] = MIN_OF(left, right);
		i += left <= right;
		j += right <= left;
	}
	*known = i < known->count || j < made->count ? *made : both;
}

/* Returns true if it forgot any. */
static bool forget_unrenewed(struct remembered *flow, uint64_t now_ns)
{
	struct sightings *sightings = &flow->sightings;
	bool neglected = now_ns > flow->expires_ns + SIGHTING_LIFETIME_NS;
	uint32_t before = sightings->count;

	sightings->count = 0;
	for (uint32_t i = 0; i < before && !neglected; i++)
		if (flow->renewed >> i & 1)
			sightings->list[sightings->count++] = sightings->list[i];
	flow->renewed = 0;
	flow->expires_ns = now_ns + SIGHTING_LIFETIME_NS;
	return sightings->count != before;
}

/* Rerouting changes a flow's path once. Only changes in a row show that it has none. */
static void measure_churn(struct memory *memory, struct remembered *flow, bool changed)
{
	if (flow->compared)
		memory->churn += ((changed && flow->just_changed) - memory->churn) / CHURN_WINDOW;
	flow->compared = true;
	memory->resolver.unstable =
		memory->churn > (memory->resolver.unstable ? CHURN_STABLE : CHURN_UNSTABLE);
	flow->just_changed = changed;
}

bool memory_resolve(struct memory *memory, struct remembered *flow, uint64_t now_ns)
{
	struct path before = flow->resolved.path;

	resolver_run(&memory->resolver, &flow->key, &flow->sightings,
	             flow->repeats >= SETTLED_REPEATS, now_ns, &flow->resolved);
	return memcmp(&before, &flow->resolved.path, sizeof(before)) != 0;
}

static bool translate_sightings(const struct translation *translation, struct sightings *sightings)
{
	for (uint32_t *at = sightings->list; at < sightings->list + sightings->count; at++) {
		uint32_t port = sighting_port(translation->from, *at);
		uint32_t id = port != NONE
		                      ? translation->segments[port]
		                      : translation->nodes[sighting_switch(translation->from, *at)];

		if (id == NONE)
			return false;
		*at = sighting_position(*at) << SIGHTING_PLACE_BITS |
		      (port != NONE ? id : translation->to->n_links + id);
	}
	return true;
}

void memory_inherit(struct memory *memory, const struct memory *elder,
                    const struct translation *translation, uint64_t then_ns)
{
	memory->reroutes = elder->reroutes;
	memory->rerouted_ns = elder->rerouted_ns;
	memory->churn = elder->churn;
	memory->resolver.unstable = elder->resolver.unstable;
	for (uint32_t nic = 0; nic < translation->from->n_nics; nic++)
		if (translation->nics[nic] != NONE && elder->resolver.reply_links[nic] != NONE)
			memory->resolver.reply_links[translation->nics[nic]] =
				translation->segments[elder->resolver.reply_links[nic]];
	for (uint32_t slot = 0; slot < MIN_OF(memory->n_flows, elder->n_flows); slot++) {
		struct remembered flow = elder->flows[slot];

		if (!flow.sightings.count || !translate_flow_key(translation, &flow.key) ||
		    !translate_sightings(translation, &flow.sightings))
			continue;
		/* The new topology may fill in the gaps otherwise. */
		memory_resolve(memory, &flow, then_ns);
		memory->flows[slot] = flow;
	}
}

static uint32_t hops_of(const struct remembered *flow, uint32_t sightings)
{
	uint32_t hops = 0;

	if (sightings == all_of(&flow->sightings))
		return flow->resolved.sighted;

	for (; sightings; sightings &= sightings - 1)
		hops |= 1U << flow->resolved.hop_of[__builtin_ctz(sightings)];
	return hops;
}

/* Sightings of different probes may belong to different paths, so one probe must show both. */
static struct stray stray_of(const struct memory *memory, const struct remembered *flow,
                             uint32_t matched)
{
	unsigned at = flow->resolved.stray_at;

	if (at == 0 || (matched >> (at - 1) & 3) != 3)
		return (struct stray){.from = NONE};
	return resolver_stray(memory->resolver.topology, &flow->sightings, at);
}

struct recollection memory_update(struct memory *memory, const struct outcome *outcome,
                                  const struct sightings *sightings, uint64_t now_ns)
{
	struct remembered *flow = &memory->flows[outcome->flow];
	bool answered = outcome->result == RESULT_ANSWERED;
	bool stale = !flow_key_equal(&flow->key, &outcome->key);
	enum news news = NEWS_NONE;
	uint32_t matched;

	if (stale)
		*flow = (struct remembered){.key = outcome->key, .reroutes = memory->reroutes};
	if (now_ns >= flow->expires_ns && forget_unrenewed(flow, now_ns)) {
		stale = true;
		flow->repeats = 0;
	}

	enum agreement agreement = compare(&flow->sightings, sightings, &matched);

	if (answered && flow->answered)
		measure_churn(memory, flow, agreement == CONTRADICTS);
	if (agreement != AGREES || memory->resolver.unstable) {
		if (agreement == CONTRADICTS || memory->resolver.unstable)
			flow->sightings.count = 0;
		merge(&flow->sightings, sightings);
		compare(&flow->sightings, sightings, &matched);
		flow->renewed = UINT32_MAX;
		flow->repeats = 0;
		stale = true;
	}
	flow->renewed |= matched;
	/* A large probe proves nothing about silence: its copies may be too large. */
	if (answered && flow->repeats < SETTLED_REPEATS && !outcome_is_large(outcome))
		stale |= ++flow->repeats == SETTLED_REPEATS && flow->resolved.partial;
	if (stale && memory_resolve(memory, flow, now_ns))
		news = agreement == CONTRADICTS ? NEWS_CHANGED : NEWS_REFINED;
	if (news == NEWS_CHANGED) {
		memory->reroutes++;
		memory->rerouted_ns = now_ns;
	}
	if (answered)
		flow->reroutes = memory->reroutes;
	if (answered && !flow->answered)
		news = NEWS_FIRST;
	flow->answered = answered || (flow->answered && news == NEWS_NONE);

	uint32_t seen = hops_of(flow, matched);
	uint32_t missing = hops_of(flow, ~matched & all_of(&flow->sightings));
	uint32_t witnessed = (seen | seen << 1) & ~(missing | missing << 1);

	return (struct recollection){&flow->resolved,
	                             seen,
	                             witnessed & flow->resolved.evident,
	                             news,
	                             flow,
	                             stray_of(memory, flow, matched)};
}
