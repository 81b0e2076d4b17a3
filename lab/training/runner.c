#include "lab/training/runner.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/wire/rdma.h"

#define MESSAGE_BYTES_MAX (UINT64_C(1) << 30)
#define RETRIES 7
#define BACKWARD_SLICES 2
#define OPTIMIZER_SHARE 0.05 /* of a step's compute */
#define MARKED_IN_A_CROWD 0.1F
#define HELD_FROM_NS (250 * NS_PER_MS)
#define HELD_LOOK_NS (20 * NS_PER_MS)

struct attempt {
	struct training_message message;
	struct passage passage;
	bool retried;
	/* Of a message that a fault holds up while routes may change. */
	double left_ns;   /* on a sound path; 0 unless it is held */
	uint64_t next_ns; /* when it is looked at again */
	unsigned retries;
};

/* The stages from `first` up to, but without, `end`. */
struct stages {
	uint32_t first, end;
};

/* Messages that start together. */
struct wave {
	enum role role;
	size_t first, end; /* flows */
	uint64_t bytes;    /* of each */
	uint64_t early_ns; /* before its senders have finished computing */
};

static uint64_t packets_in(uint64_t bytes)
{
	return (bytes + TRAINING_PAYLOAD_BYTES - 1) / TRAINING_PAYLOAD_BYTES;
}

void theatre_tell(struct theatre *theatre, struct training_flow *flow,
                  struct training_message message)
{
	for (uint64_t left = message.bytes, end_ns = message.end_ns; left;
	     message.start_ns = message.end_ns) {
		message.bytes = MIN_OF(left, MESSAGE_BYTES_MAX);
		message.psn = flow->psn;
		if (end_ns != TRAINING_NEVER)
			message.end_ns =
				end_ns - (uint64_t)((double)(end_ns - message.start_ns) *
			                            (double)(left - message.bytes) / (double)left);
		if (theatre->observer.message)
			theatre->observer.message(theatre->observer.context, &message);
		if (end_ns == TRAINING_NEVER)
			return;
		left -= message.bytes;
		message.begun = false;
		flow->psn = (flow->psn + packets_in(message.bytes)) & ((1U << ROCE_PSN_BITS) - 1);
		flow->sent_bytes += message.bytes;
		flow->free_ns = end_ns;
	}
}

/* Puts a message off until its path lets it through, or the retries run out and end the job. */
static void find_passage(struct runner *runner, struct training_flow *flow, struct attempt *attempt)
{
	struct network *network = &runner->theatre->network;
	struct training_message *message = &attempt->message;

	for (unsigned retries = 0;; retries++) {
		fabric_advance(network->fabric, message->start_ns);
		attempt->passage = network_pass(network, flow, message->start_ns);
		attempt->retried = retries;
		message->links_passed = attempt->passage.links_passed;
		if (attempt->passage.efficiency > 0 || network->detours.next_link)
			return;
		theatre_tell(runner->theatre, flow, *message);
		if (retries == RETRIES) {
			runner->aborted = true;
			return;
		}
		message->start_ns += runner->workload.retry_ns;
	}
}

static void hold(struct runner *runner, struct attempt *attempt, double alone_ns)
{
	runner->n_held += attempt->left_ns <= 0;
	if (attempt->left_ns <= 0)
		attempt->next_ns = attempt->message.start_ns;
	attempt->left_ns += alone_ns;
	attempt->retries = 0;
}

/* Lets a held message go on for a while, at the speed of its path as that is now. */
static void follow_held(struct runner *runner, struct training_flow *flow, struct attempt *attempt)
{
	struct network *network = &runner->theatre->network;
	struct training_message message = attempt->message;

	message.start_ns = attempt->next_ns;
	fabric_advance(network->fabric, message.start_ns);

	struct passage passage = network_pass(network, flow, message.start_ns);

	message.links_passed = passage.links_passed;
	if (passage.efficiency <= 0) {
		theatre_tell(runner->theatre, flow, message);
		runner->aborted |= attempt->retries++ == RETRIES;
		attempt->message.begun = false;
		attempt->next_ns += runner->workload.retry_ns;
	} else if (attempt->left_ns > passage.efficiency * HELD_LOOK_NS) {
		if (!message.begun)
			theatre_tell(runner->theatre, flow, message);
		attempt->message.begun = true;
		attempt->left_ns -= passage.efficiency * HELD_LOOK_NS;
		attempt->next_ns += HELD_LOOK_NS;
	} else {
		message.end_ns =
			message.start_ns + (uint64_t)(attempt->left_ns / passage.efficiency) + 1;
		message.transfer_ns = message.end_ns - attempt->message.start_ns;
		theatre_tell(runner->theatre, flow, message);
		runner->released_ns = MAX_OF(runner->released_ns, message.end_ns);
		attempt->left_ns = 0;
		runner->n_held--;
	}
}

