#include "common/port/inlet.h"

#include <pthread.h>

#include "common/base/ring.h"
#include "common/port/device.h"
#include <rte_ethdev.h>

struct neighbour_frame {
	uint16_t length;
	uint8_t bytes[NEIGHBOUR_FRAME_MAX];
};

struct inlet {
	struct ring neighbour_frames; /* to the port's thread */
	const struct device *device;
	struct rte_mbuf *received[PORT_BURST_MAX];
	uint8_t buffer_of[PORT_BURST_MAX]; /* by frame of the burst: its place among the received */
	unsigned queue, n_received;

	pthread_mutex_t lock; /* held while the device is in use */
	bool open;
};

struct inlet *inlet_new(const struct device *device, unsigned queue)
{
	struct inlet *inlet = pages_new(1, sizeof(*inlet));

	if (!inlet)
		return NULL;
	inlet->device = device;
	inlet->queue = queue;
	pthread_mutex_init(&inlet->lock, NULL);
	if (ring_init(&inlet->neighbour_frames, INLET_NEIGHBOUR_FRAMES,
	              sizeof(struct neighbour_frame)) == 0)
		return inlet;
	inlet_free(inlet);
	return NULL;
}

void inlet_free(struct inlet *inlet)
{
	if (!inlet)
		return;
	ring_fini(&inlet->neighbour_frames);
	pthread_mutex_destroy(&inlet->lock);
	pages_free(inlet);
}

void inlet_set_open(struct inlet *inlet, bool open)
{
	pthread_mutex_lock(&inlet->lock);
	inlet->open = open;
	pthread_mutex_unlock(&inlet->lock);
}

static void keep_neighbour_frame(struct inlet *inlet, const uint8_t *frame, uint16_t length)
{
	struct neighbour_frame *kept = ring_claim(&inlet->neighbour_frames);

	if (!kept)
		return;
	kept->length = MIN_OF(length, sizeof(kept->bytes));
	memcpy(kept->bytes, frame, kept->length);
	ring_publish(&inlet->neighbour_frames);
}

uint16_t inlet_take_neighbour_frame(struct inlet *inlet, uint8_t frame[NEIGHBOUR_FRAME_MAX])
{
	const struct neighbour_frame *kept = ring_take(&inlet->neighbour_frames);

	if (!kept)
		return 0;

	uint16_t length = kept->length;

	memcpy(frame, kept->bytes, length);
	ring_release(&inlet->neighbour_frames);
	return length;
}

static unsigned fetch(struct inlet *inlet)
{
	/* The first queue's thread is the one that shuts it, and is spared the lock. */
	bool shared = inlet->queue > 0;
	unsigned count = 0;

	if (shared)
		pthread_mutex_lock(&inlet->lock);
	if (inlet->open)
		count = rte_eth_rx_burst(inlet->device->id, inlet->queue, inlet->received,
		                         PORT_BURST_MAX);
	if (shared)
		pthread_mutex_unlock(&inlet->lock);
	return count;
}

bool inlet_receive(struct inlet *inlet, struct port_burst *burst)
{
	unsigned count = 0;

	rte_pktmbuf_free_bulk(inlet->received, inlet->n_received);
	inlet->n_received = burst->total < DEVICE_RING_FRAMES ? fetch(inlet) : 0;
	for (unsigned i = 0; i < inlet->n_received; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(inlet->received[i], const uint8_t *);
		uint16_t length = inlet->received[i]->data_len;

		if (neighbour_is_frame(frame, length)) {
			keep_neighbour_frame(inlet, frame, length);
			continue;
		}
		inlet->buffer_of[count] = i;
		burst->frames[count] = frame;
		burst->lengths[count++] = length;
	}
	burst->count = count;
	burst->total += inlet->n_received;
	return inlet->n_received > 0;
}

bool inlet_stamp(const struct inlet *inlet, unsigned frame, uint64_t *ticks)
{
	const struct rte_mbuf *buffer = inlet->received[inlet->buffer_of[frame]];

	if (!(buffer->ol_flags & inlet->device->stamp_flag))
		return false;
	*ticks = *RTE_MBUF_DYNFIELD(buffer, inlet->device->stamp_offset,
	                            const rte_mbuf_timestamp_t *);
	return true;
}
