#include "localizer/locate/evidence.h"

#include <errno.h>
#include <stdlib.h>

/* After this many passes, a loss says nothing even about the smallest rate that is looked for. */
#define FORGIVEN_AFTER_PASSES 40000

#define RETRY_SEARCH_DEPTH 256
/* Lower than a link's, which wins wherever the copies point at it every time. */
#define NO_ROUTE_WEIGHT 0.35F

int evidence_init(struct evidence *evidence, const struct health *health)
{
	uint32_t n_components = component_count(health->topology);

	*evidence = (struct evidence){
		.health = health,
		.losses = calloc(EVIDENCE_LOSSES_MAX, sizeof(*evidence->losses)),
		.hits = calloc(EVIDENCE_HITS_MAX, sizeof(*evidence->hits)),
		.latest_hits = calloc(n_components, sizeof(*evidence->latest_hits)),
		.draft_places = calloc(n_components, sizeof(*evidence->draft_places)),
		.blamed = calloc(health->topology->n_links, sizeof(*evidence->blamed)),
		.next_hit = 1,
	};
	if (!evidence->losses || !evidence->hits || !evidence->latest_hits ||
	    !evidence->draft_places || !evidence->blamed)
		return -ENOMEM;
	return 0;
}

void evidence_fini(struct evidence *evidence)
{
	free(evidence->losses);
	free(evidence->hits);
	free(evidence->latest_hits);
	free(evidence->draft_places);
	free(evidence->blamed);
}

static void implicate(struct evidence *evidence, struct component component,
                      const struct blamed_link *blamed)
{
	const struct health *health = evidence->health;
	uint16_t *place = &evidence->draft_places[component_index(health->topology, component)];
	struct loss *draft = &evidence->draft;

	/* With one NIC that answers, a host cannot be told from that NIC. */
	if (component.type == COMPONENT_HOST && health_answering_nics(health, component.id) < 2)
		return;
	if (*place >= draft->n_hits || !component_equal(draft->hits[*place].component, component)) {
		*place = draft->n_hits++;
		draft->hits[*place] = (struct hit){.component = component,
		                                   .passes = health_passes(health, component),
		                                   .guessed = true};
	}
	struct hit *hit = &draft->hits[*place];

	hit->weight += blamed->weight;
	hit->guessed &= blamed->guessed;
	hit->in_bundle |= blamed->in_bundle;
	if (!blamed->with_payload || health->view == VIEW_DELAYS)
		return;
	if (hit->payload_weight == 0) {
		hit->large = health_passes_with(health, component, TRAIT_LARGE);
		hit->alike = health_passes_with(health, component, loss_pattern(draft));
	}
	hit->payload_weight += blamed->weight;
}

static void implicate_destination(struct evidence *evidence, struct component destination)
{
	const struct topology *topology = evidence->health->topology;
	struct component holders[COMPONENTS_PER_LINK] = {destination};
	unsigned n_holders = 1;

	if (destination.type == COMPONENT_NIC)
		n_holders = components_of_link(
			topology, topology_nic_downlink(topology, destination.id), holders);
	for (unsigned i = 0; i < n_holders; i++) {
		const struct hit *hit = loss_find_hit(&evidence->draft, holders[i]);
		struct blamed_link rest = {.weight = NO_ROUTE_WEIGHT - (hit ? hit->weight : 0)};

		if (rest.weight > 0)
			implicate(evidence, holders[i], &rest);
	}
}

/* Between switches that send no copies no probe is known to pass, so nothing could clear the link.
 */
static bool is_unobserved(const struct health *health, uint32_t id)
{
	const struct link *link = &health->topology->links[id];

	return link->nic == NONE && !health->streams[link->from].heard_ns &&
	       !health->streams[link->to].heard_ns && !health->segments[id].passed_ns &&
	       !health->segments[link->bundle].passed_ns;
}

struct loss *evidence_draft(struct evidence *evidence, const struct path_record *record,
                            const struct blame *blame)
{
	struct loss *draft = &evidence->draft;

	*draft = (struct loss){
		.record = *record, .hits = evidence->draft_hits, .background_link = NONE};
	for (uint32_t i = 0; i < blame->count; i++) {
		const struct blamed_link *blamed = &blame->links[i];
		struct component holders[COMPONENTS_PER_LINK];
		unsigned n_holders =
			components_of_link(evidence->health->topology, blamed->link, holders);

		if (blamed->guessed && is_unobserved(evidence->health, blamed->link))
			continue;

		for (unsigned j = 0; j < n_holders; j++)
			implicate(evidence, holders[j], blamed);
		draft->total_weight += blamed->weight;
		draft->top_weight = MAX_OF(draft->top_weight, blamed->weight);
	}
	if (blame->short_of_destination)
		implicate_destination(evidence, blame->destination);
	return draft;
}

static void make_room(struct evidence *evidence, uint32_t n_hits)
{
	/* A loss's hits are adjacent, so they skip the end of the ring. */
	uint64_t to_end = EVIDENCE_HITS_MAX - evidence->next_hit % EVIDENCE_HITS_MAX;

	if (to_end < n_hits)
		evidence->next_hit += to_end;
	while (evidence->oldest_loss < evidence->next_loss &&
	       (evidence->next_loss - evidence->oldest_loss == EVIDENCE_LOSSES_MAX ||
	        evidence->next_hit + n_hits -
	                        evidence_loss(evidence, evidence->oldest_loss)->first_hit >
	                EVIDENCE_HITS_MAX))
		evidence->oldest_loss++;
}