static struct unit *leader_of(const struct cast *cast, enum role role, size_t flow)
{
	return &cast->units[cast->units[cast->ends[flow].from].leader[role]];
}

static void offer(struct runner *runner, const struct wave *wave, size_t i)
{
	struct training_flow *flow = &runner->cast.flows[i];
	const struct unit *sender = &runner->cast.units[runner->cast.ends[i].from];
	struct unit *leader = leader_of(&runner->cast, wave->role, i);
	struct attempt *attempt = &runner->attempts[i];

	attempt->message = (struct training_message){
		.flow = flow,
		.start_ns = MAX_OF(sender->ready_ns - wave->early_ns, flow->free_ns),
		.end_ns = TRAINING_NEVER,
		.bytes = wave->bytes};
	find_passage(runner, flow, attempt);
	network_offer(&runner->theatre->network, &attempt->message);
	leader->joined_ns = leader->longest_ns = leader->done_ns = 0;
}

static void time_message(struct runner *runner, const struct wave *wave, size_t i)
{
	struct training_message *message = &runner->attempts[i].message;
	const struct passage *passage = &runner->attempts[i].passage;
	struct unit *leader = leader_of(&runner->cast, wave->role, i);
	double crowd;
	double alone_ns = network_transfer_ns(&runner->theatre->network, message, &crowd);

	if (runner->theatre->network.detours.next_link && passage->efficiency < 1 &&
	    alone_ns > passage->efficiency * HELD_FROM_NS) {
		hold(runner, &runner->attempts[i], alone_ns);
		return;
	}
	if (passage->efficiency <= 0)
		return;

	uint64_t takes_ns = (uint64_t)(alone_ns / passage->efficiency) + passage->delay_ns;

	message->end_ns = message->start_ns + takes_ns;
	message->marked = MAX_OF(passage->marked, MARKED_IN_A_CROWD * (float)(1 - 1 / crowd));
	leader->longest_ns = MAX_OF(leader->longest_ns, takes_ns);
	leader->done_ns = MAX_OF(leader->done_ns, message->end_ns);
	if (!runner->attempts[i].retried)
		leader->joined_ns = MAX_OF(leader->joined_ns, message->start_ns);
}

static void deliver(struct runner *runner, const struct wave *wave, size_t i)
{
	struct cast *cast = &runner->cast;
	struct training_message *message = &runner->attempts[i].message;
	struct unit *from = &cast->units[cast->ends[i].from], *to = &cast->units[cast->ends[i].to];
	const struct unit *leader = leader_of(cast, wave->role, i);
	bool is_ring = wave->role == ROLE_GRADIENT || wave->role == ROLE_CONTEXT;

	if (message->end_ns == TRAINING_NEVER)
		return;
	/* A ring turns once all have joined, and at the pace of its slowest hop. */
	message->transfer_ns = is_ring ? leader->longest_ns : message->end_ns - message->start_ns;
	if (is_ring && !runner->aborted)
		message->end_ns = MAX_OF(leader->done_ns, leader->joined_ns + leader->longest_ns);
	network_occupy(&runner->theatre->network, message);
	theatre_tell(runner->theatre, &cast->flows[i], *message);
	if (wave->role != ROLE_CHECKPOINT)
		runner->step.end_ns = MAX_OF(runner->step.end_ns, message->end_ns);
	if (wave->role == ROLE_FORWARD || wave->role == ROLE_BACKWARD) {
		/* The hop from the last stage round to the first holds nobody up. */
		if ((to->stage > from->stage) == (wave->role == ROLE_FORWARD))
			to->input_ns = MAX_OF(to->input_ns, message->end_ns);
	} else if (wave->role == ROLE_GRADIENT) {
		to->reduced_ns = MAX_OF(to->reduced_ns, message->end_ns);
	} else {
		from->ready_ns = MAX_OF(from->ready_ns, message->end_ns);
		to->ready_ns = MAX_OF(to->ready_ns, message->end_ns);
	}
}

