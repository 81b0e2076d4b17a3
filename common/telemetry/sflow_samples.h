/* The insides of sFlow's samples. A reader that runs out of bytes leaves its cursor overrun. */
#pragma once

#include "common/telemetry/losses.h"
#include "common/telemetry/records.h"

/* These read a sample up to its count of records. */
void sflow_read_flow_head(struct cursor *sample, bool expanded, struct telemetry_traffic *traffic);
void sflow_read_drop_head(struct cursor *sample, struct telemetry_traffic *traffic);
void sflow_read_counters_head(struct cursor *sample, bool expanded,
                              struct telemetry_counters *counters);

/* These ignore unknown types, and take nothing from a record that is too short. */
void sflow_read_flow_record(uint32_t type, struct cursor *record,
                            struct telemetry_traffic *traffic);
void sflow_read_counter_record(uint32_t type, struct cursor *record,
                               struct telemetry_counters *counters,
                               struct telemetry_losses *losses);
