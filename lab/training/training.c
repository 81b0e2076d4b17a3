#include "lab/training/training.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "lab/training/runner.h"

#define BACKGROUND_BYTES_MIN (64 << 10)
#define BACKGROUND_BYTES_MAX (16 << 20)

struct training {
	struct theatre theatre;
	double background_per_s;
	uint64_t background_ns; /* of the next such transfer */
	uint32_t n_jobs;
	struct runner runners[TRAINING_JOBS_MAX];
};

static void schedule_background(struct training *training)
{
	double wait_s =
		-log(1 - random_unit(&training->theatre.random)) / training->background_per_s;

	training->background_ns += (uint64_t)(wait_s * NS_PER_S) + 1;
}

struct training *training_new(const struct topology *topology,
                              const struct training_settings *settings,
                              struct training_observer observer)
{
	struct training *training = calloc(1, sizeof(*training));

	if (!training)
		return NULL;
	training->theatre =
		(struct theatre){.observer = observer, .random = {random_mix(settings->seed)}};
	training->background_per_s = settings->background_per_s;
	if (settings->background_per_s > 0 && topology->n_nics)
		schedule_background(training);
	else
		training->background_ns = TRAINING_NEVER;
	if (!network_init(&training->theatre.network, topology, settings))
		return training;
	training_free(training);
	return NULL;
}

void training_free(struct training *training)
{
	if (!training)
		return;
	for (uint32_t i = 0; i < training->n_jobs; i++)
		runner_fini(&training->runners[i]);
	network_fini(&training->theatre.network);
	free(training);
}

static bool fits(const struct job *job, const struct workload *workload)
{
	const uint32_t *swapped = workload->swapped_ranks;

	return job->has_parallel && workload->compute_ns >= NS_PER_MS && workload->micro_batches &&
	       workload->buckets && workload->queue_pairs &&
	       (workload->slow_rank == NONE ||
	        (workload->slow_rank < job->n_ranks && workload->slow_factor >= 1)) &&
	       (swapped[0] == NONE || MAX_OF(swapped[0], swapped[1]) < job->n_ranks);
}

int training_add_job(struct training *training, const struct job *job,
                     const struct workload *workload)
{
	struct runner *runner = &training->runners[training->n_jobs];

	if (training->n_jobs == TRAINING_JOBS_MAX)
		return -ENOSPC;
	if (!fits(job, workload))
		return -EINVAL;
	if (!runner_init(runner, &training->theatre, job, training->n_jobs, workload))
		return (int)training->n_jobs++;
	runner_fini(runner);
	return -ENOMEM;
}

int training_add_defect(struct training *training, const struct defect *defect)
{
	return fabric_add_defect(training->theatre.network.fabric, defect);
}

static void send_background(struct training *training)
{
	struct theatre *theatre = &training->theatre;
	struct network *network = &theatre->network;
	const struct topology *topology = network->fabric->topology;
	uint32_t source = random_below(&theatre->random, topology->n_nics);
	uint32_t destination = random_below(&theatre->random, topology->n_nics);
	struct training_flow flow =
		cast_connect(PURPOSE_BACKGROUND, source, destination, &theatre->random);
	struct passage passage = network_pass(network, &flow, training->background_ns);
	struct training_message message = {.flow = &flow,
	                                   .start_ns = training->background_ns,
	                                   .bytes = workload_draw_between(&theatre->random,
	                                                                  BACKGROUND_BYTES_MIN,
	                                                                  BACKGROUND_BYTES_MAX),
	                                   .links_passed = passage.links_passed};
	double crowd;

	schedule_background(training);
	if (topology->nics[source].host == topology->nics[destination].host ||
	    passage.efficiency <= 0)
		return;
	network_begin_round(network);
	network_offer(network, &message);
	message.end_ns =
		message.start_ns +
		(uint64_t)(network_transfer_ns(network, &message, &crowd) / passage.efficiency);
	network_occupy(network, &message);
	theatre_tell(theatre, &flow, message);
}

void training_run_until(struct training *training, uint64_t until_ns)
{
	for (;;) {
		struct runner *next = NULL;
		uint64_t next_ns = training->background_ns;

		for (uint32_t i = 0; i < training->n_jobs; i++) {
			if (training->runners[i].next_ns < next_ns) {
				next = &training->runners[i];
				next_ns = next->next_ns;
			}
		}
		if (next_ns >= until_ns)
			return;
		if (next)
			runner_advance(next);
		else
			send_background(training);
	}
}

const struct training_flow *training_flows(const struct training *training, uint32_t job,
                                           size_t *n_flows)
{
	*n_flows = training->runners[job].cast.n_flows;
	return training->runners[job].cast.flows;
}

uint32_t training_steps_done(const struct training *training, uint32_t job)
{
	return training->runners[job].step.number - 1;
}

bool training_has_ended(const struct training *training, uint32_t job)
{
	return training->runners[job].next_ns == TRAINING_NEVER;
}

const struct fabric *training_fabric(const struct training *training)
{
	return training->theatre.network.fabric;
}

void training_reroute(struct training *training)
{
	training->theatre.network.fabric->wiring.generation++;
}

void training_withdraw(struct training *training, uint32_t link)
{
	wiring_withdraw(&training->theatre.network.fabric->wiring, link, true);
}

static uint32_t swapped(uint32_t nic, uint32_t one, uint32_t other)
{
	if (nic == one)
		return other;
	return nic == other ? one : nic;
}

void training_swap_nics(struct training *training, uint32_t job, uint32_t one, uint32_t other)
{
	struct cast *cast = &training->runners[job].cast;

	for (struct training_flow *flow = cast->flows; flow < cast->flows + cast->n_flows; flow++) {
		struct training_flow moved = cast_connect(
			flow->purpose, swapped(flow->source, one, other),
			swapped(flow->destination, one, other), &training->theatre.random);

		moved.job = flow->job;
		moved.origin = flow->origin;
		moved.free_ns = flow->free_ns;
		if (moved.source != flow->source || moved.destination != flow->destination)
			*flow = moved;
	}
}
