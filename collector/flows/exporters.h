/* Gives the switches that report flows short numbers, which hops keep instead of addresses. */
#pragma once

#include "common/telemetry/observed.h"

#define EXPORTERS_MAX (1 << 16)
#define EXPORTER_GENERATION_BITS 7

struct exporter {
	uint64_t last_ns;
	struct ip_address address; /* of version 0 in a place that was never used */
	uint8_t generation : EXPORTER_GENERATION_BITS; /* rises when the place changes hands */
};

struct exporters {
	struct exporter *places;
	uint32_t mask;
	uint64_t seed, evicted;
};

struct exporter_number {
	uint64_t hash; /* of the address */
	uint16_t index;
	uint8_t generation;
};

/* The capacity is rounded up to a power of two. Returns 0 or -ENOMEM. */
int exporters_init(struct exporters *exporters, uint32_t capacity, uint64_t seed);
void exporters_fini(struct exporters *exporters);

/* A new address may have any of 16 places. If all are taken, the longest silent goes. */
struct exporter_number exporters_find(struct exporters *exporters, const struct ip_address *address,
                                      uint64_t now_ns);
