/* Services keep time by the monotonic clock, which they share; the date is only for display. */
#pragma once

#include <time.h>

#include "common/base/units.h"

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

/* The Unix time of a monotonic one. It moves when the date is set, so convert once and keep it. */
static inline uint64_t clock_to_unix_ns(uint64_t monotonic_ns)
{
	return clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + monotonic_ns;
}

/* A signal ends it early. */
static inline void clock_sleep_ns(uint64_t duration_ns)
{
	nanosleep(&(struct timespec){.tv_sec = duration_ns / NS_PER_S,
	                             .tv_nsec = duration_ns % NS_PER_S},
	          NULL);
}
