/*
 * Turns a published fault back into one that a locator can take over. Places are kept by name, so
 * this works across a change of topology. JSON is a new reference, or NULL when out of memory.
 */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

/* What the locator needs of a fault beyond what is published. */
json_t *fault_sketch(const struct fault *fault);
/* The sketch may be NULL. Returns false if the topology has none of the fault's suspects. */
bool fault_revive(const struct reporter *reporter, const json_t *published, const json_t *sketch,
                  struct fault *fault);
/* Whether a recalled fault still says what it did, so that its published words stand. */
bool fault_stands(const struct fault *before, const struct fault *after);
/* Those words again, with the fault's present state and advice. */
json_t *report_recalled(const struct reporter *reporter, json_t *published,
                        const struct fault *fault, const uint16_t *accused);
