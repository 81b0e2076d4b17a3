/*
 * What a locator takes over from the one that it replaces, for the parts of the fabric that both
 * have: when probes last passed, the streams, the counters' signs, and the losses and outages that
 * were too few for a fault. Open faults come through recall.h.
 */
#pragma once

#include "common/model/translation.h"
#include "localizer/locate/locator.h"

/* Once, on a new locator, before recall_faults(). */
void locator_inherit(struct locator *locator, const struct locator *elder,
                     const struct translation *translation);
