/* Sorts arriving packets into mirror copies, telemetry and direct traffic, and feeds a meter. */
#pragma once

#include "collector/flows/meter.h"
#include "common/model/topology.h"
#include "common/telemetry/telemetry.h"

struct ingest_counters {
	uint64_t skipped[DROP_COUNT];
	struct telemetry_losses losses;
};

struct ingest_limits {
	struct telemetry_limits telemetry;
	uint32_t fragmented_packets;
	uint32_t totals; /* flows whose exporters count from the flow's start */
};

struct ingest;

/*
 * The topology gives the switches' mirror profiles and may be NULL. It and the meter must outlive
 * the result. Returns NULL if there is no memory.
 */
struct ingest *ingest_new(struct meter *meter, const struct topology *topology);
/* The same with other limits than the usual. */
struct ingest *ingest_new_within(struct meter *meter, const struct topology *topology,
                                 const struct ingest_limits *limits);
/* Accepts NULL. */
void ingest_free(struct ingest *ingest);
void ingest_set_topology(struct ingest *ingest, const struct topology *topology);

/* The bytes start after the link layer. */
void ingest_bytes(struct ingest *ingest, const uint8_t *bytes, size_t length, uint16_t ether_type,
                  uint64_t now_ns);

/* The same. A cursor passed to a real call is copied in wider loads than it was stored in, which
 * stalls. */
static inline void ingest_packet(struct ingest *ingest, struct cursor packet, uint16_t ether_type,
                                 uint64_t now_ns)
{
	ingest_bytes(ingest, packet.at, packet.left, ether_type, now_ns);
}

/* Takes a UDP socket's payload, as telemetry_read() does. The datagram itself is not metered. */
bool ingest_datagram(struct ingest *ingest, const struct telemetry_arrival *arrival,
                     struct cursor payload, size_t sent_bytes);

/* Copies *also, which from now on gets every telemetry record, drop notices and counters too. */
void ingest_share(struct ingest *ingest, const struct telemetry_sink *also);

/* Gives up fragments and exports that have waited too long; all of them at UINT64_MAX. */
void ingest_expire(struct ingest *ingest, uint64_t now_ns);

const struct ingest_counters *ingest_counters(const struct ingest *ingest);
/* The IPFIX and NetFlow data sets that await their template now. */
uint32_t ingest_sets_waiting(const struct ingest *ingest);
