/*
 * Gives a lab's links a speed and a tail-drop queue. Probes, their replies and mirror copies pass
 * both by, as if in a class of their own. The probe servers' cables carry nothing else, and are
 * left alone.
 */
#pragma once

#include "lab/netns/fabric.h"

#define SHAPING_MBPS_MAX 10000
/* A congested link keeps one part in this many of its speed. */
#define SHAPING_CONGESTED_PARTS 4

/* Whether the link has a speed. */
bool shaping_limits(const struct fabric *fabric, uint32_t link);
/* How long a full queue takes to drain at the links' speed; 0 if they have none. */
uint64_t shaping_queue_ns(const struct fabric *fabric);

/* These return 0 or -EIO, and may leave this process in one of the namespaces. */

/* Does nothing unless the fabric has link_mbps. */
int shaping_install(const struct fabric *fabric, struct error *error);
/* Slows a link that has a speed, or restores it. */
int shaping_congest(const struct fabric *fabric, uint32_t link, bool congested,
                    struct error *error);
