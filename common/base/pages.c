#include "common/base/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/base/units.h"

#define HUGEPAGE_BYTES ((size_t)2 << 20)

/* calloc() leaves large blocks untouched. The block's own address is kept before the table. */
void *pages_new(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		return NULL;

	size_t unit = bytes >= HUGEPAGE_BYTES / 2 ? HUGEPAGE_BYTES : CACHE_LINE_BYTES;

	bytes = (bytes + unit - 1) / unit * unit;

	char *block = calloc(1, bytes + unit);

	if (!block)
		return NULL;

	void **table = (void **)(block + unit - (uintptr_t)block % unit);

	table[-1] = block;
	if (unit == HUGEPAGE_BYTES)
		madvise((void *)table, bytes, MADV_HUGEPAGE);
	return (void *)table;
}

void pages_free(void *table)
{
	if (table)
		free(((void **)table)[-1]);
}

void pages_give_back(void)
{
	malloc_trim(0);
}
