#include "common/wire/mirror.h"

#define NVIDIA_BYTES 22

static enum mirror_format recognize(const struct mirror *mirror)
{
	switch (mirror->gre_protocol) {
	case GRE_ERSPAN:
		return mirror->has_sequence ? MIRROR_ERSPAN2 : MIRROR_ERSPAN1;
	case GRE_ERSPAN3:
		return MIRROR_ERSPAN3;
	case GRE_BRIDGED:
		return MIRROR_GRE;
	case GRE_NVIDIA:
		return MIRROR_NVIDIA;
	default:
		return MIRROR_NONE;
	}
}

static enum drop read_gre(struct cursor *cursor, struct mirror *mirror)
{
	uint32_t word = cursor_be32(cursor);
	uint16_t flags = word >> 16;

	*mirror = (struct mirror){.gre_protocol = word,
	                          .has_key = flags & GRE_KEY,
	                          .has_sequence = flags & GRE_SEQUENCE};
	if (flags & (GRE_ROUTING | GRE_VERSION))
		return DROP_GRE_UNSUPPORTED;
	if (flags & GRE_CHECKSUM)
		cursor_skip(cursor, 4);
	if (mirror->has_key)
		mirror->key = cursor_be32(cursor);
	if (mirror->has_sequence)
		mirror->sequence = cursor_be32(cursor);
	return cursor->overrun ? DROP_GRE_TRUNCATED : DROP_NONE;
}

static void read_platform_header(struct cursor *cursor, struct mirror *mirror)
{
	/* The bits of the first word that hold the port, by platform id. */
	static const uint32_t port_masks[] = {
		[0] = 0xfffff, [3] = 0x3fff, [5] = 0xffff, [6] = 0xffff, [7] = 0xfffff};
	uint32_t first = cursor_be32(cursor);
	uint32_t second = cursor_be32(cursor);
	uint32_t platform = first >> 26;

	if (platform == 1) {
		mirror->has_index = true;
		mirror->index = second;
	} else if (platform <= 7 && port_masks[platform]) {
		mirror->has_index = true;
		mirror->index = first & port_masks[platform];
		mirror->timestamp_high = second;
	}
}

static void read_type3(struct cursor *cursor, struct mirror *mirror)
{
	mirror->timestamp = cursor_be32(cursor);

	uint32_t flags = cursor_be32(cursor);
	unsigned frame_type = flags >> 10 & 0x1f;

	if (frame_type != 0)
		mirror->payload = frame_type == 2 ? MIRROR_PAYLOAD_IP : MIRROR_PAYLOAD_OTHER;
	mirror->egress = flags & 8;
	mirror->granularity = flags >> 1 & 3;
	if (flags & 1)
		read_platform_header(cursor, mirror);
}

/* The header's own version decides: senders pair it with either GRE protocol. */
static enum drop read_erspan(struct cursor *cursor, struct mirror *mirror)
{
	uint32_t word = cursor_be32(cursor);

	mirror->vlan = word >> 16 & 0xfff;
	mirror->truncated = word & 0x400;
	mirror->session = word & 0x3ff;
	if (word >> 28 == 1) {
		mirror->format = MIRROR_ERSPAN2;
		mirror->has_index = true;
		mirror->index = cursor_be32(cursor) & 0xfffff;
	} else if (word >> 28 == 2) {
		mirror->format = MIRROR_ERSPAN3;
		read_type3(cursor, mirror);
	} else if (!cursor->overrun) {
		return DROP_ERSPAN_VERSION;
	}
	return DROP_NONE;
}

enum drop mirror_read(struct cursor *cursor, const struct mirror_profile *profile,
                      struct mirror *mirror)
{
	enum drop drop = read_gre(cursor, mirror);

	if (drop)
		return drop;
	mirror->format = profile->format;
	if (mirror->format == MIRROR_AUTO || mirror->format == MIRROR_NONE)
		mirror->format = recognize(mirror);
	if (mirror->format == MIRROR_NONE)
		return DROP_GRE_UNSUPPORTED;
	if (mirror->format == MIRROR_ERSPAN2 || mirror->format == MIRROR_ERSPAN3)
		drop = read_erspan(cursor, mirror);
	if (profile->has_skip)
		cursor_skip(cursor, profile->skip);
	else if (mirror->format == MIRROR_NVIDIA)
		cursor_skip(cursor, NVIDIA_BYTES);
	mirror->egress |= profile->egress;
	return !drop && cursor->overrun ? DROP_MIRROR_TRUNCATED : drop;
}

const char *mirror_format_name(enum mirror_format format)
{
	switch (format) {
	case MIRROR_ERSPAN1:
		return "erspan1";
	case MIRROR_ERSPAN2:
		return "erspan2";
	case MIRROR_ERSPAN3:
		return "erspan3";
	default:
		return "gre";
	}
}
