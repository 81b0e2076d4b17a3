/*
 * What the services' cores were given, entry by entry, as a tap carries it and a recording keeps
 * it. Users keep recordings, so a new layout gets a new kind at the end of the list, and the old
 * kind stays readable. cli/recording/layout.c pins the layouts that other modules own.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TAPE_VERSION 1
#define TAPE_ALIGN_BYTES 16
#define TAPE_PAYLOAD_MAX_BYTES (4U << 20)

enum tape_kind {
	TAPE_PADDING,
	/* From the collector. */
	TAPE_FRAME,
	TAPE_TURN,           /* struct tape_turn */
	TAPE_OUTCOMES,       /* a batch from the prober */
	TAPE_COLLECTOR_LORE, /* these two are in collector/lore.h */
	TAPE_FLOW_LORE,
	/* From the localizer. */
	TAPE_NEWS,      /* a batch that no collector's core made: counters, containers' results */
	TAPE_HEARTBEAT, /* struct tape_heartbeat */
	TAPE_LOCATOR_LORE, /* these four are in localizer/locate/lore.h */
	TAPE_STREAM_LORE,
	TAPE_NIC_LORE,
	TAPE_CONTAINERS,
	/* A struct fault_lore in a tap, and its JSON in a recording. */
	TAPE_OPEN_FAULT, /* at the start */
	TAPE_VERDICT,    /* any change after that */
	/* From the recorder. */
	TAPE_END, /* one byte: enum tape_ending */
	TAPE_KINDS,
};

enum tape_ending {
	ENDED_NONE,
	ENDED_TIME,
	ENDED_BYTES,
	ENDED_SIGNAL,
	ENDED_OVERRUN,  /* the reader fell behind */
	ENDED_OVERLOAD, /* the collector had no time to spare */
	ENDED_HANGUP,   /* a service stopped or reloaded */
	TAPE_ENDINGS,
};

struct tape_entry {
	uint32_t bytes; /* of the payload */
	uint8_t kind, plane;
	uint16_t unused;
	uint64_t ns; /* on the monotonic clock */
};

static inline const void *tape_payload(const struct tape_entry *entry)
{
	return entry + 1;
}

struct tape_turn {
	uint64_t void_ns, missed, state; /* as in struct collector_turn */
};

/* What a locator heeds of a prober's report. */
struct tape_heartbeat {
	uint64_t state, job_rate;
};

/* From the start of an entry to the next. */
static inline size_t tape_entry_span(size_t payload_bytes)
{
	return (sizeof(struct tape_entry) + payload_bytes + TAPE_ALIGN_BYTES - 1) &
	       -(size_t)TAPE_ALIGN_BYTES;
}
