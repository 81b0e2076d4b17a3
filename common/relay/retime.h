/* Moves the times in a batch from its sender's monotonic clock to another machine's. */
#pragma once

#include "common/model/batch.h"

/* 0 stands for never, and stays. A time before the other clock began becomes its first. */
static inline uint64_t retime(uint64_t time_ns, int64_t offset_ns)
{
	if (time_ns == 0)
		return 0;
	if (offset_ns < 0 && time_ns <= -(uint64_t)offset_ns)
		return 1;
	return time_ns + (uint64_t)offset_ns;
}

/* The batch must have passed batch_check(). */
void retime_batch(struct batch *batch, int64_t offset_ns);
