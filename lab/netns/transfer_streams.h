/*
 * The sockets of a transfer: both ends of each flow's TCP connection. One thread at a time may use
 * them, and every call but the last two may move that thread into a host's namespace.
 */
#pragma once

#include "lab/netns/transfer.h"

struct stream_progress {
	uint64_t received; /* bytes */
	uint64_t heard_ns; /* when the last of them came */
	uint64_t reconnections;
	bool stalled; /* it has been given up and opened again, and nothing has come since */
};

struct streams;

/* Listens and begins to connect, for a plan that has been checked. NULL with a message. */
struct streams *streams_new(const struct fabric *fabric, const struct transfer_plan *plan,
                            uint64_t now_ns, struct error *error);
/* Lets every flow send until this many bytes have been received from it in all. */
void streams_allow(struct streams *streams, uint64_t total_bytes, uint64_t now_ns);
/* Waits for the sockets, until the deadline at most, and serves them once. Returns 0 or -EIO. */
int streams_serve(struct streams *streams, uint64_t deadline_ns, struct error *error);

const struct stream_progress *streams_progress(const struct streams *streams, uint32_t flow);
/* Accepts NULL. */
void streams_free(struct streams *streams);
