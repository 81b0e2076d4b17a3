/*
 * Joins the copies of shadow probes into paths. They stay apart from all other evidence: they
 * raise no tally, and a missing one counts against nothing.
 */
#pragma once

#include "collector/copies.h"
#include "collector/join.h"
#include "collector/resolver.h"
#include "common/model/shadow.h"

struct shadow_copies {
	bool enabled;
	struct join join;
	struct resolver resolver;
};

/* Returns 0 or -ENOMEM; shadow_copies_fini() is due either way. */
int shadow_copies_init(struct shadow_copies *copies, const struct topology *topology,
                       const struct plane *plane, const struct streams *streams);
void shadow_copies_fini(struct shadow_copies *copies);

/* For a frame that is no ordinary probe's copy. Returns true if it is a shadow probe's. */
bool shadow_copies_receive(struct shadow_copies *copies, struct cursor frame);

/* Writes the result of each notice in the batch. */
void shadow_copies_report(struct shadow_copies *copies, const struct batch *notices, bool unstable,
                          struct batch_writer *to_localizer);
