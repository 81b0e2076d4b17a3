#include "collector/daemon/spillway.h"

#include "common/base/ring.h"
#include "common/service/clock.h"
#include "common/wire/packet.h"

/* The writer hears of free slots in runs, which spares its cache. */
#define RELEASE_FRAMES 64

/* A long frame goes on in the following slots. */
struct slot {
	uint64_t arrival_ns;
	uint64_t frame_bytes;
	uint8_t bytes[SPILLWAY_SLOT_FRAME_BYTES];
};

struct spillway {
	struct ring slots;
	_Alignas(CACHE_LINE_BYTES) atomic_uint_fast64_t dropped;
	/* The reader's own. */
	_Alignas(CACHE_LINE_BYTES) unsigned n_held;
	uint8_t joined[UINT16_MAX];
};

struct spillway *spillway_new(void)
{
	struct spillway *spillway = pages_new(1, sizeof(*spillway));

	if (spillway && ring_init(&spillway->slots, SPILLWAY_SLOTS, sizeof(struct slot)) == 0)
		return spillway;
	pages_free(spillway);
	return NULL;
}

void spillway_free(struct spillway *spillway)
{
	if (!spillway)
		return;
	ring_fini(&spillway->slots);
	pages_free(spillway);
}

/* Flow records need no payload, but telemetry and fragments are of use only whole. */
static size_t bytes_to_keep(struct cursor frame)
{
	size_t whole = frame.left;
	struct ip_header ip;

	if (whole <= SPILLWAY_SLOT_FRAME_BYTES)
		return whole;
	if (!packet_read_frame(&frame, &ip) &&
	    (ip.protocol == IPPROTO_UDP || ip.later_fragment || ip.more_fragments))
		return MIN_OF(whole, UINT16_MAX);
	return SPILLWAY_SLOT_FRAME_BYTES;
}

static bool put(struct ring *slots, struct cursor frame, uint64_t now_ns)
{
	size_t bytes = bytes_to_keep(frame);

	if (!ring_has_room(slots,
	                   (bytes + SPILLWAY_SLOT_FRAME_BYTES - 1) / SPILLWAY_SLOT_FRAME_BYTES))
		return false;
	for (size_t done = 0; done < bytes; done += SPILLWAY_SLOT_FRAME_BYTES) {
		struct slot *slot = ring_claim(slots);

		slot->arrival_ns = now_ns;
		slot->frame_bytes = bytes;
		memcpy(slot->bytes, frame.at + done, MIN_OF(bytes - done, sizeof(slot->bytes)));
	}
	return true;
}

static void put_frames(void *context, const struct cursor frames[], unsigned count)
{
	struct spillway *spillway = context;
	uint64_t now_ns = clock_now_ns();
	unsigned dropped = 0;

	for (unsigned i = 0; i < count; i++)
		dropped += !put(&spillway->slots, frames[i], now_ns);
	ring_publish(&spillway->slots);
	if (dropped)
		atomic_fetch_add_explicit(&spillway->dropped, dropped, memory_order_relaxed);
}

struct spill spillway_spill(struct spillway *spillway)
{
	return (struct spill){.take = put_frames, .context = spillway};
}

/* A frame's slots were published together. */
static const uint8_t *join(struct spillway *spillway, const struct slot *slot)
{
	size_t bytes = slot->frame_bytes, done = 0;

	do {
		memcpy(spillway->joined + done, slot->bytes,
		       MIN_OF(bytes - done, sizeof(slot->bytes)));
		done += sizeof(slot->bytes);
	} while (done < bytes && (slot = ring_take(&spillway->slots)));
	return spillway->joined;
}

static void release(struct spillway *spillway)
{
	if (spillway->n_held)
		ring_release(&spillway->slots);
	spillway->n_held = 0;
}

bool spillway_take(struct spillway *spillway, struct cursor *frame, uint64_t *arrival_ns)
{
	if (spillway->n_held == RELEASE_FRAMES)
		release(spillway);

	const struct slot *slot = ring_take(&spillway->slots);

	if (!slot) {
		release(spillway);
		return false;
	}
	spillway->n_held++;
	*arrival_ns = slot->arrival_ns;
	*frame = cursor_over(slot->frame_bytes > sizeof(slot->bytes) ? join(spillway, slot)
	                                                             : slot->bytes,
	                     slot->frame_bytes);
	return true;
}

uint64_t spillway_dropped(const struct spillway *spillway)
{
	return atomic_load_explicit(&spillway->dropped, memory_order_relaxed);
}
