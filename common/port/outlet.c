#include "common/port/outlet.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/base/pages.h"
#include "common/port/device.h"
#include <rte_ethdev.h>

struct outlet {
	atomic_bool jammed, dropped; /* the port polls these, so they keep away from the lock */
	const struct device *device;
	unsigned queue;
	struct rte_mbuf *blanks[PORT_BURST_MAX];
	uint8_t *frames[PORT_BURST_MAX];
	unsigned n_used; /* the first so many blanks need replacing */

	pthread_mutex_t lock; /* held while the device is in use */
	bool open;
};

struct outlet *outlet_new(const struct device *device, unsigned queue)
{
	struct outlet *outlet = pages_new(1, sizeof(*outlet));

	if (!outlet)
		return NULL;
	outlet->device = device;
	outlet->queue = queue;
	outlet->n_used = PORT_BURST_MAX;
	pthread_mutex_init(&outlet->lock, NULL);
	return outlet;
}

void outlet_free(struct outlet *outlet)
{
	if (outlet)
		pthread_mutex_destroy(&outlet->lock);
	pages_free(outlet);
}

void outlet_set_open(struct outlet *outlet, bool open)
{
	pthread_mutex_lock(&outlet->lock);
	outlet->open = open;
	outlet->jammed = false;
	pthread_mutex_unlock(&outlet->lock);
}

bool outlet_jammed(const struct outlet *outlet)
{
	return outlet->jammed;
}

bool outlet_take_dropped(struct outlet *outlet)
{
	return outlet->dropped && atomic_exchange(&outlet->dropped, false);
}

/* A buffer comes from its pool with one segment and one user, so this is all that can be stale. */
uint8_t *const *outlet_blank_frames(struct outlet *outlet)
{
	unsigned count = outlet->n_used;

	if (count && rte_mempool_get_bulk(outlet->device->pool, (void **)outlet->blanks, count))
		return NULL;
	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *blank = outlet->blanks[i];

		blank->data_off = RTE_PKTMBUF_HEADROOM;
		blank->ol_flags = 0;
		outlet->frames[i] = (uint8_t *)blank->buf_addr + RTE_PKTMBUF_HEADROOM;
	}
	outlet->n_used = 0;
	return outlet->frames;
}

/* af_packet calls a frame sent even if the kernel refused it, which only errno then tells. */
bool outlet_send(struct outlet *outlet, const uint16_t lengths[], unsigned count)
{
	const struct interface *interface = &outlet->device->interface;
	unsigned sent = 0;

	if (!count)
		return true;
	for (unsigned i = 0; i < count; i++)
		outlet->blanks[i]->pkt_len = outlet->blanks[i]->data_len = lengths[i];
	outlet->n_used = count;
	pthread_mutex_lock(&outlet->lock);
	if (outlet->open && !outlet->jammed) {
		errno = 0;
		sent = rte_eth_tx_burst(outlet->device->id, outlet->queue, outlet->blanks, count);
		if (interface->index && interface->n_rings && errno)
			outlet->jammed = true;
	}

	bool whole = sent == count && !outlet->jammed;

	pthread_mutex_unlock(&outlet->lock);
	if (!whole) {
		rte_pktmbuf_free_bulk(outlet->blanks + sent, count - sent);
		outlet->dropped = true;
	}
	return whole;
}
