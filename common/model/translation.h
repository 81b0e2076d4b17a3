/*
 * What one topology's ids are in another. A device is the same if its name and its address are, a
 * link if both its ends are, and a NIC or a bundle if its links are too.
 */
#pragma once

#include "common/model/component.h"
#include "common/model/records.h"

/* Each table is indexed by an id of `from`, and holds the id in `to`, or NONE. */
struct translation {
	const struct topology *from, *to;
	uint32_t *nodes, *nics, *segments;
};

/* The topologies must outlive it. Returns 0 or -ENOMEM; translation_fini() is due either way. */
int translation_init(struct translation *translation, const struct topology *from,
                     const struct topology *to);
void translation_fini(struct translation *translation);

/* These rewrite in place. They return false, leaving garbage, if some part is gone. */
bool translate_component(const struct translation *translation, struct component *component);
bool translate_flow_key(const struct translation *translation, struct flow_key *key);
bool translate_path_record(const struct translation *translation, struct path_record *record);
