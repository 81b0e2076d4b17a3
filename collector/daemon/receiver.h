/*
 * A thread that empties one of a port's further receive queues and decodes the frames. The port's
 * thread calls these, and spreads the copies over the crew along with its own.
 */
#pragma once

#include "collector/daemon/crew.h"
#include "common/port/inlet.h"

/* While so many wait for receiver_hand_over(), it leaves the frames to the port. */
#define RECEIVER_BURSTS_MAX 256

struct receiver;

/* It settles as the crew's thread of this number. NULL when out of memory or threads. */
struct receiver *receiver_new(const struct crew_settings *settings, unsigned thread,
                              struct inlet *inlet);
/* Discards what it has not handed over. Accepts NULL. */
void receiver_free(struct receiver *receiver);

/*
 * Passes the crew what it has decoded, and returns how many frames that was. If it is held up,
 * this waits until it has given all that arrived 2 ms before now_ns, so that no outcome overtakes
 * its copies.
 */
unsigned receiver_hand_over(struct receiver *receiver, struct crew *crew, uint64_t now_ns);
