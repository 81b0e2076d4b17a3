/* Reads from a packet all that flow records need, so that its bytes need not be kept. */
#pragma once

#include "common/flows/record.h"
#include "common/wire/rdma.h"

/* What the operator chooses and no packet says. Zero turns each off. */
struct flow_dialect {
	uint64_t trimmed_dscps; /* a bit for each */
	uint16_t uet_port;
	uint16_t csig_compact_type, csig_wide_type; /* EtherTypes */
	uint8_t uet_protocol;                       /* for Ultra Ethernet directly on IP */
};

struct dissection {
	struct flow_id key;
	struct flow_underlay underlay; /* only its kind is set if there is none */
	struct rdma_header rdma;       /* only its role is set for FLOW_PLAIN */
	struct csig csig;
	uint64_t print; /* of fields that differ between packets and that no switch changes */
	uint32_t bytes;
	uint32_t rank; /* falls along the path */
	uint16_t source_port;
	bool marked, trimmed;
};

#define RANK_TTL_SHIFT 9

/* The cursor stands after the link layer, whose EtherType is given. */
enum drop dissect(const struct cursor *bytes, uint16_t ether_type,
                  const struct flow_dialect *dialect, struct dissection *packet);

/* Sets all of a five-tuple's key. The ports count only if the protocol has any. */
void dissect_key(struct flow_id *key, const struct ip_header *ip, bool ports_known, uint32_t ports);
