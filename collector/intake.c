#include "collector/intake.h"

#include <errno.h>

int intake_init(struct intake *intake, const struct topology *topology, const struct plane *plane,
                uint32_t n_slots, struct streams *streams, struct collector_report *counts)
{
	*intake = (struct intake){.topology = topology, .streams = streams, .counts = counts};
	if (ports_init(&intake->ports, topology) || sides_init(&intake->sides, topology, plane))
		return -ENOMEM;
	return join_init(&intake->join, n_slots);
}

void intake_fini(struct intake *intake)
{
	join_fini(&intake->join);
	sides_fini(&intake->sides);
	ports_fini(&intake->ports);
}

static inline void add(struct intake *intake, const struct decoded *decoded, uint32_t node,
                       uint64_t now_ns)
{
	const struct topology *topology = intake->topology;
	struct stream_record *stream = &intake->streams->records[node];
	uint32_t port =
		decoded->has_index ? ports_find(&intake->ports, node, decoded->index) : NONE;
	uint32_t place = port != NONE ? port : topology->n_links + node;

	if (port != NONE && sides_want_vote(&intake->sides, node, decoded->id))
		sides_vote(&intake->sides, port, decoded->leg);

	bool egress = decoded->egress || sides_is_egress(&intake->sides, node);
	struct copy copy = {.id = decoded->id,
	                    .sighting = sighting_make(decoded->leg, decoded->ttl, egress, place),
	                    .clock_ns = decoded->clock_ns,
	                    .damaged = decoded->damaged};

	/* A stream of damaged copies tells no more than a silent one. */
	if (!copy.damaged)
		stream->heard_ns = now_ns;
	stream->copies++;
	stream->patterns |= decoded->patterns;
	stream->serial = decoded->serial;
	stream->format = decoded->format;
	stream->names_ports = port != NONE;
	stream->egress = egress;
	if (!join_add(&intake->join, &copy) || copy.damaged)
		intake->counts->port
			.drops[copy.damaged ? DROP_COPY_DAMAGED : DROP_TOO_MANY_COPIES]++;
}

/* Each pass asks the cache for what the next one reads. */
void intake_add(struct intake *intake, const struct decoded *copies, unsigned count,
                uint64_t now_ns)
{
	const struct topology *topology = intake->topology;
	uint32_t nodes[COLLECTOR_BURST_MAX];
	unsigned unknown = 0;

	for (unsigned i = 0; i < count; i++) {
		intmap_prefetch(&topology->switch_by_address, copies[i].exporter);
		__builtin_prefetch(join_slot(&intake->join, copies[i].id), 1);
	}
	for (unsigned i = 0; i < count; i++) {
		nodes[i] = intmap_get(&topology->switch_by_address, copies[i].exporter);
		if (nodes[i] == NONE)
			continue;
		streams_prefetch(intake->streams, nodes[i]);
		__builtin_prefetch(&intake->ports.rows[nodes[i]]);
	}
	for (unsigned i = 0; i < count; i++)
		if (nodes[i] != NONE && copies[i].has_index)
			ports_prefetch(&intake->ports, nodes[i], copies[i].index);
	for (unsigned i = 0; i < count; i++) {
		if (nodes[i] == NONE)
			unknown++;
		else
			add(intake, &copies[i], nodes[i], now_ns);
	}
	intake->counts->port.drops[DROP_UNKNOWN_EXPORTER] += unknown;
	intake->counts->copies += count - unknown;
}
