#include "cli/doctor/sample.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/copies.h"
#include "collector/sighting.h"

/* Of a switch's frames that cannot be read, so many are searched for a probe. */
#define SEARCHES_MAX 16

struct sampled_copy {
	uint32_t id, sighting, clock_ns;
	uint8_t dscp;
};

int sample_init(struct sample *sample, const struct topology *topology, const struct plane *plane)
{
	*sample =
		(struct sample){.topology = topology,
	                        .plane = plane,
	                        .switches = calloc(topology->n_switches, sizeof(*sample->switches)),
	                        .probes = calloc(SAMPLE_PROBES_MAX, sizeof(*sample->probes)),
	                        .copies = calloc(SAMPLE_COPIES_MAX, sizeof(*sample->copies))};
	return sample->switches && sample->probes && sample->copies ? 0 : -ENOMEM;
}

void sample_fini(struct sample *sample)
{
	free(sample->switches);
	free(sample->probes);
	free(sample->copies);
}

static void note_stranger(struct sample *sample, struct cursor frame)
{
	struct stranger stranger = {0};
	struct ip_header outer;

	if (sample->n_strangers == SAMPLE_STRANGERS_MAX || packet_read_frame(&frame, &outer))
		return;
	stranger.version = outer.version;
	memcpy(stranger.address, outer.source, outer.version == 6 ? 16 : 4);
	for (unsigned i = 0; i < sample->n_strangers; i++)
		if (memcmp(&sample->strangers[i], &stranger, sizeof(stranger)) == 0)
			return;
	sample->strangers[sample->n_strangers++] = stranger;
}

/* Reads from the GRE header on. Unlike the collector, it keeps apart why a copy is unreadable. */
static enum drop read_copy(const struct sample *sample, struct cursor cursor,
                           const struct mirror_profile *profile, struct mirror *mirror,
                           struct probe_view *view, size_t *frame_bytes)
{
	struct probe_identity identity = plane_identity(sample->plane, sample->topology);
	struct ethernet ethernet;
	enum drop drop = mirror_read(&cursor, profile, mirror);

	*frame_bytes = cursor.left;
	if (!drop)
		drop = mirror_read_link_layer(&cursor, mirror, &ethernet);
	if (drop)
		return drop;
	if (ethernet.type != ETHER_IPV4 && ethernet.type != ETHER_IPV6)
		return DROP_NOT_IP;
	if (ethernet.type != packet_ether_type(identity.address))
		return DROP_NOT_PROBE;
	return probe_read_copy(&cursor, &identity, view);
}

/* First with no profile at all, and then with each number of bytes before the frame. */
static bool find_profile(const struct sample *sample, struct cursor gre,
                         struct mirror_profile *profile)
{
	struct probe_view view;
	struct mirror mirror;
	size_t bytes;

	*profile = (struct mirror_profile){0};
	for (unsigned skip = 0; skip <= UINT8_MAX; skip++) {
		if (read_copy(sample, gre, profile, &mirror, &view, &bytes) == DROP_NONE)
			return true;
		*profile = (struct mirror_profile){MIRROR_GRE, .has_skip = true, .skip = skip};
	}
	return false;
}

static void keep_copy(struct sample *sample, uint32_t node, const struct mirror *mirror,
                      const struct probe_view *view)
{
	const struct topology *topology = sample->topology;
	struct sampled_copy copy = {.id = view->id,
	                            .sighting = sighting_make(view->leg, view->ttl, mirror->egress,
	                                                      topology->n_links + node),
	                            .dscp = view->dscp};

	sample->switches[node].copies++;
	sample->switches[node].indexed +=
		mirror->has_index && topology_link_by_index(topology, node, mirror->index) != NONE;
	mirror_clock_ns(mirror, &copy.clock_ns);
	if (!view->damaged && !(view->leg == LEG_REPLY && view->tcp_flags & TCP_FLAG_SYN) &&
	    sample->n_copies < SAMPLE_COPIES_MAX)
		sample->copies[sample->n_copies++] = copy;
}

void sample_add_frame(struct sample *sample, const uint8_t *frame, size_t bytes)
{
	struct cursor gre = cursor_over(frame, bytes);
	uint32_t node;
	enum drop drop = copies_find_exporter(sample->topology, &gre, &node);

	if (drop == DROP_UNKNOWN_EXPORTER)
		note_stranger(sample, cursor_over(frame, bytes));
	if (drop)
		return;

	struct switch_sample *from = &sample->switches[node];
	struct mirror mirror = {0};
	struct probe_view view;

	from->frames++;
	drop = read_copy(sample, gre, &sample->topology->nodes[node].mirror, &mirror, &view,
	                 &bytes);
	if (!drop) {
		keep_copy(sample, node, &mirror, &view);
	} else if (drop == DROP_IP_TRUNCATED) {
		from->cut++;
		from->cut_bytes = bytes;
	} else if (drop != DROP_NOT_PROBE && drop != DROP_CONTAINER_PROBE &&
	           drop != DROP_IP_FRAGMENT) {
		from->gre_protocol = mirror.gre_protocol;
		if (from->alien++ < SEARCHES_MAX && !from->has_profile)
			from->has_profile = find_profile(sample, gre, &from->profile);
	}
}

