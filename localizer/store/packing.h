/* Keeps a struct without its words of zeros, which are most of a flow's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PACKING_BYTES_MAX 4096

struct packed;

/*
 * Replaces what *packed holds, which may be NULL, with a multiple of four bytes. free() ends it.
 * Returns 0, or -ENOMEM and leaves it as it was.
 */
int packing_store(struct packed **packed, const void *plain, size_t bytes);
/* Writes as many bytes as were stored. */
void packing_load(const struct packed *packed, void *plain);
