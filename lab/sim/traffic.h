/*
 * The training traffic that switches count. It exists only as rates: no packet of it is simulated,
 * and a link's totals are brought up to date when one of its ports is read.
 */
#pragma once

#include "lab/sim/fabric.h"

#define TRAFFIC_SPEED_BPS 400000000000ULL
#define TRAFFIC_PACKET_BYTES 4096

enum total {
	TOTAL_SENT,
	TOTAL_DISCARDS,
	TOTAL_QUEUE_DROPS, /* of the discards */
	TOTAL_MARKS,
	TOTAL_PAUSES, /* frames, which the receiver sends */
	TOTAL_PAUSED_US,
	TOTAL_TRANSITIONS,
	TOTAL_RECEIVED,
	TOTAL_CRC_ERRORS,
	TOTAL_UNCORRECTABLE,
	TOTAL_CORRECTED,
	TOTALS,
};

/* A link at one moment. */
struct traffic_state {
	double rates[TOTALS]; /* a second */
	double queue_bytes;
	bool down;
};

struct traffic_link {
	double totals[TOTALS];
	uint64_t updated_ns;
	struct traffic_state latest;
};

struct traffic {
	const struct fabric *fabric;
	bool noisy; /* healthy links show some marks, pauses and errors */
	struct random random;
	struct traffic_link *links;
};

/* Returns 0 or -ENOMEM; traffic_fini() is due either way. */
int traffic_init(struct traffic *traffic, const struct fabric *fabric, bool noisy, uint64_t now_ns);
void traffic_fini(struct traffic *traffic);

const struct traffic_link *traffic_read(struct traffic *traffic, uint32_t id, uint64_t now_ns);
