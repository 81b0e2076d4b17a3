/* Files that the build puts into a program, with scripts/embed. */
#pragma once

#include <string.h>

/* A table of them ends with an entry without a path. */
struct embedded_file {
	const char *path;
	const unsigned char *bytes;
	size_t size;
};

/* NULL if the table lacks it. */
static inline const struct embedded_file *embedded_find(const struct embedded_file *table,
                                                        const char *path)
{
	while (table->path && strcmp(table->path, path) != 0)
		table++;
	return table->path ? table : NULL;
}
