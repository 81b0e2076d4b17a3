/* Checks of the probe server itself, which need no running service. */
#pragma once

#include "cli/doctor/checkup.h"
#include "common/service/config.h"

/* Services that are running hold their hugepages already. */
void machine_check(struct checkup *checkup, const struct config *config, bool running);
