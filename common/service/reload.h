/*
 * Reloading. A thread of its own takes the signals, and reads and checks the files while the
 * service works on. Only a valid configuration reaches the service's main loop.
 */
#pragma once

#include <sys/types.h>

#include "common/service/config.h"

struct reload_source {
	/* Reads the files and checks them. NULL with a message in *error. */
	struct config *(*load)(const void *context, struct error *error);
	const void *context;
};

/* Call it before there is a second thread. A request then waits until the service is ready. */
void reload_block_signals(void);
/* Each reload frees *config and replaces it. Returns 0, or -errno with a message. */
int reload_start(struct reload_source source, struct config **config, struct error *error);
void reload_allow(void);
void reload_stop(void);

/*
 * Moves the service to a configuration. Until it returns, every earlier one that it was given is
 * still valid; after a success, only this one. Returns 0, or -errno with a message.
 */
typedef int reload_fn(void *context, const struct config *config, struct error *error);

/*
 * For each turn of the main loop: applies a configuration if one waits, and the old one again if
 * that fails. Returns 0, or -errno with a message if the service cannot go on.
 */
int reload_serve(reload_fn *apply, void *context, struct error *error);

struct reload_outcome {
	uint64_t applied, refused;
	uint64_t at_ns;       /* of the latest, in Unix time; 0 if there was none */
	struct error problem; /* of the latest; empty if it was applied */
};

/* From any thread. */
struct reload_outcome reload_outcome(void);

/* Has a running service reload, and waits. Returns 0, -EINVAL if it refused, or another -errno. */
int reload_request(pid_t pid, struct error *error);
