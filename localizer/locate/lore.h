/*
 * What a locator has learnt and would be slow to learn again, so that a replay can begin where the
 * live one stood. Open faults go by way of recall.h. The evidence for a suspicion is not kept.
 */
#pragma once

#include "common/base/address.h"
#include "localizer/locate/locator.h"

struct locator_lore {
	struct background background[HEALTH_VIEWS][BACKGROUND_BUCKETS];
	struct miss_rate leaves[2];
	uint32_t next_fault_id, unused;
};

struct stream_lore {
	uint64_t heard_ns;
	uint32_t node;
	struct miss_rate recent, steady, large;
	uint8_t format, names_ports, egress, unused;
};

/* A tape also has a byte for each NIC, 1 if it has answered; and a list of these. */
struct container_lore {
	uint8_t bytes[IPV6_ADDRESS_BYTES]; /* what the number of an IPv6 address stood for */
	struct container container;
	uint32_t answered;
};

struct fault_lore {
	struct fault fault;
	uint8_t bytes[IPV6_ADDRESS_BYTES]; /* likewise, of its container */
};

/* The address that another process knew by this number, or 0 if the table is full. */
uint32_t lore_address(uint32_t number, const uint8_t bytes[IPV6_ADDRESS_BYTES]);

struct locator_lore lore_of_locator(const struct locator *locator);
struct stream_lore lore_of_stream(const struct locator *locator, uint32_t node);

/* These return false, and do nothing, for what no locator of this topology could have known. */
bool lore_teach_locator(struct locator *locator, const struct locator_lore *lore, uint64_t now_ns);
bool lore_teach_stream(struct locator *locator, const struct stream_lore *lore);
bool lore_teach_nics(struct locator *locator, const uint8_t *answered, size_t count);
/*
 * Replaces *numbers with a map from the addresses in the list to this process's. It allocates, and
 * also returns false when out of memory.
 */
bool lore_teach_containers(struct locator *locator, const struct container_lore *list, size_t count,
                           struct intmap *numbers, uint64_t now_ns);
