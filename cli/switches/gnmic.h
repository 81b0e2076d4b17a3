/* A configuration for gnmic that yields what the collector's ready mappings read. */
#pragma once

#include "cli/switches/platform.h"

extern const struct subscription openconfig_subscriptions[], sonic_subscriptions[];

/* `chosen` has an entry for each switch. */
void gnmic_print(const struct config *config, const struct platform *platform, const bool *chosen);
