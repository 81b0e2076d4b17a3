/* Turns a NIC's receive timestamps, whose unit and epoch are its own, into monotonic time. */
#pragma once

#include "common/base/units.h"

struct clock_reading {
	uint64_t ticks, ns;
};

/* Starts zeroed. */
struct stamps {
	struct clock_reading latest, base; /* the rate is measured from the base */
	double ns_per_tick;                /* 0 until it is known */
};

/* The NIC's clock read `ticks` some time between before_ns and after_ns. Call it every few ms. */
void stamps_note(struct stamps *stamps, uint64_t ticks, uint64_t before_ns, uint64_t after_ns);

/* When a frame that is in hand at now_ns arrived; now_ns if the stamp cannot be trusted. */
uint64_t stamps_arrival_ns(const struct stamps *stamps, uint64_t ticks, uint64_t now_ns);
