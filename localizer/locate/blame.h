/*
 * The links on which one lost probe may have died. A link's weight is the chance that the probe
 * took it while every copy since its last sighting went missing.
 */
#pragma once

#include "common/model/routes.h"
#include "localizer/locate/health.h"

/* Beyond this many, the links farthest from the last sighting are left out. */
#define BLAMED_LINKS_MAX 192

/* Less than this hardly implicates a link. */
#define BLAMED_WEIGHT_MIN 0.05F

struct blamed_link {
	uint32_t link;
	float weight;
	bool guessed;      /* the probe's path here is not known; routing merely allows it */
	bool in_bundle;    /* though it is known to have taken this link or a parallel one */
	bool with_payload; /* a reply has none */
};

struct blame {
	struct blamed_link links[BLAMED_LINKS_MAX];
	uint32_t count;
	bool cut_short; /* it may well have gone on, through a silent switch, to links left out */
	/* A switch that has no route to the probe's destination drops it, wherever that may be. */
	struct component destination;
	bool short_of_destination;
};

void blame_lost_probe(const struct health *health, struct routes *routes,
                      const struct path_record *record, struct blame *blame);

/* The switch at which one leg of a probe's journey ends. */
uint32_t blame_destination(const struct topology *topology, const struct path_record *record,
                           enum leg leg);
/* The size that a lost probe had, or would have had, at a component. */
uint32_t blame_bytes_at(const struct topology *topology, const struct path_record *record,
                        struct component component);
