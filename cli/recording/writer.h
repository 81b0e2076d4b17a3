/* Writes a recording, block by block, so that a crash loses only the last moment. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/model/tape.h"

struct recording_writer {
	FILE *file;
	uint8_t *block;
	size_t used;
	uint64_t bytes, bytes_max; /* in the file, with what waits */
	uint64_t first_ns;         /* of the block */
	uint32_t number;
};

/* Each returns 0, -EFBIG at the bound, or -errno. Call recording_writer_end() in any case. */
int recording_writer_begin(struct recording_writer *writer, FILE *file, const json_t *preface,
                           uint64_t bytes_max);
int recording_writer_add(struct recording_writer *writer, struct tape_entry entry,
                         const void *payload);
/* There is always room for the ending. The file stays open. */
int recording_writer_end(struct recording_writer *writer, enum tape_ending ending, uint64_t now_ns);
