#include "collector/gate.h"

#include "collector/plain.h"

#define PREFETCH_AHEAD 8

void gate_init(struct gate *gate, const struct topology *topology, const struct plane *plane,
               struct collector_report *counts)
{
	*gate = (struct gate){.shedding.timeout_ns = plane->timeout_ns,
	                      .wants_others = plane->shadow_dscp,
	                      .counts = counts};
	copies_init(&gate->reader, topology, plane);
}

void gate_shed(struct gate *gate, uint64_t now_ns, struct admitted *admitted)
{
	unsigned level = shedding_level(&gate->shedding, now_ns), kept = 0;

	if (!level)
		return;
	for (unsigned i = 0; i < admitted->n_copies; i++) {
		admitted->copies[kept] = admitted->copies[i];
		kept += shedding_rank(admitted->copies[i].id) >= level;
	}
	gate->counts->copies_shed += admitted->n_copies - kept;
	admitted->n_copies = kept;
}

void gate_add_counts(struct collector_report *sum, const struct collector_report *counts)
{
	sum->port.received += counts->port.received;
	sum->copies += counts->copies;
	sum->copies_shed += counts->copies_shed;
	for (enum drop drop = 0; drop < DROP_COUNT; drop++)
		sum->port.drops[drop] += counts->port.drops[drop];
}

static bool may_be_traffic(enum drop drop)
{
	return drop == DROP_NOT_GRE || drop == DROP_NOT_PROBE || drop == DROP_IP_FRAGMENT ||
	       drop == DROP_UNKNOWN_EXPORTER || drop == DROP_COPY_UNREADABLE;
}

/* A probe's copy is read from its first fragment, but the other fragments would wait for it. */
static bool is_first_fragment(struct cursor frame)
{
	struct ip_header outer;

	return !packet_read_frame(&frame, &outer) && outer.more_fragments;
}

/* With so many tests on the way, the compiler would take the end of the short cut for rare. */
__attribute__((flatten)) void gate_decode(struct gate *gate, const uint8_t *const frames[],
                                          const uint16_t lengths[], unsigned count,
                                          struct admitted *admitted)
{
	const struct copy_reader reader = gate->reader;
	struct decoded *copy = admitted->copies;
	struct cursor spilt[COLLECTOR_BURST_MAX];
	unsigned n_spilt = 0;

	admitted->n_others = 0;
	for (unsigned i = 0; i < count; i++) {
		enum drop drop = DROP_NONE;

		if (i + PREFETCH_AHEAD < count)
			__builtin_prefetch(frames[i + PREFETCH_AHEAD] + CACHE_LINE_BYTES);
		if (__builtin_expect(!plain_read(&reader.identity, frames[i], lengths[i], copy),
		                     0) ||
		    (reader.has_profiles && copies_need_profile(&gate->reader, copy->exporter))) {
			struct cursor frame = cursor_over(frames[i], lengths[i]);

			drop = copies_read(&gate->reader, frame, copy);
			if (drop ? may_be_traffic(drop) : is_first_fragment(frame))
				spilt[n_spilt++] = frame;
		}
		if (!drop)
			copy++;
		else if (drop == DROP_NOT_PROBE && gate->wants_others)
			admitted->others[admitted->n_others++] = cursor_over(frames[i], lengths[i]);
		else
			gate->counts->port.drops[drop]++;
	}
	admitted->n_copies = copy - admitted->copies;
	gate->counts->port.received += count;
	if (n_spilt && gate->spill.take)
		gate->spill.take(gate->spill.context, spilt, n_spilt);
}
