/*
 * Copies of frames, from one thread that serves a receive queue to the ingest thread. The writer
 * never waits: a frame that finds no room is dropped and counted.
 */
#pragma once

#include "collector/spill.h"

/* A mirror copy is cut to its headers and takes one. Other frames are kept whole. */
#define SPILLWAY_SLOTS 16384
#define SPILLWAY_SLOT_FRAME_BYTES 496

struct spillway;

/* NULL when out of memory. */
struct spillway *spillway_new(void);
/* Accepts NULL. */
void spillway_free(struct spillway *spillway);

/* The writer's end. */
struct spill spillway_spill(struct spillway *spillway);

/* The next frame and when it came, valid until the next call. Returns false if there is none. */
bool spillway_take(struct spillway *spillway, struct cursor *frame, uint64_t *arrival_ns);
/* From any thread. */
uint64_t spillway_dropped(const struct spillway *spillway);
