/*
 * The links on which one lost probe may have died. A link's weight is the chance that the probe
 * took it while every copy since its last sighting went missing.
 */
#pragma once

#include "common/model/routes.h"
#include "localizer/locate/health.h"

/* Beyond this many, the links farthest from the last sighting are left out. */
#define BLAMED_LINKS_MAX 192

struct blamed_link {
	uint32_t link;
	float weight;
	bool guessed; /* the probe's path here is not known; routing merely allows it */
};

struct blame {
	struct blamed_link links[BLAMED_LINKS_MAX];
	uint32_t count;
};

void blame_lost_probe(const struct health *health, struct routes *routes,
                      const struct path_record *record, struct blame *blame);
