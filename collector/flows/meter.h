/*
 * The flow meter: observed packets and a time go in, flow records come out. One thread drives it.
 * All its memory is set aside by meter_new(). Times are Unix nanoseconds and need not rise.
 */
#pragma once

#include "collector/flows/dissect.h"

#define METER_FLOWS_DEFAULT 1000000
#define METER_FLOWS_MAX (1 << 24)
#define METER_WARM_FLOWS (1 << 17)
#define METER_RECENT_DEFAULT (1 << 18)

struct meter_config {
	struct flow_dialect dialect;
	uint32_t flows;     /* 1 to METER_FLOWS_MAX; past it a long idle one is reported and goes */
	uint32_t recent;    /* packets remembered to match copies; rounded up to a power of two */
	uint32_t exporters; /* 0 for the most, 65,536; past it a long silent one goes */
	uint64_t interval_ns;  /* meter_sweep() reports a flow this long after its interval began */
	uint64_t idle_ns;      /* and forgets one that has been silent this long */
	uint64_t burst_gap_ns; /* a silence this long ends a burst; with 0, records have none */
	uint32_t gaps;         /* between bursts, of all flows together; 0 for a third of `flows` */
	uint64_t seed;         /* of the table's hash */
	/* The record is valid during the call, which must not use the meter. */
	void (*emit)(void *context, const struct flow_record *record);
	void *context;
};

struct meter_counters {
	uint64_t observations;
	uint64_t copies_merged; /* of packets that had been counted already */
	uint64_t evicted;       /* flows */
	uint64_t hops_refused;  /* observations that found no room in their flow's path */
	uint64_t exporters_evicted;
	uint64_t forgotten_early; /* see RECENT_SAFE_NS */
	uint32_t live;
};

/* Who reports a packet or a flow. */
struct meter_source {
	enum flow_feed feed;
	struct ip_address exporter; /* not for FEED_DIRECT */
	uint32_t stream;            /* tells one exporter's sessions apart */
	uint32_t port;              /* or NONE */
	uint32_t clock_ns;          /* the switch's, or 0 */
	uint32_t sequence;          /* of the mirror stream, or 0 */
	uint32_t rate;              /* not for whole packets: one in how many, or 0 if unknown */
	bool egress;
};

/* A flow that an exporter has counted itself, before scaling by the rate. */
struct meter_export {
	struct flow_id key;
	uint64_t packets, bytes;
};

struct meter;

/* Returns NULL and sets errno on failure. */
struct meter *meter_new(const struct meter_config *config);
/* Before the first packet: takes the page faults of the first METER_WARM_FLOWS flows now. */
void meter_warm(struct meter *meter);
/* Accepts NULL. Reports nothing. */
void meter_free(struct meter *meter);

/* The cursor stands after the link layer. The bytes are not needed once this returns. */
enum drop meter_add_packet(struct meter *meter, const struct cursor *packet, uint16_t ether_type,
                           const struct meter_source *source, uint64_t now_ns);
void meter_add_export(struct meter *meter, const struct meter_export *export,
                      const struct meter_source *source, uint64_t now_ns);

/* Looks at the next budget flows, in turn, for finished intervals and for idleness. */
void meter_sweep(struct meter *meter, uint64_t now_ns, uint32_t budget);
/* Ends every flow's interval. */
void meter_flush(struct meter *meter, uint64_t now_ns);

/* Up to date after a sweep or a flush. */
struct meter_counters meter_counters(const struct meter *meter);
