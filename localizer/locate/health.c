#include "localizer/locate/health.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/pages.h"
#include "common/model/routes.h"

#define RATE_WINDOW_NS (2 * NS_PER_S)
#define RECENT_COPIES 32.0f
#define STEADY_COPIES 512.0f
#define MISS_MARGIN 1.5
#define STREAM_FAILING 0.6
#define MISS_FLOOR 0.01
/* Copies that left a switch just before its stream broke may arrive this much later. */
#define COPY_DELAY_NS (40 * NS_PER_MS)
#define BACKGROUND_MARGIN 2.5
#define BACKGROUND_PRIOR_LOSSES 1
#define BACKGROUND_FLOOR 5e-5
#define BACKGROUND_CEILING 1e-2
#define BACKGROUND_MEMORY_S 60.0
#define PREFETCH_AHEAD 16
/* Of the probes with a payload at most one in four is large; this errs toward fewer passes. */
#define PAYLOADS_PER_LARGE 3

static uint8_t *measure_depths(const struct topology *topology, const struct plane *planes,
                               unsigned n_planes, unsigned seat)
{
	struct routes *routes = routes_new(topology);
	uint8_t *depths = routes ? malloc(topology->n_switches) : NULL;

	if (depths)
		memset(depths, ROUTES_UNREACHABLE, topology->n_switches);
	for (unsigned i = 0; depths && i < n_planes; i++) {
		if (planes[i].seat != seat)
			continue;

		const uint8_t *distances = routes_distances(
			routes, topology_nic_switch(topology, planes[i].prober_nic));

		for (uint32_t node = 0; node < topology->n_switches; node++)
			depths[node] = MIN_OF(depths[node], distances[node]);
	}
	routes_free(routes);
	return depths;
}

static int add_viewpoints(struct health *health)
{
	const struct topology *topology = health->topology;
	unsigned n_seats = 1;

	for (unsigned i = 0; i < health->n_planes; i++)
		n_seats = MAX_OF(n_seats, health->planes[i].n_seats);
	if (n_seats == 1)
		return 0;
	health->viewpoints = calloc(SEATS_MAX, sizeof(*health->viewpoints));
	for (unsigned seat = 0; health->viewpoints && seat < n_seats; seat++) {
		struct viewpoint *viewpoint = &health->viewpoints[seat];

		viewpoint->streams = calloc(topology->n_switches, sizeof(*viewpoint->streams));
		viewpoint->depths =
			measure_depths(topology, health->planes, health->n_planes, seat);
		if (!viewpoint->streams || !viewpoint->depths)
			return -ENOMEM;
	}
	return health->viewpoints ? 0 : -ENOMEM;
}

static const struct link *first_link_of(const struct topology *topology, uint32_t segment)
{
	return &topology->links[topology_segment_links(topology, segment).first];
}

int health_init(struct health *health, const struct topology *topology, const struct plane *planes,
                unsigned n_planes)
{
	*health = (struct health){
		.topology = topology,
		.segments = pages_new(topology->n_segments + 1, sizeof(*health->segments)),
		.streams = calloc(topology->n_switches, sizeof(*health->streams)),
		.switch_passed = calloc(topology->n_nodes, sizeof(uint32_t)),
		.switch_set_aside = calloc(topology->n_nodes, sizeof(uint32_t)),
		.large = pages_new(topology->n_segments + 1, sizeof(*health->large)),
		.switch_large = calloc(topology->n_nodes, sizeof(*health->switch_large)),
		.nic_answers = calloc(topology->n_nics + 1, sizeof(*health->nic_answers)),
		.tiers = routes_tiers(topology),
		.depths = measure_depths(topology, planes, n_planes, 0),
		.planes = planes,
		.n_planes = n_planes,
	};
	if (!health->segments || !health->streams || !health->switch_passed ||
	    !health->switch_set_aside || !health->large || !health->switch_large ||
	    !health->nic_answers || !health->tiers || !health->depths || add_viewpoints(health))
		return -ENOMEM;
	for (uint32_t node = 0; node < topology->n_switches; node++)
		health->tunnels |= topology->nodes[node].decap;
	for (uint32_t id = 0; id < topology->n_segments; id++) {
		const struct link *link = first_link_of(topology, id);

		health->segments[id].sender = link->from;
		health->segments[id].bucket = random_mix(link->bundle) % BACKGROUND_BUCKETS;
	}
	return 0;
}

