/* A verdict. A plain value, so that it can be handed to another thread. */
#pragma once

#include "common/model/records.h"
#include "localizer/locate/suspects.h"

enum fault_kind {
	KIND_BLACKHOLE,
	KIND_LOSS,
	KIND_UNREACHABLE,
	KIND_MTU,
	KIND_DOWN,
	KIND_FLAP,
	KIND_CORRUPTION,
	KIND_LATENCY,
	KIND_LOOP,
	KIND_MISCABLED,
	KIND_TELEMETRY,
	FAULT_KINDS,
};

/* Which packets a black hole takes. */
enum selection {
	SELECTS_ALL,
	SELECTS_FLOWS,
	SELECTS_DSCP,
	SELECTS_PATTERN,
};

/* What a telemetry fault is about, the gravest first. */
enum blindness {
	BLIND_NONE,
	BLIND_NO_COLLECTOR,
	BLIND_NO_PROBER,
	BLIND_PROBER_PORT,
	BLIND_PROBER_GATEWAY,
	BLIND_NO_OUTCOMES,
	BLIND_OWN_LINK,
	BLIND_ALL_STREAMS,
	BLIND_SOME_STREAMS,
};

struct diagnosis {
	enum fault_kind kind;
	enum selection selection;
	uint32_t
		detail; /* the DSCP, the pattern's byte, the smallest size lost, or a delay in ns */
};

/* The counts behind the latest revision. */
struct proof {
	uint32_t lost, passed; /* through the first suspect; for latency, slow and timely */
	uint32_t lost_in_burst;
	uint32_t retries_lost, retries_answered;
	uint32_t siblings_passed;
	uint32_t lost_unseen; /* their last copy came from farther back than the suspect */
	uint32_t damaged, damaged_bounces;
	uint32_t clocked;   /* slow probes that the switches' own clocks place there */
	uint32_t avoided;   /* new five-tuples that took the siblings of a silent cable */
	uint32_t witnesses; /* probes that looped or strayed */
};

/* Of a mass outage, whose suspects are only a sample; all 0 for any other fault. */
struct extent {
	uint32_t switches, hosts; /* silent, next to a part of the fabric that works */
	uint32_t cut_off;         /* silent switches behind those, which may well be sound */
};

#define FAULT_STRAYS_MAX 4

struct fault {
	uint32_t id, revision;
	bool open;
	struct diagnosis diagnosis;
	/* Of a telemetry fault: what cannot be seen, which accuses nothing. */
	struct suspects suspects;
	double confidence, loss;
	uint64_t first_seen_ns, located_ns, closed_ns;
	uint32_t merged_into; /* the fault that took this one over, or 0 */
	unsigned plane;
	enum blindness blindness;
	uint32_t n_unseen;      /* may exceed what suspects holds */
	uint32_t outages;       /* how often it has stopped all probes since it opened */
	uint32_t passing_bytes; /* of an mtu fault: the largest size seen to pass, or 0 */
	struct stray strays[FAULT_STRAYS_MAX];
	unsigned n_strays;
	struct extent extent;
	struct proof proof;
	bool has_example;
	struct path_record example; /* a probe that it harmed */
};

const char *fault_kind_name(enum fault_kind kind);

static inline bool fault_accuses(const struct fault *fault)
{
	return fault->diagnosis.kind != KIND_TELEMETRY;
}

static inline bool fault_is_mass_outage(const struct fault *fault)
{
	return fault->extent.switches || fault->extent.hosts;
}

/* Whether nothing gets through, at least at times. */
static inline bool fault_is_total(const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;

	return (kind == KIND_BLACKHOLE && fault->diagnosis.selection == SELECTS_ALL) ||
	       kind == KIND_UNREACHABLE || kind == KIND_DOWN || kind == KIND_FLAP;
}
