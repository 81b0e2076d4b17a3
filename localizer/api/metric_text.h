/* The Prometheus text format. */
#pragma once

#include <stdio.h>

#include "localizer/report/counters.h"

#define METRIC_NAME_SIZE 96

/* Begins the metric faultline_GROUP_THING, and gives its full name. The group may be empty. */
void metric_declare(FILE *out, char name[METRIC_NAME_SIZE], const char *group, const char *thing,
                    bool gauge, const char *help);
/* A whole metric with no labels. */
void metric_write(FILE *out, const char *group, const struct own_counter *counter);
