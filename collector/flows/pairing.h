/*
 * Finds the two directions of a connection, so that a sender's record can show its answers.
 *
 * An Ultra Ethernet answer names the context that it answers. A RoCE packet names only its
 * destination, so unpaired senders leave a hint for each PSN, which an answer's PSN looks up.
 */
#pragma once

#include "collector/flows/table.h"

struct hint {
	uint64_t flow : 25; /* its number, or 0 if several flows have sent this PSN */
	uint64_t tag : 23;
	uint64_t port : 16;
};

struct pairing {
	struct flow_table *table;
	struct hint *hints;
	uint32_t mask;
};

/* The table must outlive it. Returns 0 or -ENOMEM. */
int pairing_init(struct pairing *pairing, struct flow_table *table);
void pairing_fini(struct pairing *pairing);

/* Where the hint for a PSN from one host to another lies, and its tag. */
static inline uint64_t pairing_name(const struct pairing *pairing, const uint8_t *from,
                                    const uint8_t *to, uint32_t psn)
{
	uint64_t hash = flow_table_stir(flow_table_stir(pairing->table->seed + psn, from), to);

	return flow_table_stir(flow_table_stir(hash, from + 8), to + 8);
}

/* Takes a RoCE request, with its pairing_name(), before it is accounted for. */
void pairing_note_request(struct pairing *pairing, struct flow *flow,
                          const struct dissection *request, uint64_t name);
/* Takes an ACK, a NAK or READ data, likewise. */
void pairing_note_answer(struct pairing *pairing, struct flow *flow,
                         const struct dissection *answer);
