/* The flows that have been heard of lately, each with its totals. Any thread may use it. */
#pragma once

#include "localizer/report/flow_report.h"
#include "localizer/report/ingest_report.h"

struct live_flows;

/*
 * Past max_flows the one that has been silent longest goes, and is counted. The topology must
 * outlive the table. NULL when out of memory.
 */
struct live_flows *live_flows_new(const struct topology *topology, uint32_t max_flows,
                                  uint64_t idle_ns);
/* Accepts NULL. */
void live_flows_free(struct live_flows *flows);
/* While no other thread uses it. Flows go by their addresses, so all of them stay. */
void live_flows_set_topology(struct live_flows *flows, const struct topology *topology);

void live_flows_add(struct live_flows *flows, const struct flow_record *record);
/* Counts a record that could not be read. */
void live_flows_note_refused(struct live_flows *flows);
void live_flows_note_report(struct live_flows *flows, const struct ingest_report *report,
                            uint64_t now_ns);
/* Forgets flows and exporters that have been silent for idle_ns, some thousands at a time. */
void live_flows_expire(struct live_flows *flows, uint64_t now_ns);

/* A page of them as JSON. It holds up live_flows_add() for a slice of the table at most. */
json_t *live_flows_list(struct live_flows *flows, const struct reporter *reporter,
                        const struct flow_query *query, uint64_t now_ns, size_t *total);
void live_flows_view(struct live_flows *flows, uint64_t now_ns, struct ingest_view *view);
