/* The metrics that count open faults, and what they do to jobs. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void fault_metrics_write(FILE *out, const json_t *open_faults);
