#include "localizer/locate/sampler.h"

#include <math.h>

#include "common/base/units.h"

#define WORK_PER_LOSS 8
#define ADJUST_INTERVAL_NS (15 * NS_PER_MS)
#define STRIDE_MAX 4096
#define DEMAND_KEPT 0.7

bool sampler_takes_loss(struct sampler *sampler)
{
	bool taken = sampler->stride <= 1 || random_below(&sampler->random, sampler->stride) == 0;

	sampler->skipped += !taken;
	return taken;
}

void sampler_charge(struct sampler *sampler, uint32_t blamed_links)
{
	sampler->work += (double)(WORK_PER_LOSS + blamed_links) * MAX_OF(sampler->stride, 1);
}

/* Rounding up at random keeps the mean exact. */
uint32_t sampler_passes_skipped(struct sampler *sampler, uint32_t passed)
{
	uint32_t stride = MAX_OF(sampler->stride, 1);

	return passed - (passed + random_below(&sampler->random, stride)) / stride;
}

void sampler_adjust(struct sampler *sampler, uint64_t now_ns)
{
	uint64_t span_ns = elapsed_ns(now_ns, sampler->adjusted_ns);

	if (span_ns < ADJUST_INTERVAL_NS)
		return;
	sampler->demand =
		fmax(sampler->work * 1e9 / (double)span_ns, sampler->demand * DEMAND_KEPT);
	sampler->stride =
		(uint32_t)CLAMP(ceil(sampler->demand / SAMPLER_WORK_PER_S), 1, STRIDE_MAX);
	sampler->work = 0;
	sampler->adjusted_ns = now_ns;
}
