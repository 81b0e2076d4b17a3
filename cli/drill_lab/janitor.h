/* A temporary folder for a lab, which a process of its own removes however ours ends. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "common/base/error.h"

/* It starts zeroed. */
struct janitor {
	char folder[PATH_MAX];
	pid_t pid;
	int leash; /* the janitor sets to work when this closes */
};

/* It forks, so no other thread may be running. Returns 0 or -EIO. */
int janitor_start(struct janitor *janitor, struct error *error);
/* Returns once the lab is down and the folder is gone. Accepts one that was not started. */
void janitor_finish(struct janitor *janitor);
