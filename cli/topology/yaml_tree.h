/* YAML as JSON values, in which every scalar is a string. */
#pragma once

#include "cli/topology/census.h"

/* The values that aliases may stand for in all, were they written out. */
#define YAML_ALIASED_MAX 10000000

/* Takes each element of one long list, which is then left out of the tree. */
struct yaml_stream {
	const char *key;
	unsigned depth; /* of the list; the root's is 0 */
	void (*take)(struct census *census, json_t *element);
};

/* The first document, which the caller owns, or NULL after a failure of the census. */
json_t *yaml_tree(struct census *census, const char *text, const struct yaml_stream *stream);
