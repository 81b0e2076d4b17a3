/* Network namespaces, each held by a descriptor: it ends with the last one, and has no name. */
#pragma once

#include <stdio.h>

#include "common/base/error.h"

/* Makes one and moves this process into it. Returns its descriptor, or -errno. */
int namespace_new(struct error *error);
int namespace_enter(int namespace, struct error *error);

/* The rest act on the namespace that this process is in. */

/* Writes a setting, named by its path below /proc/sys/net. */
int namespace_set(const char *setting, unsigned value, struct error *error);
/* Makes an interface fill in checksums, which a veth otherwise leaves undone. */
int namespace_finish_checksums(const char *interface, struct error *error);
/* Returns 1 if an interface has been set up, 0 if not, or -errno. */
int namespace_is_up(const char *interface, struct error *error);

/* A file for commands to `ip` or `tc`, one a line. NULL on failure. */
FILE *ip_batch_new(struct error *error);
/* Runs the commands and closes the file. */
/* Where a command leaves the IP version open, it is this one: 4 or 6. */
int ip_batch_run(FILE *batch, unsigned version, struct error *error);
/* Likewise, with `tc`. */
int tc_batch_run(FILE *batch, struct error *error);
