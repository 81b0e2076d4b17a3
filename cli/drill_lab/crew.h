/* The programs that a drill runs: commands on its lab, and the services inside it. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "common/base/error.h"

#define CREW_WORDS_MAX 24

enum crew_member {
	CREW_LOCALIZER,
	CREW_COLLECTOR,
	CREW_PROBER,
	CREW_APPLIER,
	CREW_MEMBERS,
};

/* Its functions return 0, or -errno with a message. No program outlives the calling thread. */
struct crew {
	const char *folder;       /* the lab's, which also takes each program's output */
	const char *server;       /* the host on which the services run; the caller sets it */
	char self[PATH_MAX];      /* the `faultline` command */
	pid_t pids[CREW_MEMBERS]; /* 0 while not running */
};

int crew_init(struct crew *crew, const char *folder, struct error *error);
/* Kills the members that are running. Accepts a zeroed crew. */
void crew_fini(struct crew *crew);

/* Runs `faultline lab VERB` to its end, with NULL-ended arguments. */
int crew_lab(const struct crew *crew, const char *verb, const char *const *arguments,
             struct error *error);

int crew_start(struct crew *crew, enum crew_member member, struct error *error);
void crew_signal(const struct crew *crew, enum crew_member member, int number);
void crew_kill(struct crew *crew, enum crew_member member);
/* Fails with the last words of a member that has ended by itself. */
int crew_check(struct crew *crew, struct error *error);
