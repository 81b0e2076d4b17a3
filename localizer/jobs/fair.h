#pragma once

#include "common/base/units.h"

/* Lowers the largest wants to a common level, at which all together fit the total. */
static inline void share_fairly(uint32_t *wants, uint32_t count, uint32_t total)
{
	uint32_t low = 0, high = total;

	while (low < high) {
		uint32_t level = high - (high - low) / 2;
		uint64_t sum = 0;

		for (uint32_t i = 0; i < count; i++)
			sum += MIN_OF(wants[i], level);
		if (sum <= total)
			low = level;
		else
			high = level - 1;
	}
	for (uint32_t i = 0; i < count; i++)
		wants[i] = MIN_OF(wants[i], low);
}