static uint64_t *retry_bucket(struct evidence *evidence, uint32_t flow, unsigned retries)
{
	return &evidence->latest_alike[random_mix((uint64_t)flow << 8 | retries) %
	                               EVIDENCE_LOSSES_MAX];
}

void evidence_keep(struct evidence *evidence)
{
	make_room(evidence, evidence->draft.n_hits);

	struct loss *loss = evidence_loss(evidence, evidence->next_loss);
	const struct outcome *probe = &evidence->draft.record.probe;
	uint64_t *alike = retry_bucket(evidence, probe->flow, probe->retries);

	*loss = evidence->draft;
	loss->previous_alike = *alike;
	*alike = evidence->next_loss + 1;
	loss->first_hit = evidence->next_hit;
	loss->hits = &evidence->hits[loss->first_hit % EVIDENCE_HITS_MAX];
	for (uint32_t i = 0; i < loss->n_hits; i++) {
		struct hit *hit = &loss->hits[i];

		*hit = evidence->draft_hits[i];

		uint64_t *latest = &evidence->latest_hits[component_index(
			evidence->health->topology, hit->component)];

		hit->loss = evidence->next_loss;
		hit->previous = *latest;
		*latest = evidence->next_hit++;
	}
	evidence->next_loss++;
}

void evidence_forget_all(struct evidence *evidence)
{
	evidence->oldest_loss = evidence->next_loss;
}

void evidence_note_retry(struct evidence *evidence, const struct outcome *retry)
{
	uint64_t alike = *retry_bucket(evidence, retry->flow, retry->retries - 1U);

	for (unsigned n = 0; alike > evidence->oldest_loss && n < RETRY_SEARCH_DEPTH; n++) {
		struct loss *loss = evidence_loss(evidence, alike - 1);
		const struct outcome *lost = &loss->record.probe;

		alike = loss->previous_alike;

		if (lost->flow == retry->flow && lost->retries + 1 == retry->retries &&
		    loss->retry == RETRY_UNKNOWN && flow_key_equal(&lost->key, &retry->key) &&
		    memcmp(&lost->variant, &retry->variant, sizeof(lost->variant)) == 0) {
			loss->retry =
				retry->result == RESULT_ANSWERED ? RETRY_ANSWERED : RETRY_LOST;
			return;
		}
	}
}

void evidence_begin(struct evidence *evidence, struct loss_set *set)
{
	evidence->gathering++;
	set->count = set->n_horizons = 0;
}

void evidence_gather(struct evidence *evidence, struct component component, uint32_t fault,
                     uint64_t since, enum depth depth, struct loss_set *set)
{
	struct passes now = health_passes(evidence->health, component);
	uint64_t number =
		evidence->latest_hits[component_index(evidence->health->topology, component)];

	since = MAX_OF(since, evidence->oldest_loss);
	if (since >= evidence->next_loss)
		return;

	uint64_t oldest_hit = evidence_loss(evidence, since)->first_hit;

	for (unsigned n = 0, open = 0; number >= oldest_hit; n++) {
		const struct hit *hit = &evidence->hits[number % EVIDENCE_HITS_MAX];
		struct loss *loss = evidence_loss(evidence, hit->loss);

		if (passes_total(passes_between(hit->passes, now)) > FORGIVEN_AFTER_PASSES)
			return;
		if (n == depth || set->count == LOSS_SET_MAX) {
			if (n == DEPTH_FULL && open > DEPTH_FULL / 2 &&
			    set->n_horizons < LOSS_SET_HORIZONS_MAX)
				set->horizons[set->n_horizons++] = hit;
			return;
		}
		open += loss->fault == fault;
		if (loss->fault == fault && loss->gathered != evidence->gathering) {
			loss->gathered = evidence->gathering;
			set->losses[set->count++] = loss;
		}
		number = hit->previous;
	}
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = *(struct loss *const *)left, *b = *(struct loss *const *)right;

	return (a->first_hit > b->first_hit) - (a->first_hit < b->first_hit);
}

/* Its other losses of that time are missing, so these few would seem to have narrower causes. */
static bool is_beyond_horizon(const struct evidence *evidence, const struct loss_set *set,
                              const struct loss *loss)
{
	for (uint32_t i = 0; i < set->n_horizons; i++) {
		const struct hit *horizon = set->horizons[i];
		const struct hit *hit =
			loss->first_hit <= evidence_loss(evidence, horizon->loss)->first_hit
				? loss_find_hit(loss, horizon->component)
				: NULL;

		if (hit && hit->weight >= BLAMED_WEIGHT_MIN * loss->top_weight)
			return true;
	}
	return false;
}

void evidence_finish(const struct evidence *evidence, struct loss_set *set)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < set->count; i++)
		if (!is_beyond_horizon(evidence, set, set->losses[i]))
			set->losses[kept++] = set->losses[i];
	set->count = kept;
	qsort(set->losses, set->count, sizeof(set->losses[0]), compare_losses);
}

const struct hit *loss_find_hit(const struct loss *loss, struct component component)
{
	for (uint32_t i = 0; i < loss->n_hits; i++)
		if (component_equal(loss->hits[i].component, component))
			return &loss->hits[i];
	return NULL;
}
