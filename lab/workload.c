#include "lab/workload.h"

#include <math.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define NCCL_RETRY_NS (UINT64_C(4096) << 20) /* NCCL_IB_TIMEOUT=20 */

struct workload workload_default(void)
{
	return (struct workload){.compute_ns = 400 * NS_PER_MS,
	                         .jitter = 0.02,
	                         .micro_batches = 4,
	                         .buckets = 1,
	                         .queue_pairs = 1,
	                         .gradient_bytes = 512 * MIB,
	                         .pipeline_bytes = 8 * MIB,
	                         .expert_bytes = 2 * MIB,
	                         .context_bytes = 8 * MIB,
	                         .checkpoint_bytes = 1024 * MIB,
	                         .pause_ns = 500 * NS_PER_MS,
	                         .slow_rank = NONE,
	                         .slow_factor = 1.3,
	                         .swapped_ranks = {NONE, NONE},
	                         .silent_flow = NONE,
	                         .retry_ns = NCCL_RETRY_NS};
}

uint64_t workload_draw_between(struct random *random, uint64_t low, uint64_t high)
{
	return (uint64_t)((double)low * pow((double)high / (double)low, random_unit(random)));
}

struct workload workload_draw(struct random *random)
{
	struct workload workload = workload_default();

	workload.compute_ns = workload_draw_between(random, 200 * NS_PER_MS, NS_PER_S);
	workload.start_ns = random_below(random, workload.compute_ns);
	workload.jitter = 0.005 + 0.045 * random_unit(random);
	workload.micro_batches = workload_draw_between(random, 2, 9);
	workload.buckets = workload_draw_between(random, 1, 5);
	workload.queue_pairs = workload_draw_between(random, 1, 3);
	workload.gradient_bytes = workload_draw_between(random, 64 * MIB, 1024 * MIB);
	workload.pipeline_bytes = workload_draw_between(random, MIB, 16 * MIB);
	workload.expert_bytes = workload_draw_between(random, 256 * KIB, 4 * MIB);
	workload.context_bytes = workload_draw_between(random, MIB, 16 * MIB);
	return workload;
}
