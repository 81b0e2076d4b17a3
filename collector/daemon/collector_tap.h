/* Shows `faultline record` the frames and the outcomes that the collector is given. */
#pragma once

#include "collector/daemon/watcher.h"
#include "common/service/config.h"

struct collector_tap;

/* NULL with a message in *error. */
struct collector_tap *collector_tap_open(const struct config *config, struct error *error);
/* Accepts NULL. No watcher may be in use. */
void collector_tap_close(struct collector_tap *tap);

/* For one receive queue of a plane, and that plane's judge. Without a tap they watch nothing. */
struct watchers collector_tap_watchers(struct collector_tap *tap, unsigned plane, unsigned queue);
