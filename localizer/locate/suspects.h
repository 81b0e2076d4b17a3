/* One component, or the few that the evidence cannot tell apart. */
#pragma once

#include "common/model/component.h"

#define SUSPECTS_MAX 32

struct suspects {
	struct component list[SUSPECTS_MAX]; /* the likeliest first */
	uint32_t count;
};

bool suspects_contain(const struct suspects *suspects, struct component component);
/* Does nothing if it is there already or the set is full. */
void suspects_add(struct suspects *suspects, struct component component);
/* Whether every one of `part` is in `whole`. */
bool suspects_within(const struct suspects *part, const struct suspects *whole);
bool suspects_equal(const struct suspects *a, const struct suspects *b);
bool suspects_have_link(const struct topology *topology, const struct suspects *suspects,
                        uint32_t link);
/* Whether the suspects hold every link of a component. */
bool suspects_cover(const struct topology *topology, const struct suspects *suspects,
                    struct component component);
bool suspects_share_link(const struct topology *topology, const struct suspects *a,
                         const struct suspects *b);

/* A host's link is named as its NIC. */
struct component suspect_of_link(const struct topology *topology, uint32_t link);

/* A place among the links of all suspects. It starts zeroed. */
struct suspect_walk {
	uint32_t suspect, next;
	uint32_t link;
};

/* Moves to the next link. Returns false past the last. */
bool suspects_next_link(const struct topology *topology, const struct suspects *suspects,
                        struct suspect_walk *walk);
