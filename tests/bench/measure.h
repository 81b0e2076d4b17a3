/* Timing for the benchmarks of the packet paths. */
#pragma once

#include "common/port/port.h"

_Noreturn void measure_fail(const char *claim);

/* Ends the benchmark with a message, unless the claim holds. */
static inline void measure_require(bool holds, const char *claim)
{
	if (!holds)
		measure_fail(claim);
}

/* Starts DPDK on the current CPU and opens one port, or ends the benchmark. */
struct port *measure_open_port(const struct port_config *config);

/* Millions of frames a second that round() moves: the median of five seconds, after a sixth. With
 * FAULTLINE_BENCH_QUICK=1 they are quarters of a second. */
double measure_mpps(unsigned (*round)(void *context), void *context);
