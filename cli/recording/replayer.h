/* Plays a recording through a collector for each plane and a locator. It needs no port or clock. */
#pragma once

#include "common/base/error.h"
#include "localizer/report/reporter.h"

/*
 * Takes the descriptor. Returns {"recording", "faults", "live", "agrees"}, as docs/recording.md
 * describes, or NULL with a message in *error.
 */
json_t *replay_recording(int descriptor, struct error *error);
