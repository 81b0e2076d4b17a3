/* The part of the configuration that depends on the topology. Only config.c calls it. */
#pragma once

#include "common/service/config.h"

/* Reads "prober" and "collector". config->topology must be loaded. */
void config_read_planes(const struct field *root, struct config *config);
