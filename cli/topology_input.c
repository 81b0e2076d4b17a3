#include "cli/topology_input.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/topology/cabling.h"
#include "cli/topology/formats.h"
#include "cli/topology/rehearsal.h"
#include "common/base/encoding.h"

static void read_file(struct census *census, const char *path, const char *device)
{
	struct document raw;
	bool is_read = document_read(&raw, path, CENSUS_FILE_MAX_BYTES, &census->error);
	char *text = is_read ? encoding_decode(raw.text, raw.length, &census->error) : NULL;

	document_close(&raw);
	if (is_read && !text)
		error_prefix(&census->error, "%s", path);
	if (text)
		formats_read(census, path, device, text);
	else
		census->failed = true;
	free(text);
}

void topology_input_read(struct census *census, const char *const *operands, const char *device)
{
	for (; *operands && !census->failed; operands++) {
		const char *equals = strchr(*operands, '=');
		char name[2 * NAME_SIZE];

		if (!equals || access(*operands, F_OK) == 0) {
			read_file(census, *operands, device);
			continue;
		}
		snprintf(name, sizeof(name), "%.*s", (int)(equals - *operands), *operands);
		read_file(census, equals + 1, name);
	}
	formats_finish(census);
}

json_t *topology_input_for_lab(const char *path, struct error *error)
{
	struct census census = {.notes = stderr};
	struct cabling cabling = {.census = &census, .family = FAMILY_IPV4};

	topology_input_read(&census, (const char *[]){path, NULL}, NULL);
	cabling_build(&cabling);
	census_end_notes(&census);

	json_t *file = census.failed ? NULL : cabling_json(&cabling);

	if (!file)
		census_fail(&census, "out of memory");
	*error = census.error;

	json_t *staged = file ? rehearsal_topology(file, error) : NULL;

	if (file && !staged)
		error_prefix(error, "%s", path);
	json_decref(file);
	cabling_fini(&cabling);
	census_fini(&census);
	return staged;
}
