/* Prometheus text. Every label comes from a fixed list, so the series do not grow with the fabric.
 */
#pragma once

#include <stdio.h>

#include "localizer/api/backend.h"

void metrics_write(FILE *out, const struct topology *topology, const struct snapshot *snapshot,
                   const json_t *open_faults, const struct own_counter *counters,
                   size_t n_counters);
void metrics_write_ingest(FILE *out, const struct ingest_view *view);
void metrics_write_counts(FILE *out, const char *group, const struct own_counter *counters,
                          size_t n_counters);
