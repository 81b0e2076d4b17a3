/*
 * Shows `faultline record` what the locator knew at the start, what it is given apart from the
 * collector's records, and its verdicts. It shares the locator's lock.
 */
#pragma once

#include "common/bus/tap.h"
#include "localizer/locate/locator.h"

struct detector_tap {
	struct tap *tap; /* may be NULL */
	bool watched;    /* as of the latest turn */
	struct fault open[OPEN_FAULTS_MAX];
};

/* Before each run of batches. */
void detector_tap_turn(struct detector_tap *tap, const struct locator *locator, uint64_t now_ns);
void detector_tap_batch(struct detector_tap *tap, const struct batch *batch);
void detector_tap_verdict(struct detector_tap *tap, const struct fault *fault);
/* After the list of containers has changed. */
void detector_tap_containers(struct detector_tap *tap, const struct locator *locator);