int health_init_delays(struct health *delays, const struct health *losses)
{
	*delays = *losses;
	delays->view = VIEW_DELAYS;
	/* A copy that came late is not missing, so the streams say nothing here. */
	delays->streams = calloc(losses->topology->n_switches, sizeof(*delays->streams));
	delays->switch_set_aside = calloc(losses->topology->n_nodes, sizeof(uint32_t));
	return delays->streams && delays->switch_set_aside ? 0 : -ENOMEM;
}

void health_fini(struct health *health)
{
	free(health->streams);
	free(health->switch_set_aside);
	if (health->view == VIEW_DELAYS)
		return;
	for (unsigned seat = 0; health->viewpoints && seat < SEATS_MAX; seat++) {
		free(health->viewpoints[seat].streams);
		free(health->viewpoints[seat].depths);
	}
	free(health->viewpoints);
	pages_free(health->segments);
	pages_free(health->large);
	free(health->switch_large);
	free(health->switch_passed);
	free(health->nic_answers);
	free(health->tiers);
	free(health->depths);
}

static void fade_background(struct health *health, uint64_t now_ns)
{
	if (now_ns < health->faded_ns + NS_PER_S)
		return;

	double kept = exp(-(double)(now_ns - health->faded_ns) * 1e-9 / BACKGROUND_MEMORY_S);

	for (unsigned i = 0; i < BACKGROUND_BUCKETS; i++) {
		health->background[i].passed *= kept;
		health->background[i].lost *= kept;
	}
	health->faded_ns = now_ns;
}

static void begin_window(struct health *health, uint32_t id, uint64_t now_ns)
{
	struct segment_health *segment = &health->segments[id];

	segment->rate = (float)(segment->passed - segment->window_passed) * 1e9F /
	                (float)(now_ns - segment->window_ns + 1);
	segment->window_passed = segment->passed;
	segment->window_ns = now_ns;
	if (segment->passed_ns)
		return;

	const struct link *link = first_link_of(health->topology, id);

	if (link->nic != NONE && topology_is_switch(health->topology, link->from))
		health->nic_answers[link->nic] = true;
}

static void add_tally(struct health *health, const struct tally *tally, uint64_t now_ns)
{
	struct segment_health *segment = &health->segments[tally->segment];

	if (now_ns >= segment->window_ns + RATE_WINDOW_NS || !segment->passed_ns)
		begin_window(health, tally->segment, now_ns);
	segment->passed += tally->passed;
	segment->passed_ns = now_ns;
	if (tally->presumed < tally->passed) {
		segment->witnessed += tally->passed - tally->presumed;
		segment->witnessed_ns = now_ns;
	}
	segment->fresh += tally->fresh;
	health->switch_passed[segment->sender] += tally->passed;
	if (!tally->largest)
		return;
	segment->largest = MAX_OF(segment->largest, tally->largest);
	for (unsigned i = 0; i < PROBE_PATTERNS; i++) {
		health->large[tally->segment].by_pattern[i] += tally->large[i];
		health->switch_large[segment->sender].by_pattern[i] += tally->large[i];
	}
}

static void set_aside(struct health *health, struct segment_health *segment, uint32_t passes)
{
	segment->set_aside[health->view] += passes;
	health->switch_set_aside[segment->sender] += passes;
	health->background[segment->bucket].passed -= passes;
}

void health_add_tallies(struct health *health, struct health *delays, const struct tally *tallies,
                        uint32_t count, uint64_t now_ns)
{
	uint64_t passed[BACKGROUND_BUCKETS] = {0};

	fade_background(health, now_ns);
	fade_background(delays, now_ns);
	for (uint32_t i = 0; i < count; i++) {
		const struct tally *tally = &tallies[i];
		struct segment_health *segment = &health->segments[tally->segment];

		if (i + PREFETCH_AHEAD < count) {
			__builtin_prefetch(&health->segments[tally[PREFETCH_AHEAD].segment], 1);
			if (tally[PREFETCH_AHEAD].largest)
				__builtin_prefetch(&health->large[tally[PREFETCH_AHEAD].segment],
				                   1);
		}
		add_tally(health, tally, now_ns);
		passed[segment->bucket] += tally->passed;
		if (tally->untimely)
			set_aside(delays, segment, MIN_OF(tally->untimely, tally->passed));
		if (health->sampler.stride > 1)
			set_aside(health, segment,
			          sampler_passes_skipped(&health->sampler, tally->passed));
	}
	for (unsigned i = 0; i < BACKGROUND_BUCKETS; i++) {
		health->background[i].passed += (double)passed[i];
		delays->background[i].passed += (double)passed[i];
	}
	if (count && !health->first_pass_ns)
		health->first_pass_ns = now_ns;
}

