/* Generated flow records for the benchmarks. */
#pragma once

#include <netinet/in.h>

#include "common/flows/places.h"

#define FLOW_SAMPLE_HOPS 3

/* Mirrored RoCEv2 that has marks, retransmissions and timed hops. */
static inline void flow_sample(const struct topology *topology, uint32_t flow, uint64_t second,
                               struct flow_record *record)
{
	uint64_t packets = 1000 + random_mix(flow) % 1000000;

	*record = (struct flow_record){.key = {.selector = flow,
	                                       .version = 4,
	                                       .protocol = IPPROTO_UDP,
	                                       .transport = FLOW_ROCE},
	                               .first_ns = second * NS_PER_S,
	                               .last_ns = (second + 1) * NS_PER_S - 1,
	                               .made_ns = (second + 1) * NS_PER_S,
	                               .counts = {[COUNT_PACKETS] = packets,
	                                          [COUNT_BYTES] = 4140 * packets,
	                                          [COUNT_GOODPUT_BYTES] = 4096 * packets,
	                                          [COUNT_MESSAGE_BYTES] = 4096 * packets,
	                                          [COUNT_MESSAGES] = 10,
	                                          [COUNT_ECN_MARKS] = 3,
	                                          [COUNT_RETRANSMISSIONS] = 1},
	                               .known = (1U << FLOW_COUNTS) - 1,
	                               .completions = {NS_PER_MS, NS_PER_MS, 10},
	                               .feed = FEED_MIRROR,
	                               .n_hops = FLOW_SAMPLE_HOPS};
	store_be32(record->key.source, topology->nics[0].address);
	store_be32(record->key.destination, topology->nics[1].address);
	for (uint32_t i = 0; i < FLOW_SAMPLE_HOPS; i++) {
		record->hops[i] = (struct flow_hop){.exporter.version = 4,
		                                    .packets = packets,
		                                    .port = 101,
		                                    .delay_ns = 900,
		                                    .feed = FEED_MIRROR,
		                                    .clock = HOP_SWITCH_CLOCK,
		                                    .ttl = 64 - i};
		store_be32(record->hops[i].exporter.bytes, topology->nodes[i].address);
	}
}
