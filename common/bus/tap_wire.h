/*
 * What a tap and its reader agree on. The tap greets with shared memory, the reader asks to
 * begin with one byte, and the tap confirms with another. The session lasts as long as the
 * connection.
 */
#pragma once

#include <stdatomic.h>

#include "common/model/tape.h"
#include "common/service/config.h"

#define TAP_LANE_BYTES (32U << 20)
#define TAP_LANES_MAX (PLANES_MAX * (CONFIG_QUEUES_MAX + 1))
/* The controls of all lanes come first in the memory, and then each lane's ring. */
#define TAP_CONTROLS_BYTES (64U << 10)

/* Positions count bytes for ever. */
struct tap_control {
	_Alignas(CACHE_LINE_BYTES) _Atomic uint64_t head;
	_Atomic uint64_t halted_ns; /* nothing was written from then on; or 0 */
	uint32_t ending;
	_Alignas(CACHE_LINE_BYTES) _Atomic uint64_t tail;
};

_Static_assert(TAP_LANES_MAX * sizeof(struct tap_control) <= TAP_CONTROLS_BYTES, "raise it");

struct tap_greeting {
	char release[32];
	uint64_t digest;
	uint32_t layout;
	uint32_t n_lanes; /* 0 while another reader has the tap */
};

/* For a service with this configuration. Equal digests mean that packets are judged alike. */
struct tap_greeting tap_greeting_of(const struct config *config, unsigned n_lanes);

static inline size_t tap_memory_bytes(unsigned n_lanes)
{
	return TAP_CONTROLS_BYTES + (size_t)n_lanes * TAP_LANE_BYTES;
}
