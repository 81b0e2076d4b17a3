/* `faultline lab train`: a job's traffic between the lab's hosts. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/job_file.h"
#include "cli/lab.h"
#include "lab/netns/lab.h"
#include "lab/netns/trainer.h"

#define PAIR_TEXT_SIZE (2 * PORT_TEXT_SIZE)

struct rehearsal {
	struct trainer_pair pairs[TRAINER_PAIRS_MAX];
	struct trainer_plan plan;
	struct trainer *trainer;
};

static const char *pair_name(const struct topology *topology, uint32_t from, uint32_t to,
                             char text[PAIR_TEXT_SIZE])
{
	char ends[2][PORT_TEXT_SIZE];

	snprintf(text, PAIR_TEXT_SIZE, "%s,%s", topology_nic_name(topology, from, ends[0]),
	         topology_nic_name(topology, to, ends[1]));
	return text;
}

static enum trainer_role role_of(const struct job_flow *flow)
{
	if (flow->axis == JOB_PP)
		return flow->from < flow->to ? TRAINER_FORWARD : TRAINER_BACKWARD;
	return flow->axis == JOB_TP || flow->axis == JOB_CP || flow->axis == JOB_EP
	               ? TRAINER_EXCHANGE
	               : TRAINER_GRADIENT;
}

static int list_pairs(struct rehearsal *rehearsal, const struct job *job,
                      const struct topology *topology, const char *silence, struct error *error)
{
	char name[PAIR_TEXT_SIZE];
	bool silenced = false;

	if (!job->n_flows || job->n_flows > TRAINER_PAIRS_MAX)
		return error_set(error, EINVAL,
		                 "%s lists %zu flows between hosts, and the lab plays 1 to %u; set "
		                 "\"parallel\" accordingly",
		                 job->name, job->n_flows, TRAINER_PAIRS_MAX);
	for (const struct job_flow *flow = job->flows; flow < job->flows + job->n_flows; flow++) {
		if (silence &&
		    strcmp(silence, pair_name(topology, flow->from_nic, flow->to_nic, name)) == 0)
			silenced = true;
		else
			rehearsal->pairs[rehearsal->plan.n_pairs++] =
				(struct trainer_pair){flow->from_nic, flow->to_nic, role_of(flow)};
	}
	if (silence && !silenced)
		return error_set(
			error, EINVAL, "--silence takes a pair of the job, such as %s",
			pair_name(topology, job->flows->from_nic, job->flows->to_nic, name));
	return 0;
}

static int prepare(struct rehearsal *rehearsal, const struct invocation *invocation,
                   const struct fabric *fabric, struct error *error)
{
	uint32_t seconds = 30, step_ms = 500;

	if (command_uint(invocation, "seconds", 1, TRAINER_SECONDS_MAX, &seconds, error) ||
	    command_uint(invocation, "step", 50, 60000, &step_ms, error))
		return -EINVAL;
	rehearsal->plan = (struct trainer_plan){.pairs = rehearsal->pairs,
	                                        .step_ns = step_ms * NS_PER_MS,
	                                        .duration_ns = seconds * NS_PER_S};

	struct job *job = job_file_load(invocation->operands[0], fabric->topology, error);
	int status = job ? list_pairs(rehearsal, job, fabric->topology,
	                              command_value(invocation, "silence"), error)
	                 : -EINVAL;

	job_free(job);
	if (status)
		return status;
	rehearsal->trainer = trainer_new(fabric, &rehearsal->plan, error);
	return rehearsal->trainer ? 0 : -EIO;
}

static int play(struct rehearsal *rehearsal, const struct topology *topology, struct error *error)
{
	struct trainer_result result = trainer_run(rehearsal->trainer);
	char name[PAIR_TEXT_SIZE];

	printf("%" PRIu64 " steps, %" PRIu64 " packets, %" PRIu64 " messages timed out\n",
	       result.steps, result.packets, result.retries);
	if (result.stuck == NONE)
		return 0;
	return error_set(error, EIO, "the job ended stalled, waiting for %s",
	                 pair_name(topology, rehearsal->pairs[result.stuck].from,
	                           rehearsal->pairs[result.stuck].to, name));
}

static enum exit_status run_train(const struct invocation *invocation)
{
	static struct rehearsal rehearsal;
	struct error error;
	struct lab lab;
	int status = lab_open(&lab, lab_dir(invocation), &error);

	if (status == 0)
		status = prepare(&rehearsal, invocation, lab.fabric, &error);

	/* Closing the lab lets others break its links meanwhile. */
	struct fabric *fabric = lab.fabric;

	lab.fabric = NULL;
	lab_close(&lab);
	if (status == 0)
		status = play(&rehearsal, fabric->topology, &error);
	trainer_free(rehearsal.trainer);
	netns_fabric_free(fabric);
	return lab_finish(status, &error);
}

static const struct command_option options[] = {
	LAB_DIR_OPTION,
	{"seconds", 0, "N", "Play for this long (default 30, at most 3600)"},
	{"step", 0, "MS", "The computing time of one step (default 500, at least 50)"},
	{"silence", 0, "FROM,TO", "Leave out this pair, such as gpu01:eth0,gpu02:eth0"},
	{0},
};

const struct command lab_train_command = {
	.name = "lab train",
	.operands = "JOB",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Play a job's steps between the lab's hosts, as RoCEv2",
	.details = "JOB is a job file with \"parallel\". The switches mirror each message's first "
		   "and\n"
		   "last packet and its ACK. Exits with 1 if the job is stalled at the end.",
	.options = options,
	.run = run_train,
};
