/* Judges each switch by a sample: its mirror, decapsulation, classes and clock. */
#pragma once

#include "cli/doctor/checkup.h"
#include "cli/doctor/sample.h"

/* Takes the joined samples of all planes, at least one. */
void switches_judge(struct checkup *checkup, const struct sample *samples, unsigned n_planes);
