/* Recognizes a probe that went round a forwarding loop. */
#pragma once

#include "collector/sighting.h"

/*
 * If one switch saw the probe min_visits times on one leg, fills in the switches up to its second
 * visit as a path, and returns true. A switch that sent no copy is there only if a neighbour named
 * it.
 */
bool circle_find(const struct topology *topology, const struct sightings *sightings,
                 unsigned min_visits, struct path *path);