static void send_wave(struct runner *runner, enum role role, struct stages stages, uint64_t bytes,
                      uint64_t early_ns)
{
	struct wave wave = {role, cast_first_flow(&runner->cast, role, stages.first),
	                    cast_first_flow(&runner->cast, role, stages.end),
	                    bytes / (role == ROLE_CHECKPOINT ? 1 : runner->workload.queue_pairs),
	                    early_ns};

	if (!wave.bytes || runner->aborted)
		return;
	network_begin_round(&runner->theatre->network);
	for (size_t i = wave.first; i < wave.end; i++)
		offer(runner, &wave, i);
	for (size_t i = wave.first; i < wave.end; i++)
		time_message(runner, &wave, i);
	for (size_t i = wave.first; i < wave.end; i++)
		deliver(runner, &wave, i);
}

static bool is_among(struct stages stages, const struct unit *unit)
{
	return unit->stage >= stages.first && unit->stage < stages.end;
}

static void compute(struct runner *runner, struct stages stages, uint64_t work_ns)
{
	const struct workload *workload = &runner->workload;

	for (uint32_t i = 0; i < runner->cast.n_units; i++) {
		struct unit *unit = &runner->cast.units[i];

		if (!is_among(stages, unit))
			continue;

		double factor = 1 + workload->jitter * random_unit(&runner->theatre->random);

		unit->ready_ns = MAX_OF(unit->ready_ns, unit->input_ns);
		if (i == runner->cast.slow_unit && unit->ready_ns >= workload->slow_from_ns)
			factor *= workload->slow_factor;
		unit->ready_ns += (uint64_t)((double)work_ns * factor);
	}
}

static uint32_t ticks_in_pass(const struct runner *runner)
{
	return runner->workload.micro_batches + runner->cast.n_stages - 1;
}

static struct stages busy_stages(const struct runner *runner)
{
	uint32_t n_stages = runner->cast.n_stages, tick = runner->tick % ticks_in_pass(runner);
	uint32_t done = tick + 1 - MIN_OF(tick + 1, runner->workload.micro_batches);
	uint32_t reached = MIN_OF(tick + 1, n_stages);

	if (runner->tick < ticks_in_pass(runner))
		return (struct stages){done, reached};
	return (struct stages){n_stages - reached, n_stages - done};
}

/* Every rank waits for the last, as the gradient norm's reduction makes it. */
static uint64_t meet(struct runner *runner, uint64_t earliest_ns)
{
	struct unit *units = runner->cast.units, *end = units + runner->cast.n_units;

	for (const struct unit *unit = units; unit < end; unit++)
		earliest_ns = MAX_OF(earliest_ns, MAX_OF(unit->ready_ns, unit->reduced_ns));
	for (struct unit *unit = units; unit < end; unit++)
		unit->ready_ns = earliest_ns;
	return earliest_ns;
}

static void begin_step(struct runner *runner)
{
	const struct workload *workload = &runner->workload;
	struct training_step *step = &runner->step;
	struct stages all = {0, runner->cast.n_stages};
	uint32_t done = step->number - 1;
	double work_ns = (double)workload->compute_ns;

	step->warm_up = done < workload->warm_up_steps;
	step->checkpoint =
		done && workload->checkpoint_every && done % workload->checkpoint_every == 0;
	step->pause = done && workload->pause_every &&
	              !random_below(&runner->theatre->random, workload->pause_every);
	if (step->warm_up)
		work_ns *= 2 - (double)done / workload->warm_up_steps;
	runner->slice_ns = (uint64_t)(work_ns * (1 - OPTIMIZER_SHARE) / (1 + BACKWARD_SLICES) /
	                              workload->micro_batches);
	compute(runner, all, (uint64_t)(work_ns * OPTIMIZER_SHARE));
	if (step->checkpoint)
		send_wave(runner, ROLE_CHECKPOINT, all, workload->checkpoint_bytes, 0);
	if (step->checkpoint || step->pause)
		meet(runner, meet(runner, 0) + (step->pause ? workload->pause_ns : 0));
}

