#include "cli/switches/lags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/service/config_values.h"

static void read_switch(struct lags *lags, const struct field *entry,
                        const struct topology *topology)
{
	const char *name = field_get_string(entry, "name");
	struct field ports = field_member(entry, "ports");

	for (size_t i = 0; i < field_array(&ports, SIZE_MAX); i++) {
		struct field port = field_element(&ports, i);
		const char *lag = field_get_string(&port, "lag"),
			   *own = field_get_string(&port, "name");
		char text[PORT_TEXT_SIZE];

		if (!name || !lag || !own)
			continue;
		snprintf(text, sizeof(text), "%s:%s", name, own);

		uint32_t link = topology_find_port(topology, text);

		if (link != NONE)
			lags->by_link[link] = lag;
	}
}

int lags_load(struct lags *lags, const char *config_path, json_t *config,
              const struct topology *topology, struct error *error)
{
	struct field root = field_root(config, error);
	char path[PATH_MAX] = "";

	config_read_path(&root, "topology", config_path, path);
	lags->by_link = calloc(topology->n_links + 1, sizeof(*lags->by_link));
	if (!lags->by_link)
		return error_set(error, ENOMEM, "out of memory");
	lags->file = document_load(path, TOPOLOGY_FILE_MAX_BYTES, error);
	if (!lags->file)
		return -EINVAL;
	root = field_root(lags->file, error);

	struct field switches = field_member(&root, "switches");

	for (size_t i = 0; i < field_array(&switches, SIZE_MAX); i++) {
		struct field entry = field_element(&switches, i);

		read_switch(lags, &entry, topology);
	}
	return field_failed(&root) ? -EINVAL : 0;
}

void lags_fini(struct lags *lags)
{
	free(lags->by_link);
	json_decref(lags->file);
}
