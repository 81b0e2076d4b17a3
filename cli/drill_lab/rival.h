/*
 * Another tenant's traffic, which fills most of one link's queue and never backs off. No switch
 * mirrors it, so only the port's counters tell of it.
 */
#pragma once

#include "lab/netns/fabric.h"

#define RIVAL_SHARE 0.9 /* of the link's speed */

struct rival;

/* The fabric must outlive it. Returns NULL with a message. */
struct rival *rival_start(const struct fabric *fabric, uint32_t link, struct error *error);
/* Returns 0, or -EIO if it could not send. Accepts NULL. */
int rival_stop(struct rival *rival, struct error *error);