static void update_rate(struct miss_rate *rate, uint32_t due, uint32_t missed, float memory)
{
	float kept = memory / (memory + (float)due);

	rate->due = rate->due * kept + (float)due;
	rate->missed = rate->missed * kept + (float)missed;
}

static void add_stream(const struct health *health, struct stream_health *stream,
                       struct miss_rate leaves[2], const struct stream_record *record)
{
	stream->copies += record->copies;
	for (unsigned pattern = 0; pattern < PROBE_PATTERNS; pattern++)
		if (record->patterns >> pattern & 1)
			stream->pattern_ns[pattern] = record->heard_ns;
	if (record->copies) {
		stream->heard_ns = record->heard_ns;
		stream->format = record->format;
		stream->names_ports = record->names_ports;
		stream->egress = record->egress;
	}
	for (unsigned large = 0; large < 2 && health->tiers[record->node] == 0 && stream->heard_ns;
	     large++)
		update_rate(&leaves[large], record->due[large], record->missed[large],
		            STEADY_COPIES);
	update_rate(&stream->recent, record->due[0], record->missed[0], RECENT_COPIES);
	update_rate(&stream->steady, record->due[0], record->missed[0], STEADY_COPIES);
	update_rate(&stream->large, record->due[1], record->missed[1], STEADY_COPIES);
}

void health_add_stream(struct health *health, unsigned seat, const struct stream_record *record)
{
	add_stream(health, &health->streams[record->node], health->leaves, record);
	if (health->viewpoints)
		add_stream(health, &health->viewpoints[seat].streams[record->node],
		           health->viewpoints[seat].leaves, record);
}

void health_set_lead(struct health *health, const struct plane *plane, const bool *switches)
{
	health->leads[plane->number] = plane->seat;
	for (uint32_t id = 0; health->viewpoints && id < health->topology->n_switches; id++)
		if (switches[id])
			health->depths[id] = health->viewpoints[plane->seat].depths[id];
}

const struct stream_health *health_streams_of(const struct health *health, unsigned seat)
{
	return health->viewpoints ? health->viewpoints[seat].streams : health->streams;
}

const struct health *health_seen_by(const struct health *health, const struct path_record *record,
                                    struct health *room)
{
	for (unsigned i = 0; health->viewpoints && i < health->n_planes; i++) {
		const struct plane *plane = &health->planes[i];
		const struct viewpoint *viewpoint = &health->viewpoints[plane->seat];

		if (health->topology->nics[plane->prober_nic].uplink !=
		    record->path.hops[0].segment)
			continue;
		*room = *health;
		room->depths = viewpoint->depths;
		if (health->view == VIEW_LOSSES) {
			room->streams = viewpoint->streams;
			memcpy(room->leaves, viewpoint->leaves, sizeof(room->leaves));
		}
		return room;
	}
	return health;
}

static uint32_t count_with(const struct large_passes *large, enum trait trait)
{
	uint32_t count = 0;

	if (trait != TRAIT_LARGE)
		return PAYLOADS_PER_LARGE * large->by_pattern[trait - TRAIT_PATTERN];
	for (unsigned i = 0; i < PROBE_PATTERNS; i++)
		count += large->by_pattern[i];
	return count;
}

static uint32_t counted_passes(const struct health *health, uint32_t segment, enum trait trait)
{
	if (trait != TRAIT_ANY)
		return count_with(&health->large[segment], trait);
	return health->segments[segment].passed - health->segments[segment].set_aside[health->view];
}

struct passes health_passes_with(const struct health *health, struct component component,
                                 enum trait trait)
{
	const struct topology *topology = health->topology;
	struct passes passes = {0};

	if (component.type == COMPONENT_SWITCH && trait != TRAIT_ANY)
		return (struct passes){
			.exact = count_with(&health->switch_large[component.id], trait)};
	if (component.type == COMPONENT_SWITCH)
		return (struct passes){.exact = health->switch_passed[component.id] -
		                                health->switch_set_aside[component.id]};
	for (uint32_t i = 0; i < component_n_links(topology, component); i++) {
		uint32_t link = component_link(topology, component, i);
		uint32_t bundle = topology->links[link].bundle;

		passes.exact += counted_passes(health, link, trait);
		if (bundle != link && topology->links[link].nic == NONE)
			passes.shared += counted_passes(health, bundle, trait);
	}
	return passes;
}

