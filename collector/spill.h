/* Where the gate leaves the frames that are no probe's copy: mirrored traffic and telemetry. */
#pragma once

#include "common/wire/cursor.h"

/* take() is optional. It runs on the gate's thread, must not wait, and keeps no frame. */
struct spill {
	void (*take)(void *context, const struct cursor frames[], unsigned count);
	void *context;
};
