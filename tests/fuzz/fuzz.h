/* What a fuzz target, NAME_fuzz.c, defines and may use. scripts/fuzz builds and runs them. */
#pragma once

#include <assert.h>

#include "common/wire/cursor.h"

/* The target's: takes one input, and asserts what must hold for any. */
void fuzz_one(const uint8_t *bytes, size_t length);
/* The target's: writes valid inputs to start from, with the functions below. */
void fuzz_write_seeds(void);

void fuzz_seed(const void *bytes, size_t length);

/*
 * For decoders with a memory, an input is a series of packets. Each has a byte of choices, which
 * the target may use as it likes, and also sets how much time has passed.
 */
struct fuzz_packet {
	struct cursor bytes; /* in a block of their own, so that a read past them is seen */
	uint8_t choices;
	uint64_t now_ns;
};

void fuzz_each_packet(const uint8_t *bytes, size_t length,
                      void (*take)(void *context, const struct fuzz_packet *packet), void *context);

/* Adds a packet to the seed that fuzz_seed_end() writes. */
void fuzz_seed_packet(const void *bytes, size_t length, uint8_t choices);
void fuzz_seed_end(void);

/* Reads every byte, so that the sanitizer checks a pointer that a decoder gave out. */
void fuzz_touch(const void *bytes, size_t length);
