/* Reads the training jobs of a scenario. */
#include "lab/sim/scenario.h"

#define MIB (1 << 20)
#define TIME_MAX_S 604800

static uint64_t get_bytes(const struct field *object, const char *key, uint64_t fallback)
{
	return (uint64_t)(field_get_real(object, key, 0, 65536, (double)fallback / MIB) * MIB);
}

static uint64_t get_ms(const struct field *object, const char *key, uint64_t fallback_ns)
{
	return (uint64_t)(field_get_real(object, key, 10, 3600e3, (double)fallback_ns / NS_PER_MS) *
	                  NS_PER_MS);
}

static uint64_t get_time(const struct field *object, const char *key)
{
	return SCENARIO_START_NS +
	       (uint64_t)(field_get_real(object, key, 0, TIME_MAX_S, 0) * NS_PER_S);
}

static void read_workload(const struct field *object, uint32_t n_ranks, struct workload *load)
{
	*load = workload_default();
	load->start_ns = get_time(object, "start_s");
	load->compute_ns = get_ms(object, "compute_ms", load->compute_ns);
	load->jitter = field_get_real(object, "jitter", 0, 1, load->jitter);
	load->micro_batches = field_get_uint(object, "micro_batches", 1, 256, load->micro_batches);
	load->buckets = field_get_uint(object, "buckets", 1, 256, load->buckets);
	load->queue_pairs = field_get_uint(object, "queue_pairs", 1, 16, load->queue_pairs);
	load->gradient_bytes = get_bytes(object, "gradient_mib", load->gradient_bytes);
	load->pipeline_bytes = get_bytes(object, "pipeline_mib", load->pipeline_bytes);
	load->expert_bytes = get_bytes(object, "expert_mib", load->expert_bytes);
	load->context_bytes = get_bytes(object, "context_mib", load->context_bytes);
	load->warm_up_steps = field_get_uint(object, "warm_up_steps", 0, 1000, 0);
	load->checkpoint_every = field_get_uint(object, "checkpoint_every", 0, 1000000, 0);
	load->checkpoint_bytes = get_bytes(object, "checkpoint_mib", load->checkpoint_bytes);
	load->pause_every = field_get_uint(object, "pause_every", 0, 1000000, 0);
	load->pause_ns = get_ms(object, "pause_ms", load->pause_ns);
	load->slow_rank = field_get_uint(object, "slow_rank", 0, n_ranks - 1, NONE);
	load->slow_factor = field_get_real(object, "slow_factor", 1, 100, load->slow_factor);
	load->slow_from_ns = get_time(object, "slow_from_s");
	load->retry_ns = get_ms(object, "retry_ms", load->retry_ns);
}

void scenario_add_job(struct scenario *scenario, const struct field *object)
{
	static const char *const keys[] = {"job",
	                                   "start_s",
	                                   "compute_ms",
	                                   "jitter",
	                                   "micro_batches",
	                                   "buckets",
	                                   "queue_pairs",
	                                   "gradient_mib",
	                                   "pipeline_mib",
	                                   "expert_mib",
	                                   "context_mib",
	                                   "warm_up_steps",
	                                   "checkpoint_every",
	                                   "checkpoint_mib",
	                                   "pause_every",
	                                   "pause_ms",
	                                   "slow_rank",
	                                   "slow_factor",
	                                   "slow_from_s",
	                                   "retry_ms",
	                                   NULL};
	struct scenario_job *entry = &scenario->jobs[scenario->n_jobs];
	struct field file = field_member(object, "job");
	struct error error;

	if (!field_object(object, keys, 1))
		return;
	entry->job = job_from_json(file.value, scenario->topology, &error);
	if (!entry->job) {
		field_fail(&file, "%s", error.text);
		return;
	}
	scenario->n_jobs++;
	if (!entry->job->has_parallel)
		field_fail(&file,
		           "a simulated job needs \"parallel\", which says who sends to whom");
	else
		read_workload(object, entry->job->n_ranks, &entry->workload);
}