static void end_step(struct runner *runner)
{
	const struct training_observer *observer = &runner->theatre->observer;
	struct training_step *step = &runner->step;

	step->end_ns = meet(runner, step->end_ns);
	if (observer->step)
		observer->step(observer->context, step);
	step->number++;
	step->start_ns = step->end_ns;
	runner->tick = 0;
}

static void reduce_gradients(struct runner *runner, uint32_t stage, uint64_t during_ns)
{
	uint32_t buckets = runner->workload.buckets;

	for (uint32_t left = buckets; left--;)
		send_wave(runner, ROLE_GRADIENT, (struct stages){stage, stage + 1},
		          runner->workload.gradient_bytes / buckets, during_ns * left / buckets);
}

static void schedule(struct runner *runner)
{
	struct stages stages = busy_stages(runner);

	runner->next_ns = TRAINING_NEVER;
	if (runner->aborted ||
	    (runner->workload.steps && runner->step.number > runner->workload.steps))
		return;
	for (size_t i = 0; runner->n_held && i < runner->cast.n_flows; i++)
		if (runner->attempts[i].left_ns > 0)
			runner->next_ns = MIN_OF(runner->next_ns, runner->attempts[i].next_ns);
	for (const struct unit *unit = runner->cast.units;
	     !runner->n_held && unit < runner->cast.units + runner->cast.n_units; unit++)
		if (is_among(stages, unit))
			runner->next_ns = MIN_OF(runner->next_ns, unit->ready_ns);
}

static void run_tick(struct runner *runner)
{
	const struct workload *workload = &runner->workload;
	struct stages stages = busy_stages(runner);
	bool backward = runner->tick >= ticks_in_pass(runner);

	if (runner->tick == 0)
		begin_step(runner);

	uint64_t half_ns = runner->slice_ns * (backward ? BACKWARD_SLICES : 1) / 2;

	compute(runner, stages, half_ns);
	send_wave(runner, ROLE_CONTEXT, stages, workload->context_bytes, 0);
	send_wave(runner, ROLE_EXPERT, stages, workload->expert_bytes, 0);
	compute(runner, stages, half_ns);
	send_wave(runner, backward ? ROLE_BACKWARD : ROLE_FORWARD, stages, workload->pipeline_bytes,
	          0);
	if (++runner->tick >= ticks_in_pass(runner) + workload->micro_batches)
		reduce_gradients(runner, stages.end - 1, half_ns);
	if (runner->tick < 2 * ticks_in_pass(runner))
		return;
	meet(runner, 0);
	send_wave(runner, ROLE_EMBEDDING, (struct stages){0, runner->cast.n_stages},
	          workload->pipeline_bytes, 0);
}

/* The whole job waits for a held message. */
static void run_held(struct runner *runner)
{
	for (size_t i = 0; i < runner->cast.n_flows; i++)
		if (runner->attempts[i].left_ns > 0 &&
		    runner->attempts[i].next_ns <= runner->next_ns)
			follow_held(runner, &runner->cast.flows[i], &runner->attempts[i]);
	if (!runner->n_held)
		meet(runner, runner->released_ns);
}

void runner_advance(struct runner *runner)
{
	if (runner->n_held)
		run_held(runner);
	else
		run_tick(runner);
	if (runner->tick == 2 * ticks_in_pass(runner) && !runner->n_held && !runner->aborted)
		end_step(runner);
	schedule(runner);
}

int runner_init(struct runner *runner, struct theatre *theatre, const struct job *job,
                uint32_t index, const struct workload *workload)
{
	*runner =
		(struct runner){.theatre = theatre,
	                        .workload = *workload,
	                        .step = {.job = index, .number = 1, .start_ns = workload->start_ns},
	                        .next_ns = workload->start_ns};
	if (cast_init(&runner->cast, theatre->network.fabric->topology, job, index, workload,
	              &theatre->random))
		return -ENOMEM;
	runner->attempts = calloc(runner->cast.n_flows + 1, sizeof(*runner->attempts));
	meet(runner, workload->start_ns);
	return runner->attempts ? 0 : -ENOMEM;
}

void runner_fini(struct runner *runner)
{
	cast_fini(&runner->cast);
	free(runner->attempts);
}
