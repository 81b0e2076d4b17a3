#include "localizer/advise/sightings.h"

#include <stdlib.h>

#include "common/flows/places.h"
#include "common/wire/shadow.h"

/* Samples are of one message if at full speed no more than so many would lie between them. */
#define SAMPLES_JOINED 20
#define SAMPLES_TO_TIME 8 /* in a message, on average, for its length to mean something */
#define SLIGHT_SHARE 1e-3

struct sightings {
	const struct topology *topology;
	struct routes *routes;
	struct latch latch;
	struct sighting *flows; /* from 1, so that 0 ends a chain */
	uint32_t *buckets;
	uint32_t end, first_free;
	uint64_t refused;
};

struct sightings *sightings_new(const struct topology *topology, struct latch latch)
{
	struct sightings *sightings = malloc(sizeof(*sightings));

	if (!sightings)
		return NULL;
	*sightings = (struct sightings){.topology = topology,
	                                .routes = routes_new(topology),
	                                .latch = latch,
	                                .flows = calloc(SIGHTINGS_MAX + 1, sizeof(struct sighting)),
	                                .buckets = calloc(SIGHTINGS_MAX, sizeof(uint32_t)),
	                                .end = 1};
	if (sightings->routes && sightings->flows && sightings->buckets)
		return sightings;
	sightings_free(sightings);
	return NULL;
}

void sightings_free(struct sightings *sightings)
{
	if (!sightings)
		return;
	routes_free(sightings->routes);
	free(sightings->flows);
	free(sightings->buckets);
	free(sightings);
}

uint64_t flow_name_hash(const struct flow_name *name)
{
	return random_mix(random_mix((uint64_t)name->source << 32 | name->destination) ^
	                  ((uint64_t)name->selector << 32 | (uint32_t)name->protocol << 16 |
	                   name->transport));
}

/* The place in a chain that holds the flow's index, or the 0 at its end. */
static uint32_t *place_of(struct sightings *sightings, const struct flow_name *name)
{
	uint32_t *place = &sightings->buckets[flow_name_hash(name) % SIGHTINGS_MAX];

	while (*place && memcmp(&sightings->flows[*place].name, name, sizeof(*name)) != 0)
		place = &sightings->flows[*place].next;
	return place;
}

static void forget_way(struct sighting *flow)
{
	for (uint32_t i = 1; i + 1 < flow->way.n_links; i++) {
		flow->way.links[i] = NONE;
		if (i + 2 < flow->way.n_links)
			flow->nodes[i] = NONE;
	}
}

static void begin_way(struct sightings *sightings, struct sighting *flow)
{
	const struct topology *topology = sightings->topology;
	uint32_t first = topology_nic_switch(topology, flow->name.source);
	uint32_t last = topology_nic_switch(topology, flow->name.destination);
	uint32_t hops = routes_distances(sightings->routes, first)[last];

	if (hops + 2 > WAY_LINKS_MAX)
		return;
	flow->way.n_links = hops + 2;
	forget_way(flow);
	flow->way.links[0] = topology->nics[flow->name.source].uplink;
	flow->way.links[hops + 1] = topology_nic_downlink(topology, flow->name.destination);
	flow->nodes[0] = first;
	flow->nodes[hops] = last;
}

static struct sighting *claim(struct sightings *sightings, const struct flow_name *name)
{
	uint32_t *place = place_of(sightings, name);

	if (*place)
		return &sightings->flows[*place];
	if (sightings->first_free) {
		*place = sightings->first_free;
		sightings->first_free = sightings->flows[*place].next;
	} else if (sightings->end <= SIGHTINGS_MAX) {
		*place = sightings->end++;
	} else {
		sightings->refused++;
		return NULL;
	}

	struct sighting *flow = &sightings->flows[*place];

	*flow = (struct sighting){.name = *name};
	begin_way(sightings, flow);
	return flow;
}

/* One record's word on a way. */
struct account {
	struct sighting *flow;
	const uint8_t *distances; /* from its first switch */
	uint64_t at_ns;
	uint32_t told; /* a bit for each node */
	bool wanders;  /* it names two switches at one step, or one off every shortest way */
};

static void note_node(struct account *account, uint32_t node)
{
	struct sighting *flow = account->flow;
	uint32_t step = account->distances[node], last = flow->way.n_links - 2;

	if (step > last || (flow->nodes[step] != node &&
	                    (step == 0 || step == last || account->told >> step & 1))) {
		account->wanders = true;
		return;
	}
	if (flow->nodes[step] != node) {
		flow->way.links[step] = flow->way.links[step + 1] = NONE;
		flow->told_ns[step] = 0;
	}
	flow->nodes[step] = node;
	flow->seen_ns[step] = account->at_ns;
	account->told |= 1U << step;
}

