/* The "telemetry" part of the configuration. Only config.c calls it. */
#pragma once

#include "common/service/config.h"

void config_read_telemetry(const struct field *root, struct telemetry_config *telemetry);
