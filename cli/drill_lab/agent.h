/*
 * The switches' gNMI agent: twice a second, a thread tells what each port's queue has sent, in
 * gnmic's event format. Probes and copies bypass the queues, and so are not counted.
 */
#pragma once

#include "lab/netns/fabric.h"

struct agent;

/* The fabric must outlive it. Readings are dropped while nobody reads the pipe. NULL on failure. */
struct agent *agent_start(const struct fabric *fabric, const char *pipe, struct error *error);
/* Accepts NULL. */
void agent_stop(struct agent *agent);
