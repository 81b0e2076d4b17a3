/*
 * The pairs of NICs between which RDMA payload has been seen: when, how much, and on which links.
 * Flow records go in, mirrored or sampled. Times are the records' own. One thread at a time may add
 * or expire; between those calls any number may read.
 */
#pragma once

#include "localizer/jobs/witness.h"

#define HEARD_PAIRS_DEFAULT (1u << 20)
#define HEARD_CROSSINGS_MAX 64
#define HEARD_RECURRING 2
#define HEARD_SPELLS_MAX 32
#define HEARD_CROSSING_LIFE_NS (600 * NS_PER_S)
#define HEARD_PAIR_LIFE_NS (3600 * NS_PER_S)

struct flow_record;

/* Between two switches. A pair's own two cables are not listed, since it has no other way. */
struct heard_crossing {
	uint64_t first_ns, last_ns;
	uint32_t segment;  /* a link, or a bundle if the switches do not name their ports */
	uint32_t messages; /* seen there; it stops at HEARD_RECURRING */
};

/* A stretch of time in which a pair sent. A lone sample is one of no length. */
struct heard_spell {
	uint64_t start_ns, end_ns;
};

struct heard_pair {
	uint32_t from, to;          /* NICs */
	uint64_t first_ns, last_ns; /* of new payload: ACKs and retransmissions do not count */
	uint64_t bytes;             /* of payload since first_ns; an estimate if sampled */
	uint64_t partial_ns;        /* when a record last showed less than its whole path, or 0 */
	uint64_t stopped_ns;        /* when a flow last sent again and again only as far as: */
	uint32_t stopped_at;        /* this switch, or NONE if all the way */
	uint32_t sightings;         /* messages, or samples */
	uint32_t bursts;            /* spells, counting those that have run together since */
	bool sampled;               /* the latest record was an estimate */
	uint8_t n_crossings, n_spells;
	struct heard_crossing *crossings; /* in no order; when full, the stalest goes */
	struct heard_spell *spells;       /* in order of time; when full, old ones run together */
};

struct heard_counts {
	uint32_t pairs;
	uint64_t evicted; /* pairs that went before their time, those heard just once first */
};

struct heard;

/* The topology must outlive the table. NULL when out of memory. */
struct heard *heard_new(const struct topology *topology, uint32_t max_pairs);
/* Accepts NULL. */
void heard_free(struct heard *heard);

/* Ignores all but RoCEv2 and Ultra Ethernet payload between NICs of two hosts. */
void heard_add(struct heard *heard, const struct flow_record *record);
/* Forgets the crossings and pairs whose life is over, among the next `budget` pairs. */
void heard_expire(struct heard *heard, uint64_t now_ns, uint32_t budget);

/* A pair is valid until the table changes. NULL if it has not been heard. */
const struct heard_pair *heard_find(const struct heard *heard, uint32_t from, uint32_t to);
/* Walks over all pairs. Start with *place at 0; NULL ends the walk, which may span changes. */
const struct heard_pair *heard_next(const struct heard *heard, uint32_t *place);
/* Over those whose NICs are both the job's, at no cost for other jobs' pairs. It spans no change.
 */
const struct heard_pair *heard_next_in(const struct heard *heard, const struct job *job,
                                       uint32_t *place);
struct heard_counts heard_counts(const struct heard *heard);

/* Between two of its spells; 0 if it has just one. */
uint64_t heard_longest_gap_ns(const struct heard_pair *pair);

/* A copy without its last few spells, if those came out of turn and so are stray transfers. */
struct heard_pair heard_without_strays(const struct heard_pair *pair);

/* Whether the pair was seen between the two times on a link, or on the bundle that holds it. */
bool heard_crossed(const struct heard_pair *pair, const struct topology *topology, uint32_t link,
                   uint64_t from_ns, uint64_t to_ns);

/* Visits the heard pairs whose NICs are both the job's. */
void heard_testify(const struct heard *heard, const struct job *job, witness_visitor *visit,
                   void *context);
