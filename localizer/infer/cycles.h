/* Training traffic comes back to where it began: round a ring, or along a pipeline and back. */
#pragma once

#include "localizer/infer/sieve.h"

/*
 * By NIC: a NIC that stands for all which reach each other by firm pairs, or NONE for a NIC on no
 * cycle. The caller frees the table. NULL when out of memory.
 */
uint32_t *cycles_find(const struct leads *leads, uint32_t n_nics);
