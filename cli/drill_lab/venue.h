/* What all trials of a drill on real packets share. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

/* The caller sets the first two. */
struct lab_venue {
	const char *topology; /* a file, or NULL for the drill's own fabric */
	bool steers;
	json_t *steering; /* for the lab's configuration */
};

/*
 * Takes the guards from a configuration whose "steering" is valid, or with NULL uses short times.
 * Returns 0, or -errno with a message.
 */
int lab_venue_init(struct lab_venue *venue, const char *config, struct error *error);
void lab_venue_fini(struct lab_venue *venue);
/* Long enough for a repair to be proved, and its drain undone. */
uint64_t lab_venue_recovery_ns(const struct lab_venue *venue);
