#include "collector/counters/mappings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collector/counters/models.h"
#include "collector/counters/names.h"

struct entry {
	const struct counter_mapping *mapping;
	uint32_t next; /* with the same leaf, or NONE */
};

struct mappings {
	struct intmap by_leaf;
	uint32_t count;
	struct entry entries[];
};

static uint64_t leaf_key(struct word leaf)
{
	leaf = word_bare(leaf);
	return names_hash(0, leaf.text, leaf.length);
}

/* What is added later is tried sooner. */
static void add(struct mappings *mappings, const struct counter_mapping *mapping)
{
	const char *slash = strrchr(mapping->path, '/');
	uint64_t key = leaf_key(word_of(slash ? slash + 1 : mapping->path));

	mappings->entries[mappings->count] =
		(struct entry){mapping, intmap_get(&mappings->by_leaf, key)};
	if (intmap_add(&mappings->by_leaf, key, mappings->count) == -EEXIST)
		intmap_entry(&mappings->by_leaf, key)->value = mappings->count;
	mappings->count++;
}

struct mappings *mappings_new(const struct counter_settings *settings)
{
	size_t count = n_model_mappings + settings->n_mappings;
	struct mappings *mappings = calloc(1, sizeof(*mappings) + count * sizeof(struct entry));

	if (!mappings || intmap_init(&mappings->by_leaf, count)) {
		mappings_free(mappings);
		return NULL;
	}
	for (size_t i = 0; i < n_model_mappings; i++)
		add(mappings, &model_mappings[i]);
	for (size_t i = settings->n_mappings; i--;)
		add(mappings, &settings->mappings[i]);
	return mappings;
}

void mappings_free(struct mappings *mappings)
{
	if (!mappings)
		return;
	intmap_fini(&mappings->by_leaf);
	free(mappings);
}

bool mapping_has_port_in_path(const struct counter_mapping *mapping)
{
	return strncmp(mapping->path, PORT_IN_PATH, strlen(PORT_IN_PATH)) == 0;
}

/* Compares from the leaf upwards. */
static bool matches(const struct counter_mapping *mapping, const struct gnmi_path *path,
                    unsigned *n_before)
{
	bool whole = mapping->path[0] == '/', port = mapping_has_port_in_path(mapping);
	const char *start = mapping->path + (port ? strlen(PORT_IN_PATH) : whole);
	unsigned left = path->n_elements;

	for (size_t length = strlen(start); length; left--) {
		const char *slash = memrchr(start, '/', length);
		const char *first = slash ? slash + 1 : start;
		struct word element = {first, start + length - first};

		if (!left || !word_equals(word_bare(element), word_bare(path->elements[left - 1])))
			return false;
		length = slash ? slash - start : 0;
	}
	*n_before = left;
	return port ? left > 0 : !whole || left == 0;
}

struct match mappings_match(const struct mappings *mappings, const struct gnmi_path *path)
{
	struct match match = {0};

	if (path->overlong || !path->n_elements)
		return match;
	for (uint32_t i =
	             intmap_get(&mappings->by_leaf, leaf_key(path->elements[path->n_elements - 1]));
	     i != NONE; i = mappings->entries[i].next)
		if (matches(mappings->entries[i].mapping, path, &match.n_before))
			return (struct match){mappings->entries[i].mapping, i, match.n_before};
	return match;
}
