#include "collector/copies.h"

static bool alters_reading(const struct mirror_profile *profile)
{
	return (profile->format != MIRROR_AUTO && profile->format != MIRROR_NONE) ||
	       profile->egress || profile->has_skip;
}

void copies_init(struct copy_reader *reader, const struct topology *topology,
                 const struct plane *plane)
{
	*reader = (struct copy_reader){topology, plane_identity(plane, topology), false};
	for (uint32_t node = 0; node < topology->n_switches; node++)
		reader->has_profiles |= alters_reading(&topology->nodes[node].mirror);
}

bool copies_need_profile(const struct copy_reader *reader, uint32_t exporter)
{
	uint32_t node = intmap_get(&reader->topology->switch_by_address, exporter);

	return node != NONE && alters_reading(&reader->topology->nodes[node].mirror);
}

enum drop copies_find_exporter(const struct topology *topology, struct cursor *cursor,
                               uint32_t *node)
{
	struct ip_header outer;
	enum drop drop = packet_read_frame(cursor, &outer);

	if (drop)
		return drop;
	if (outer.protocol != IPPROTO_GRE)
		return DROP_NOT_GRE;
	if (outer.later_fragment)
		return DROP_IP_FRAGMENT;
	*node = topology_switch_at(topology, outer.version, outer.source);
	return *node == NONE ? DROP_UNKNOWN_EXPORTER : DROP_NONE;
}

static enum drop find_probe(const struct probe_identity *identity, struct cursor *cursor,
                            const struct mirror *mirror, struct probe_view *view)
{
	struct ethernet ethernet;
	enum drop drop = mirror_read_link_layer(cursor, mirror, &ethernet);

	if (!drop)
		drop = ethernet.type == packet_ether_type(identity->address)
		               ? probe_read_copy(cursor, identity, view)
		               : DROP_NOT_PROBE;
	if (drop == DROP_NOT_PROBE || drop == DROP_NOT_IP || drop == DROP_IP_FRAGMENT)
		return DROP_NOT_PROBE;
	if (drop)
		return drop == DROP_CONTAINER_PROBE ? drop : DROP_COPY_UNREADABLE;
	/* A listener's SYN-ACK does not tell the id. */
	return view->leg == LEG_REPLY && view->tcp_flags & TCP_FLAG_SYN ? DROP_NOT_PROBE
	                                                                : DROP_NONE;
}

enum drop copies_read(const struct copy_reader *reader, struct cursor frame, struct decoded *copy)
{
	const struct topology *topology = reader->topology;
	struct probe_view view;
	struct mirror mirror;
	uint32_t node;
	enum drop drop = copies_find_exporter(topology, &frame, &node);

	if (!drop)
		drop = mirror_read(&frame, &topology->nodes[node].mirror, &mirror);
	if (!drop)
		drop = find_probe(&reader->identity, &frame, &mirror, &view);
	if (drop)
		return drop;
	*copy = (struct decoded){.id = view.id,
	                         .exporter = topology->nodes[node].address,
	                         .leg = view.leg,
	                         .ttl = view.ttl,
	                         .patterns = view.patterns,
	                         .damaged = view.damaged};
	copies_note_mirror(copy, &mirror);
	return DROP_NONE;
}
