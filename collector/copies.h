/* Decodes a mirror copy of a probe. All of it is inline, since every packet passes through. */
#pragma once

#include "collector/join.h"
#include "collector/streams.h"
#include "common/wire/mirror.h"

struct copy_reader {
	const struct topology *topology;
	struct probe_identity identity;
	struct streams *streams;
};

static inline enum drop copies_find_exporter(const struct topology *topology, struct cursor *cursor,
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
	*node = outer.version == 4
	                ? intmap_get(&topology->switch_by_address, load_be32(outer.source))
	                : NONE;
	return *node == NONE ? DROP_UNKNOWN_EXPORTER : DROP_NONE;
}

static inline enum drop copies_find_probe(const struct probe_identity *identity,
                                          struct cursor *cursor, const struct mirror *mirror,
                                          struct probe_view *view)
{
	struct ethernet ethernet;
	enum drop drop = mirror_read_link_layer(cursor, mirror, &ethernet);

	if (!drop)
		drop = ethernet.type == ETHER_IPV4 ? probe_read(cursor, identity, view)
		                                   : DROP_NOT_PROBE;
	if (drop == DROP_NOT_PROBE || drop == DROP_NOT_IP || drop == DROP_IP_FRAGMENT)
		return DROP_NOT_PROBE;
	if (drop)
		return DROP_COPY_UNREADABLE;
	/* A listener's SYN-ACK does not tell the id. */
	return view->leg == LEG_REPLY && view->tcp_flags & TCP_FLAG_SYN ? DROP_NOT_PROBE
	                                                                : DROP_NONE;
}

/* Also counts the copy in its switch's stream. */
static inline enum drop copies_read(const struct copy_reader *reader, struct cursor cursor,
                                    uint64_t now_ns, struct copy *copy)
{
	const struct topology *topology = reader->topology;
	struct probe_view view;
	struct mirror mirror;
	uint32_t node;
	enum drop drop = copies_find_exporter(topology, &cursor, &node);

	if (!drop)
		drop = mirror_read(&cursor, &topology->nodes[node].mirror, &mirror);
	if (!drop)
		drop = copies_find_probe(&reader->identity, &cursor, &mirror, &view);
	if (drop)
		return drop;

	struct stream_record *stream = &reader->streams->records[node];
	uint32_t port =
		mirror.has_index ? topology_link_by_index(topology, node, mirror.index) : NONE;

	/* A stream of damaged copies tells no more than a silent one. */
	if (!view.damaged)
		stream->heard_ns = now_ns;
	stream->copies++;
	stream->patterns |= view.patterns;
	stream->format = mirror.format;
	stream->names_ports = port != NONE;
	stream->egress = mirror.egress;
	*copy = (struct copy){.id = view.id,
	                      .sighting =
	                              sighting_make(view.leg, view.ttl, mirror.egress,
	                                            port != NONE ? port : topology->n_links + node),
	                      .damaged = view.damaged};
	mirror_clock_ns(&mirror, &copy->clock_ns);
	return DROP_NONE;
}
