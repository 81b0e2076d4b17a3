/* Reads a recording, gzipped or not, and gives whatever is whole in a damaged one. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/base/error.h"
#include "common/model/tape.h"

struct recording_reader;

struct recording_damage {
	uint64_t stretches;  /* of blocks that are missing or wrong, each skipped */
	uint64_t first_byte; /* where the first begins */
};

/* Takes the descriptor. The preface is the caller's. NULL with a message in *error. */
struct recording_reader *recording_reader_open(int descriptor, json_t **preface,
                                               struct error *error);
/* Accepts NULL. */
void recording_reader_close(struct recording_reader *reader);

/* Valid until the next call, or NULL at the end. Only its length has been checked. */
const struct tape_entry *recording_reader_next(struct recording_reader *reader);
struct recording_damage recording_reader_damage(const struct recording_reader *reader);
