/* Timing for the benchmarks of the packet paths. */
#pragma once

#include "common/port/port.h"

/* Ends the benchmark with a message, unless the claim holds. */
void measure_require(bool holds, const char *claim);

/* Starts DPDK on the current CPU and opens one port, or ends the benchmark. */
struct port *measure_open_port(const struct port_config *config);

/* Millions of frames a second that round() moves: the median of five seconds, after a sixth. With
 * FAULTLINE_BENCH_QUICK=1 they are quarters of a second. */
double measure_mpps(unsigned (*round)(void *context), void *context);
