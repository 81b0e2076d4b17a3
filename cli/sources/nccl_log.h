/* What the lines of NCCL_DEBUG=INFO logs said, kept in JSON objects that serve as hash tables. */
#pragma once

#include "cli/sources/formats.h"

#define NCCL_KEY_SIZE 512

struct nccl_log {
	json_t *hosts; /* every one that logged */
	/*
	 * By "host pid device", each GPU that joined a communicator: {key, process, host, bus, gpu,
	 * seats}. Its seats are {communicator, rank, size}, in the order of joining.
	 */
	json_t *gpus;
	json_t *seated;  /* by "communicator rank": an object of the GPUs that claim that seat */
	json_t *devices; /* by "host pid": the names of that process's NICs, by NCCL's numbers */
	/* By "GPU's key|channel": {gpu, channel, from, to, nic, via}. Ranks are a communicator's.
	 */
	json_t *sends, *receives;
	int dscp; /* or -1 */
};
