/* A verdict. A plain value, so that it can be handed to another thread. */
#pragma once

#include "common/model/records.h"
#include "localizer/locate/suspects.h"

enum fault_kind {
	KIND_BLACKHOLE,
	KIND_LOSS,
	KIND_UNREACHABLE,
	KIND_MTU,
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
	uint32_t detail; /* the DSCP, the pattern's byte, or the smallest size lost */
};

/* The counts behind the latest revision. */
struct proof {
	uint32_t lost, passed; /* through the first suspect */
	uint32_t lost_in_burst;
	uint32_t retries_lost, retries_answered;
	uint32_t siblings_passed;
	uint32_t lost_unseen; /* their last copy came from farther back than the suspect */
};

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
	uint32_t n_unseen; /* may exceed what suspects holds */
	struct proof proof;
	bool has_example;
	struct path_record example; /* a lost probe */
};

const char *fault_kind_name(enum fault_kind kind);

static inline bool fault_accuses(const struct fault *fault)
{
	return fault->diagnosis.kind != KIND_TELEMETRY;
}
