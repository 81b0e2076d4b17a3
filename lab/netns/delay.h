/*
 * Sends on the frames that a fault has delayed, when they are due. It stands in for netem, which
 * not every kernel has.
 */
#pragma once

#include "lab/netns/fabric.h"

/* Beyond this it drops frames, like a full queue. */
#define DELAY_LINE_BYTES (64u << 20)

struct delay_line;

/* Reads from the BPF ring `held`, which the caller polls. Returns NULL on failure. */
struct delay_line *delay_line_new(const struct fabric *fabric, int held);
/* Accepts NULL. */
void delay_line_free(struct delay_line *line);
/* Takes in new frames and sends those that are due. Returns the time to the next, or UINT64_MAX. */
uint64_t delay_line_run(struct delay_line *line);
