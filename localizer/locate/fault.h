/* A verdict. A plain value, so that it can be handed to another thread. */
#pragma once

#include "common/model/readings.h"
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
	KIND_CONGESTION,
	KIND_PFC_STORM,
	KIND_TELEMETRY,
	KIND_OVERLAY,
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
	uint32_t clocked;          /* slow probes that the switches' own clocks place there */
	uint32_t avoided;          /* new five-tuples that took the siblings of a silent cable */
	uint32_t witnesses;        /* probes that looped or strayed */
	uint32_t container_misses; /* visits at which only its host NIC answered */
};

/* Of a mass outage, whose suspects are only a sample; all 0 for any other fault. */
struct extent {
	uint32_t switches, hosts; /* silent, next to a part of the fabric that works */
	uint32_t cut_off;         /* silent switches behind those, which may well be sound */
};

/* Rates are for each second. */
enum quote_kind {
	QUOTE_DOWN, /* the link of these three is the one that leaves the port */
	QUOTE_DISABLED,
	QUOTE_OUTAGES,
	QUOTE_CRC_ERRORS,
	QUOTE_INPUT_ERRORS,
	QUOTE_UNCORRECTABLE,
	QUOTE_BIT_ERRORS, /* the share of bits that FEC corrected */
	QUOTE_DISCARDS,
	QUOTE_NOTICES, /* a count */
	QUOTE_MARKS,
	QUOTE_QUEUE,   /* bytes */
	QUOTE_TRANSIT, /* nanoseconds */
	QUOTE_PAUSES,  /* with the share of the time */
	QUOTE_WATCHDOG,
	QUOTE_CLEAN,   /* no errors or discards at either end */
	QUOTE_UNKNOWN, /* the counters of the port that the link leaves were reset or are stale */
	QUOTE_KINDS,
};

/* The most telling readings of the switches' counters at the suspects. */
struct quotes {
	uint32_t kinds; /* a bit for each that is in the list */
	struct quote {
		uint32_t link;
		float value, share; /* the share of the link's packets, or 0 */
	} list[QUOTE_KINDS];
	uint32_t narrowed_from; /* how many suspects the probes left, if counters cleared some */
	uint32_t notifier;      /* the switch that sent the notices */
	uint8_t priorities;     /* a bit for each that is known to be paused */
	char reason[DISCARD_TEXT_SIZE]; /* of the notices */
};

/* Of a pfc-storm. */
struct pausing {
	enum {
		ORIGIN_FOUND,
		ORIGIN_UNSEEN, /* the pauses come from a switch whose counters are unknown */
		ORIGIN_DEADLOCK,
	} origin;
	uint32_t victims; /* links that it pauses, beyond those at its origin */
};

/* An address of a job's own, behind a NIC of its host. */
struct container {
	uint32_t address, nic;
	char job[NAME_MAX_BYTES + 1];
};

/* Of a verdict that rests on counters alone: the same as after a confirming burst. */
#define COUNTERS_CONFIDENCE 0.99
#define FLAP_OUTAGES 3
#define FAULT_STRAYS_MAX 4

struct fault {
	uint32_t id, revision;
	bool open, has_example;
	bool warning;   /* counters show damaged frames, and probes have not confirmed a loss */
	bool lapsed;    /* it closed because its counters fell silent, which is no sign of repair */
	bool job_ended; /* it closed because its container is no longer declared */
	bool recalled;  /* an earlier run found it, and its evidence is only in what that published
	                 */
	struct diagnosis diagnosis;
	/* Of a telemetry fault: what cannot be seen, which accuses nothing. */
	struct suspects suspects;
	double confidence, loss;
	uint64_t first_seen_ns, located_ns, closed_ns;
	uint32_t merged_into; /* the fault that took this one over, or 0 */
	unsigned plane;
	uint32_t server; /* of a telemetry fault: the host of a named probe server, or 0 */
	enum blindness blindness;
	uint32_t n_unseen;      /* may exceed what suspects holds */
	uint32_t outages;       /* how often it has stopped all probes since it opened */
	uint32_t passing_bytes; /* of an mtu fault: the largest size seen to pass, or 0 */
	struct stray strays[FAULT_STRAYS_MAX];
	unsigned n_strays;
	struct extent extent;
	struct proof proof;
	struct component probed_at; /* what the proof is of, for congestion and a pfc-storm */
	struct quotes quotes;
	struct pausing pausing;
	struct container container; /* of an overlay fault */
	struct path_record example; /* a probe that it harmed */
};

const char *fault_kind_name(enum fault_kind kind);

static inline bool quotes_have(const struct quotes *quotes, enum quote_kind kind)
{
	return quotes->kinds >> kind & 1;
}

/* Whether traffic is held up there, which is no damage and is not cured by a drain. */
static inline bool fault_is_of_traffic(const struct fault *fault)
{
	return fault->diagnosis.kind == KIND_CONGESTION || fault->diagnosis.kind == KIND_PFC_STORM;
}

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

static inline bool fault_stops_everything(const struct fault *fault)
{
	return fault_is_total(fault) && fault->diagnosis.kind != KIND_FLAP;
}
