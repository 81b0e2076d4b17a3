/* The jobs in the files that `job add` and `skeleton` are given. */
#pragma once

#include <jansson.h>

#include "cli/command.h"

#define JOB_INPUT_FILES_MAX 131072

/* clang-format off */
#define JOB_INPUT_OPTIONS                                                                  \
	{"job", 0, "ID", "Take only this job of a list, by its id or name"},               \
	{"name", 0, "NAME", "Call the job this"},                                          \
	{"parallel", 0, "SIZES", "Its layout, as in tp=8,pp=4"},                           \
	{"gpus-per-host", 0, "N", "Its ranks on each host"},                               \
	{"nics", 0, "NAMES", "The NIC of each GPU, as in eth0,eth1"},                      \
	{"devices", 0, "MAP", "The NIC of each device in a log, as in mlx5_0=eth0"},       \
	{"dscp", 0, "N", "The DSCP of its payload"},                                       \
	{"tenant", 0, "NAME", "Whose it is"}
/* clang-format on */

#define JOB_INPUT_HELP                                                                          \
	"FILE is a job file, the output of `scontrol show job -d`, Slurm's JSON, a hostfile,\n" \
	"the output of `kubectl get pods -o json`, or the NCCL_DEBUG=INFO logs of all hosts.\n" \
	"It may be - for standard input."

/* A new array of one or more job files, or NULL after a complaint. Notes go to standard error. */
json_t *job_input_read(const struct invocation *invocation);