static void note_hop(const struct topology *topology, struct account *account,
                     const struct flow_hop *hop)
{
	struct hop_place place = flow_find_hop(topology, hop);

	if (place.node == NONE || !hop->packets)
		return;
	note_node(account, place.node);
	if (!account->wanders)
		account->flow->told_ns[account->distances[place.node]] = account->at_ns;
	if (place.link == NONE || topology->links[place.link].nic != NONE)
		return;

	const struct link *link = &topology->links[place.link];

	note_node(account, link->from);
	note_node(account, link->to);
	account->wanders |= account->distances[link->to] != account->distances[link->from] + 1;
	if (!account->wanders)
		account->flow->way.links[account->distances[link->to]] = place.link;
}

static void note_way(struct sightings *sightings, struct sighting *flow,
                     const struct flow_record *record)
{
	const struct topology *topology = sightings->topology;
	struct account account = {flow, routes_distances(sightings->routes, flow->nodes[0]),
	                          record->first_ns, 0, false};

	for (uint32_t i = 0; i < record->n_hops; i++)
		note_hop(topology, &account, &record->hops[i]);
	if (account.wanders) {
		forget_way(flow);
		return;
	}
	for (uint32_t i = 1; i + 1 < flow->way.n_links; i++) {
		if (flow->way.links[i] != NONE || flow->nodes[i - 1] == NONE ||
		    flow->nodes[i] == NONE)
			continue;

		uint32_t segment =
			topology_segment_between(topology, flow->nodes[i - 1], flow->nodes[i]);

		if (segment < topology->n_links)
			flow->way.links[i] = segment;
	}
}

static uint64_t end_of(const struct stint *stint)
{
	return stint->start_ns + (uint64_t)((double)stint->seconds * NS_PER_S);
}

static void add_stint(struct sighting *flow, uint64_t start_ns, uint64_t end_ns, double bytes,
                      uint64_t join_ns)
{
	struct stint *last = flow->n_stints ? &flow->stints[flow->n_stints - 1] : NULL;

	if (last && end_ns < last->start_ns)
		return;
	if (last && start_ns < end_of(last) + join_ns) {
		last->seconds = (float)(MAX_OF(end_ns, end_of(last)) - last->start_ns) / NS_PER_S;
		last->bytes += (float)bytes;
		return;
	}
	if (flow->n_stints == STINTS_MAX)
		memmove(flow->stints, flow->stints + 1, --flow->n_stints * sizeof(*flow->stints));
	flow->stints[flow->n_stints++] = (struct stint){
		start_ns, (float)elapsed_ns(end_ns, start_ns) / NS_PER_S, (float)bytes};
}

static void note_samples(struct sighting *flow, const struct flow_record *record, double line_rate)
{
	double each = (double)record->counts[COUNT_BYTES] / MAX_OF(record->samples, 1), bytes = 0;
	uint64_t join_ns = (uint64_t)(SAMPLES_JOINED * each / line_rate * NS_PER_S);

	for (const struct flow_burst *burst = record->bursts;
	     burst < record->bursts + record->n_bursts; burst++)
		add_stint(flow, burst->start_ns, burst->end_ns, each * burst->packets, join_ns);
	for (unsigned i = 0; i < flow->n_stints; i++)
		bytes += flow->stints[i].bytes;
	flow->timed = bytes >= SAMPLES_TO_TIME * each * flow->n_stints;
}

static void note_stints(struct sighting *flow, const struct flow_record *record, double line_rate)
{
	flow->phased = flow->timed = record->n_bursts;
	flow->metered = !record->n_bursts && !record->estimated;
	if (!record->n_bursts) {
		add_stint(flow, record->first_ns, record->last_ns,
		          (double)record->counts[COUNT_BYTES], 0);
		return;
	}
	if (record->estimated) {
		note_samples(flow, record, line_rate);
		return;
	}
	for (const struct flow_burst *burst = record->bursts;
	     burst < record->bursts + record->n_bursts; burst++)
		if (burst->bytes && burst->end_ns > burst->start_ns && burst->packets > 1)
			add_stint(flow, burst->start_ns, burst->end_ns, (double)burst->bytes, 0);
}

/* Switches hash a tunnel's outer ports, which no record has. */
static void note_ports(struct sighting *flow, const struct flow_record *record)
{
	if (record->underlay.kind != TUNNEL_NONE)
		return;
	if (record->key.transport == FLOW_ROCE) {
		flow->source_port = record->source_port;
		flow->destination_port = ROCE_PORT;
	} else if (record->key.has_ports) {
		flow->source_port = record->key.selector >> 16;
		flow->destination_port = record->key.selector;
	}
}

static bool is_slight(const struct flow_record *record, double line_rate)
{
	uint64_t span_ns = MAX_OF(elapsed_ns(record->last_ns, record->first_ns), NS_PER_S / 10);

	return !record->n_bursts && (double)record->counts[COUNT_BYTES] <
	                                    SLIGHT_SHARE * line_rate * (double)span_ns / NS_PER_S;
}