void sample_add_probe(struct sample *sample, const struct outcome *probe)
{
	if (!sample_is_full(sample) && probe->result != RESULT_VOID)
		sample->probes[sample->n_probes++] = *probe;
}

static int compare_copies(const void *first, const void *second)
{
	const struct sampled_copy *a = first, *b = second;

	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	return (a->sighting > b->sighting) - (a->sighting < b->sighting);
}

/* One probe's copies, in the order of its way. */
struct trail {
	const struct sampled_copy *first, *end;
};

static struct trail find_trail(const struct sample *sample, uint32_t id)
{
	struct trail trail = {sample->copies, sample->copies + sample->n_copies};

	while (trail.first < trail.end) {
		const struct sampled_copy *middle = trail.first + (trail.end - trail.first) / 2;

		if (middle->id < id)
			trail.first = middle + 1;
		else
			trail.end = middle;
	}
	while (trail.end < sample->copies + sample->n_copies && trail.end->id == id)
		trail.end++;
	return trail;
}

static void follow_tunnels(struct sample *sample, const struct outcome *probe, struct trail trail)
{
	bool returned = probe->result == RESULT_ANSWERED || probe->result == RESULT_DAMAGED;
	unsigned n_tunnels = flow_key_tunnels(&probe->key);

	for (unsigned i = 0; i < n_tunnels && probe->key.via[i] < sample->topology->n_switches;
	     i++) {
		struct switch_sample *end = &sample->switches[probe->key.via[i]];
		enum leg leg = LEG_BARE - n_tunnels + i;
		bool arrived = false, unwrapped = returned;

		for (const struct sampled_copy *copy = trail.first; copy < trail.end; copy++) {
			arrived |= sighting_leg(copy->sighting) == leg &&
			           sighting_switch(sample->topology, copy->sighting) ==
			                   probe->key.via[i];
			unwrapped |= sighting_leg(copy->sighting) > leg;
		}
		end->tunnels++;
		end->arrived += arrived;
		end->unwrapped += unwrapped;
		if (!unwrapped)
			return;
	}
}

static void follow_class(struct sample *sample, const struct outcome *probe, struct trail trail)
{
	struct switch_sample *before = &sample->entry;

	for (const struct sampled_copy *copy = trail.first; copy < trail.end; copy++) {
		uint32_t node = sighting_switch(sample->topology, copy->sighting);

		if (copy->dscp != probe->variant.dscp) {
			before->remarked++;
			before->remarked_by = node;
			before->dscp_before = probe->variant.dscp;
			before->dscp_after = copy->dscp;
			return;
		}
		before = &sample->switches[node];
	}
}

static void improve_fix(struct clock_fix *fix, int64_t ahead_ns, uint64_t at_ns)
{
	if (!fix->at_ns || ahead_ns < fix->ahead_ns)
		*fix = (struct clock_fix){ahead_ns, at_ns};
}

static void follow_clocks(struct sample *sample, const struct outcome *probe, struct trail trail)
{
	uint64_t began_ns = sample->probes[0].sent_ns;
	uint64_t third_ns = elapsed_ns(sample->probes[sample->n_probes - 1].sent_ns, began_ns) / 3;

	for (const struct sampled_copy *copy = trail.first; copy < trail.end; copy++) {
		struct switch_sample *at =
			&sample->switches[sighting_switch(sample->topology, copy->sighting)];

		if (!copy->clock_ns)
			continue;
		/* The clock wraps, so it is followed from stamp to stamp. */
		at->ahead_ns += (int32_t)(copy->clock_ns - (uint32_t)probe->sent_ns -
		                          (uint32_t)at->ahead_ns);
		at->stamps++;
		if (probe->sent_ns < began_ns + third_ns)
			improve_fix(&at->early, at->ahead_ns, probe->sent_ns);
		else if (probe->sent_ns > began_ns + 2 * third_ns)
			improve_fix(&at->late, at->ahead_ns, probe->sent_ns);
	}
}

void sample_join(struct sample *sample)
{
	qsort(sample->copies, sample->n_copies, sizeof(*sample->copies), compare_copies);
	for (uint32_t i = 0; i < sample->n_probes; i++) {
		const struct outcome *probe = &sample->probes[i];
		struct trail trail = find_trail(sample, probe->id);

		follow_tunnels(sample, probe, trail);
		follow_class(sample, probe, trail);
		follow_clocks(sample, probe, trail);
	}
}