struct passes health_passes(const struct health *health, struct component component)
{
	return health_passes_with(health, component, TRAIT_ANY);
}

uint32_t health_witnessed(const struct health *health, struct component component)
{
	uint32_t witnessed = 0;

	for (uint32_t i = 0; i < component_n_links(health->topology, component); i++)
		witnessed +=
			health->segments[component_link(health->topology, component, i)].witnessed;
	return witnessed;
}

uint32_t health_sharing(const struct health *health, struct component component)
{
	const struct topology *topology = health->topology;

	if (component.type != COMPONENT_LINK && component.type != COMPONENT_CABLE)
		return 1;
	return topology_segment_links(topology, topology->links[component.id].bundle).count;
}

bool health_names_members(const struct health *health, uint32_t bundle)
{
	struct link_span span = topology_segment_links(health->topology, bundle);

	for (uint32_t link = span.first; link < span.first + span.count; link++)
		if (health->segments[link].passed_ns &&
		    health->segments[link].passed_ns + RATE_WINDOW_NS >
		            health->segments[bundle].passed_ns)
			return true;
	return false;
}

unsigned health_answering_nics(const struct health *health, uint32_t host)
{
	const struct node *node = &health->topology->nodes[host];
	unsigned count = 0;

	for (uint32_t i = 0; i < node->n_nics; i++)
		count += health->nic_answers[node->first_nic + i];
	return count;
}

/* With nothing measured yet, every copy may be missing. */
static double share_missed(struct miss_rate rate)
{
	return (rate.missed + 0.1) / (rate.due + 0.1);
}

bool health_lacks_pattern(const struct health *health, uint32_t node, const struct outcome *probe)
{
	unsigned heard = 0;

	for (unsigned i = 0; i < PROBE_PATTERNS; i++)
		heard |= (health->streams[node].pattern_ns[i] >= probe->sent_ns + COPY_DELAY_NS)
		         << i;
	return heard && !(heard >> probe->variant.pattern % PROBE_PATTERNS & 1);
}

double health_copy_miss(const struct health *health, uint32_t node,
                        const struct path_record *record, bool with_payload)
{
	const struct stream_health *stream = &health->streams[node];
	double missed = fmax(share_missed(stream->recent), share_missed(stream->steady));
	uint64_t due_ns = record->probe.sent_ns + COPY_DELAY_NS;
	bool large = with_payload && outcome_is_large(&record->probe);

	/* The fault that took the probe may have taken the stream too, before any rate shows it. */
	if (stream->heard_ns < due_ns)
		return 1;
	/* Not even the first switch's copy fitted the way to the collector. */
	if (large && !record->seen)
		return 1;
	if (large)
		missed = fmax(missed, share_missed(stream->large));
	/* With no fixed paths, only at a leaf is it known that a copy was due. */
	if (record->unstable && health->tiers[node])
		missed = fmax(missed, share_missed(health->leaves[large]));
	return fmin(1, MISS_MARGIN * missed + MISS_FLOOR);
}

void health_add_stray_loss(struct health *health, uint32_t link, double share, uint64_t now_ns)
{
	fade_background(health, now_ns);
	double *lost = &health->background[health->segments[link].bucket].lost;

	*lost = fmax(*lost + share, 0);
}

static int compare_rates(const void *left, const void *right)
{
	const struct background *a = left, *b = right;
	double difference = a->lost * b->passed - b->lost * a->passed;

	return (difference > 0) - (difference < 0);
}

/* A faulty link spoils only its own bucket, so the worst quarter of them is left out. */
double health_background_loss(const struct health *health)
{
	struct background buckets[BACKGROUND_BUCKETS], sum = {.lost = BACKGROUND_PRIOR_LOSSES};
	unsigned count = 0;

	for (unsigned i = 0; i < BACKGROUND_BUCKETS; i++)
		if (health->background[i].passed > 0)
			buckets[count++] = health->background[i];
	qsort(buckets, count, sizeof(buckets[0]), compare_rates);
	for (unsigned i = 0; i < count * 3 / 4; i++) {
		sum.passed += buckets[i].passed;
		sum.lost += buckets[i].lost;
	}
	if (sum.passed == 0)
		return BACKGROUND_FLOOR;
	return CLAMP(BACKGROUND_MARGIN * sum.lost / sum.passed, BACKGROUND_FLOOR,
	             BACKGROUND_CEILING);
}

bool health_stream_is_failing(const struct health *health, uint32_t node)
{
	return share_missed(health->streams[node].recent) > STREAM_FAILING;
}