void sightings_add(struct sightings *sightings, const struct flow_record *record, double line_rate)
{
	const struct topology *topology = sightings->topology;

	if (is_slight(record, line_rate))
		return;

	struct flow_nics nics = flow_find_nics(topology, record);
	struct flow_name name = {nics.source, nics.destination, record->key.selector,
	                         record->key.protocol, record->key.transport};

	if (nics.source == NONE || nics.destination == NONE ||
	    topology_nic_switch(topology, nics.source) == NONE ||
	    topology_nic_switch(topology, nics.destination) == NONE)
		return;
	latch_hold(&sightings->latch, true);

	struct sighting *flow = claim(sightings, &name);

	if (flow) {
		flow->heard_ns = MAX_OF(flow->heard_ns, MAX_OF(record->last_ns, 1));
		note_ports(flow, record);
		note_stints(flow, record, line_rate);
		if (flow->way.n_links > 2)
			note_way(sightings, flow, record);
	}
	latch_hold(&sightings->latch, false);
}

uint32_t sightings_end(struct sightings *sightings)
{
	latch_hold(&sightings->latch, true);

	uint32_t end = sightings->end;

	latch_hold(&sightings->latch, false);
	return end;
}

uint64_t sightings_refused(struct sightings *sightings)
{
	latch_hold(&sightings->latch, true);

	uint64_t refused = sightings->refused;

	latch_hold(&sightings->latch, false);
	return refused;
}

static bool copy_out(const struct sighting *flow, struct sighting *copy)
{
	memcpy(copy, flow,
	       offsetof(struct sighting, stints) + flow->n_stints * sizeof(struct stint));
	return flow->heard_ns;
}

bool sightings_copy(struct sightings *sightings, uint32_t index, uint64_t now_ns,
                    struct sighting *copy)
{
	struct sighting *flow = &sightings->flows[index];

	latch_hold(&sightings->latch, true);
	if (flow->heard_ns && elapsed_ns(now_ns, flow->heard_ns) > SIGHTINGS_IDLE_NS) {
		*place_of(sightings, &flow->name) = flow->next;
		*flow = (struct sighting){.next = sightings->first_free};
		sightings->first_free = index;
	}

	bool used = copy_out(flow, copy);

	latch_hold(&sightings->latch, false);
	return used;
}

bool sightings_find(struct sightings *sightings, const struct flow_name *name,
                    struct sighting *copy)
{
	latch_hold(&sightings->latch, true);

	bool found = copy_out(&sightings->flows[*place_of(sightings, name)], copy);

	latch_hold(&sightings->latch, false);
	return found;
}

uint64_t sighting_way_ns(const struct sighting *sighting)
{
	uint64_t oldest_ns = sighting->heard_ns;

	if (!way_is_known(&sighting->way))
		return 0;
	for (uint32_t i = 1; i + 2 < sighting->way.n_links; i++)
		oldest_ns = MIN_OF(oldest_ns, sighting->seen_ns[i]);
	return oldest_ns;
}

uint64_t sighting_arrived_ns(const struct sighting *sighting, uint32_t link)
{
	for (uint32_t i = 1; i + 1 < sighting->way.n_links; i++)
		if (sighting->way.links[i] == link)
			return MIN_OF(sighting->told_ns[i], sighting->seen_ns[i - 1]);
	return 0;
}

static unsigned first_since(const struct sighting *sighting, uint64_t since_ns)
{
	unsigned first = 0;

	while (first < sighting->n_stints && sighting->stints[first].start_ns < since_ns)
		first++;
	return first;
}

double sighting_rate(const struct sighting *sighting, uint64_t since_ns)
{
	unsigned first = first_since(sighting, since_ns);
	double bytes = 0;

	if (first + 2 > sighting->n_stints)
		return 0;
	for (unsigned i = first; i + 1 < sighting->n_stints; i++)
		bytes += sighting->stints[i].bytes;

	uint64_t span_ns = elapsed_ns(sighting->stints[sighting->n_stints - 1].start_ns,
	                              sighting->stints[first].start_ns);

	return span_ns ? bytes * NS_PER_S / (double)span_ns : 0;
}

double sighting_speed(const struct sighting *sighting, uint64_t since_ns)
{
	unsigned first = first_since(sighting, since_ns);
	double bytes = 0, seconds = 0;

	if (!sighting->timed || first + 2 > sighting->n_stints)
		return sighting_rate(sighting, since_ns);
	for (unsigned i = first; i < sighting->n_stints; i++) {
		bytes += sighting->stints[i].bytes;
		seconds += sighting->stints[i].seconds;
	}
	return seconds > 0 ? bytes / seconds : 0;
}
