/*
 * The records of a trace by shadow probes. The localizer sends the prober a flow, the prober sends
 * the collector a notice of what it did, and the collector sends the localizer the result.
 */
#pragma once

#include "common/base/units.h"
#include "common/model/records.h"

#define SHADOW_PROBES 5     /* in one trace */
#define SHADOW_TRACES_MAX 4 /* at once */
#define SHADOW_HOPS_MAX 10  /* between a flow's two leaves */
#define SHADOW_LEAF_RATE 10 /* packets a second that one leaf decapsulates or expires */
/* The prober gives notice within this time, whatever it has been able to send. */
#define SHADOW_TRACE_NS (3 * NS_PER_S)

struct shadow_flow {
	uint32_t request;
	uint32_t source, destination; /* cabled NICs */
	uint16_t source_port, destination_port;
	uint8_t hops; /* between their leaves, by the shortest way */
	uint8_t unused[3];
	uint32_t flow_label; /* IPv6 */
};

/* Why shadow probes show a path, or do not. */
enum shadow_status {
	SHADOW_SENT,
	SHADOW_OFF,
	SHADOW_NO_SPORT,
	SHADOW_NO_PLANE,
	SHADOW_SAME_LEAF,
	SHADOW_TOO_FAR,
	SHADOW_NO_DECAP,
	SHADOW_BUSY,
	SHADOW_PORT_DOWN,
	SHADOW_NO_BOUNCE,
	SHADOW_WRONG_TTL,
	SHADOW_NO_ANSWER,
	SHADOW_NO_COPIES,
	SHADOW_STATUSES,
};

struct shadow_notice {
	struct shadow_flow flow;
	uint32_t first_id; /* the probes' ids count up from it */
	uint8_t sent;
	uint8_t status;
	uint8_t unused[2];
};

struct shadow_path {
	struct path path; /* from the source NIC to the destination NIC, with no legs */
	uint32_t seen;    /* bit i: the switch at the end of hop i mirrored a probe */
	uint8_t probes;
	bool strayed; /* it crossed a cable that the topology lacks */
	uint8_t unused[6];
};

struct shadow_result {
	struct shadow_notice notice;
	/* One if the probes' copies agree. Otherwise each different one. */
	struct shadow_path paths[SHADOW_PROBES];
	uint8_t n_paths;
	bool unstable; /* ordinary probes show that this fabric gives a flow no fixed path */
	bool overran;  /* a probe came to its last leaf with TTL to spare */
	uint8_t unused[5];
};
