/* Feeds systemd's watchdog for as long as every watched thread comes round its loop. */
#pragma once

#include "common/base/error.h"

/* Further threads go unwatched. */
#define WATCHDOG_THREADS_MAX 256

/* Does nothing unless the service manager asked for it. Returns 0, or -errno with a message. */
int watchdog_start(struct error *error);
void watchdog_stop(void);

/*
 * Call it in each turn of a loop, however the turn went. The thread is watched from its first call
 * until it ends. The name, a literal, is for the log.
 */
void watchdog_beat(const char *name);
