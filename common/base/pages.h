/* Memory for the big tables of the packet paths, where a miss in the TLB costs as much as the work.
 */
#pragma once

#include <stddef.h>

/*
 * Like calloc(), but aligned to a cache line and, if it is large, on transparent hugepages where
 * the kernel has them. A page comes from the NUMA node of the thread that first writes to it.
 */
void *pages_new(size_t count, size_t size);
/* Accepts NULL. */
void pages_free(void *table);

/* Returns the heap's free pages to the kernel. */
void pages_give_back(void);
