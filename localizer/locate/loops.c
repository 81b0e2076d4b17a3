#include "localizer/locate/loops.h"

/* Routing protocols make brief loops as they converge, and those are no fault. */
#define PERSISTENT_NS (500 * NS_PER_MS)
#define PROBES_MIN 5
#define NEAR_WEIGHT 0.2
#define FORGET_AFTER_NS (10 * NS_PER_S)

/* A neighbour that is nearer the destination and sends no copies, or NONE. */
static uint32_t blind_neighbour(const struct health *health, uint32_t id, const uint8_t *distances,
                                uint64_t sent_ns)
{
	const struct topology *topology = health->topology;
	const struct node *node = &topology->nodes[id];
	uint32_t found = NONE;

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		uint32_t to = topology->links[link].to;

		if (topology_is_switch(topology, to) && distances[to] < distances[id] &&
		    health->streams[to].heard_ns < sent_ns &&
		    (found == NONE ||
		     health->streams[to].heard_ns > health->streams[found].heard_ns))
			found = to;
	}
	return found;
}

/* The switch of the circle that is nearest the destination must be sending away from it. */
static uint32_t find_culprit(const struct loops *loops, const struct path_record *record)
{
	const struct path *path = &record->path;
	unsigned last = path->n_hops - 1U;
	uint32_t goal = blame_destination(loops->health->topology, record, path_leg_of(path, last));
	const uint8_t *distances = routes_distances(loops->routes, goal);
	uint32_t culprit = path->hops[last].to;
	unsigned members = 1;

	if (!topology_is_switch(loops->health->topology, culprit))
		return NONE;
	for (unsigned i = last; i-- > 0 && path->hops[i].to != path->hops[last].to; members++)
		if (topology_is_switch(loops->health->topology, path->hops[i].to) &&
		    distances[path->hops[i].to] < distances[culprit])
			culprit = path->hops[i].to;
	if (members > 1)
		return culprit;

	/* With one switch in sight, its partner lost this copy or sends none. */
	struct health room;
	uint32_t partner = blind_neighbour(health_seen_by(loops->health, record, &room), culprit,
	                                   distances, record->probe.sent_ns);

	return partner != NONE                               ? partner
	       : loops->health->streams[culprit].names_ports ? NONE
	                                                     : culprit;
}

/* Probes that looped for a moment and then no more met routes converging, which must not add up. */
static bool is_over(const struct turning_switch *entry, uint64_t sent_ns)
{
	bool was_brief = entry->last_ns < entry->first_ns + PERSISTENT_NS;

	return sent_ns > entry->last_ns + (was_brief ? PERSISTENT_NS : FORGET_AFTER_NS);
}

static struct turning_switch *entry_for(struct loops *loops, uint32_t node, uint64_t sent_ns)
{
	struct turning_switch *spare = NULL;

	for (struct turning_switch *entry = loops->switches; entry < loops->switches + LOOPS_MAX;
	     entry++) {
		if (!entry->count || is_over(entry, sent_ns))
			spare = entry;
		else if (entry->node == node)
			return entry;
	}
	if (spare)
		*spare = (struct turning_switch){.node = node,
		                                 .passed = loops->health->switch_passed[node],
		                                 .first_ns = sent_ns};
	return spare;
}

/* Lost copies make a few probes point at the culprit's neighbour, or at any switch that is silent.
 */
static bool is_outvoted(const struct loops *loops, const struct turning_switch *entry, bool sprayed)
{
	bool unheard = loops->health->streams[entry->node].heard_ns < entry->last_ns;

	for (const struct turning_switch *other = loops->switches;
	     other < loops->switches + LOOPS_MAX; other++)
		if (other->count > (sprayed ? 1 : 3) * entry->count &&
		    other->last_ns + NS_PER_S > entry->last_ns &&
		    (unheard || topology_segment_between(loops->health->topology, other->node,
		                                         entry->node) != NONE))
			return true;
	return false;
}

void loops_add(struct loops *loops, const struct path_record *record, uint64_t now_ns)
{
	struct component culprit = {COMPONENT_SWITCH, find_culprit(loops, record)};
	struct turning_switch *entry =
		culprit.id == NONE ? NULL : entry_for(loops, culprit.id, record->probe.sent_ns);

	if (!entry)
		return;
	entry->count++;
	entry->last_ns = MAX_OF(entry->last_ns, record->probe.sent_ns);

	struct open_fault *open = ledger_find(loops->ledger, culprit, KIND_LOOP);

	if (open)
		ledger_note_loss(loops->ledger, open);
	if (open || entry->count < PROBES_MIN || entry->last_ns < entry->first_ns + PERSISTENT_NS ||
	    is_outvoted(loops, entry, record->unstable))
		return;

	uint32_t passed = loops->health->switch_passed[culprit.id] - entry->passed;
	struct fault verdict = {
		.diagnosis.kind = KIND_LOOP,
		.suspects = {.list = {culprit}, .count = 1},
		.confidence = 1,
		.loss = entry->count / ((double)entry->count + passed),
		.first_seen_ns = entry->first_ns,
		.proof = {.lost = entry->count, .passed = passed, .witnesses = entry->count},
		.has_example = true,
		.example = *record};

	ledger_open(loops->ledger, &verdict, verdict.loss, now_ns);
}

bool loops_explain(const struct loops *loops, const struct blame *blame,
                   const struct outcome *probe)
{
	const struct health *health = loops->health;
	bool large = outcome_is_large(probe);
	double weight_min = large ? BLAMED_WEIGHT_MIN : NEAR_WEIGHT * blame->links[0].weight;

	for (const struct turning_switch *entry = loops->switches;
	     entry < loops->switches + LOOPS_MAX; entry++) {
		if (entry->count < PROBES_MIN || probe->sent_ns > entry->last_ns + 2 * NS_PER_S)
			continue;
		for (const struct blamed_link *blamed = blame->links;
		     blamed < blame->links + blame->count; blamed++)
			if (health->topology->links[blamed->link].from == entry->node &&
			    blamed->weight >= weight_min &&
			    (large || health->segments[blamed->link].witnessed_ns <
			                      entry->first_ns + PERSISTENT_NS))
				return true;
	}
	return false;
}
