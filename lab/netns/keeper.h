/*
 * The keeper is the process that holds a lab's namespaces. Nothing else does, so however it ends,
 * the kernel removes the lab.
 */
#pragma once

#include <sys/types.h>

#include "lab/netns/fabric.h"

struct keeper {
	const struct fabric *fabric;
	int folder;
	int owner; /* a pidfd, or -1 */
	int held;  /* the ring of delayed frames */
};

/*
 * Forks the keeper, which has the namespaces under the same descriptors as the caller. It stays
 * until it is stopped, its state file is removed, or its owner ends. Then it ends the
 * processes inside the lab and clears the folder.
 */
int keeper_start(const struct keeper *keeper, struct error *error);
/* Returns its pid, or 0 if the folder has no running lab. */
pid_t keeper_find(int folder);
/* Waits until it has gone. */
int keeper_stop(pid_t keeper, struct error *error);
