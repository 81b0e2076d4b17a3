/* Where and when each flow between two NICs was last seen to send. Times are monotonic. */
#pragma once

#include "common/flows/record.h"
#include "localizer/advise/ladder.h"

/* Further flows are counted and left out. Each takes 0.75 KiB once it is seen. */
#define SIGHTINGS_MAX (1U << 18)
#define STINTS_MAX 32
#define SIGHTINGS_IDLE_NS (600 * NS_PER_S)

/* It has no padding, so it can be compared whole. */
struct flow_name {
	uint32_t source, destination; /* NICs */
	uint32_t selector;            /* as in struct flow_id */
	uint16_t protocol, transport;
};

/* A stretch of time in which a flow sent. */
struct stint {
	uint64_t start_ns;
	float seconds, bytes;
};

struct sighting {
	struct flow_name name;
	uint16_t source_port, destination_port; /* 0 unless switches can match them */
	bool timed;   /* its stints are messages, so their length tells its speed */
	bool phased;  /* its stints are shorter than the records that told of them */
	bool metered; /* it has no bursts, but every packet is counted */
	uint8_t n_stints;
	uint32_t next; /* the table's own */
	uint64_t heard_ns;
	struct way way;
	uint32_t nodes[WAY_LINKS_MAX];   /* where each link ends, or NONE */
	uint64_t seen_ns[WAY_LINKS_MAX]; /* there, at the earliest */
	uint64_t told_ns[WAY_LINKS_MAX]; /* likewise, by that switch itself */
	struct stint stints[STINTS_MAX]; /* the oldest first */
};

/* With it, one thread may add while another reads. It is held for one flow at a time. */
struct latch {
	void (*hold)(void *context, bool held);
	void *context;
};

static inline void latch_hold(const struct latch *latch, bool held)
{
	if (latch->hold)
		latch->hold(latch->context, held);
}

struct sightings;

/* The topology must outlive it. NULL when out of memory. */
struct sightings *sightings_new(const struct topology *topology, struct latch latch);
/* Accepts NULL. */
void sightings_free(struct sightings *sightings);

/* The rate is a link's, in bytes a second. Flows under a thousandth of it count only if RDMA. */
void sightings_add(struct sightings *sightings, const struct flow_record *record, double line_rate);

/* Above every index in use. */
uint32_t sightings_end(struct sightings *sightings);
uint64_t sightings_refused(struct sightings *sightings);
/* False if the index is not in use. A flow that has been idle too long is forgotten here. */
bool sightings_copy(struct sightings *sightings, uint32_t index, uint64_t now_ns,
                    struct sighting *copy);
bool sightings_find(struct sightings *sightings, const struct flow_name *name,
                    struct sighting *copy);

uint64_t flow_name_hash(const struct flow_name *name);

/* When the least fresh part of its way was seen; 0 if the way is not all known. */
uint64_t sighting_way_ns(const struct sighting *sighting);
/* When a switch beyond a link of its way last told of it, at the earliest; or 0. */
uint64_t sighting_arrived_ns(const struct sighting *sighting, uint32_t link);
/* Bytes a second while it sends, by the stints that began since a time; 0 with fewer than two. */
double sighting_speed(const struct sighting *sighting, uint64_t since_ns);
/* Likewise, but over busy and idle time together. */
double sighting_rate(const struct sighting *sighting, uint64_t since_ns);
