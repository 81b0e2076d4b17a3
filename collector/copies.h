/* Decodes mirror copies of probes. It keeps no state, so any thread may do it. */
#pragma once

#include "common/model/plane.h"
#include "common/wire/mirror.h"

struct copy_reader {
	const struct topology *topology;
	struct probe_identity identity;
	bool has_profiles; /* some switch's copies are not to be read by their headers alone */
};

/* All that matters of a copy, in the terms of the wire. */
struct decoded {
	uint32_t id;
	uint32_t exporter; /* an address, which may be no switch's */
	uint32_t index;    /* of the mirrored port, or 0 */
	uint32_t clock_ns; /* of the switch, or 0 */
	uint32_t serial; /* 0 unless copies go separate ways, and their order is to be recovered */
	uint8_t leg, ttl, format, patterns;
	bool has_index, egress, damaged;
	uint8_t unused;
};

void copies_init(struct copy_reader *reader, const struct topology *topology,
                 const struct plane *plane);

/* Leaves the cursor at the GRE header. */
enum drop copies_find_exporter(const struct topology *topology, struct cursor *cursor,
                               uint32_t *node);

/* Reads any frame. plain_read() is quicker for most. */
enum drop copies_read(const struct copy_reader *reader, struct cursor frame, struct decoded *copy);

/* Whether the exporter's profile changes how its copies are read. */
bool copies_need_profile(const struct copy_reader *reader, uint32_t exporter);

static inline void copies_note_mirror(struct decoded *copy, const struct mirror *mirror)
{
	copy->format = mirror->format;
	copy->has_index = mirror->has_index;
	copy->index = mirror->index;
	copy->egress = mirror->egress;
	mirror_clock_ns(mirror, &copy->clock_ns);
}
