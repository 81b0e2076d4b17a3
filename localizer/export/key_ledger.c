#include "localizer/export/key_ledger.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

int key_ledger_read_gone(const char *path, const struct key_set *set, json_t *gone)
{
	FILE *file = fopen(path, "re");
	char key[PORT_TEXT_SIZE + 1];
	bool at_start = true;
	int status = 0;

	if (!file)
		return errno == ENOENT ? 0 : -errno;
	while (!status && fgets(key, sizeof(key), file)) {
		char *end = strchr(key, '\n');
		bool whole = at_start && end;

		at_start = end != NULL;
		if (!whole)
			continue;
		*end = '\0';
		if (key[0] && text_is_printable(key) && !set->has(set->context, key) &&
		    json_array_append_new(gone, json_string(key)))
			status = -ENOMEM;
	}
	if (ferror(file))
		status = -EIO;
	fclose(file);
	return status;
}

int key_ledger_write(const char *path, const struct key_set *set, const json_t *gone)
{
	char draft[PATH_MAX], text[PORT_TEXT_SIZE];

	if (snprintf(draft, sizeof(draft), "%s.new", path) >= (int)sizeof(draft))
		return -ENAMETOOLONG;

	FILE *file = fopen(draft, "we");

	if (!file)
		return -errno;
	for (uint32_t row = 0; row < set->count; row++)
		fprintf(file, "%s\n", set->key(set->context, row, text));
	for (size_t i = 0; i < json_array_size(gone); i++)
		fprintf(file, "%s\n", json_string_value(json_array_get(gone, i)));

	int status = fflush(file) || ferror(file) || fsync(fileno(file)) || rename(draft, path)
	                     ? -errno
	                     : 0;

	fclose(file);
	if (status)
		unlink(draft);
	return status;
}
