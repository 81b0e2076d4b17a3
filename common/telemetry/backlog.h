/* Data sets that came before their template, oldest first. */
#pragma once

#include "common/telemetry/losses.h"
#include "common/telemetry/records.h"

struct data_set {
	struct telemetry_origin origin;
	uint32_t export_s; /* the message's Unix time */
	uint16_t id;
	bool cut; /* by the capture */
	struct cursor records;
};

struct backlog;

/* *losses must outlive it. Returns NULL if there is no memory. */
struct backlog *backlog_new(uint32_t max_sets, uint32_t max_bytes, uint64_t wait_ns,
                            struct telemetry_losses *losses);
/* Accepts NULL. */
void backlog_free(struct backlog *backlog);

/* Copies the set and its records. */
void backlog_add(struct backlog *backlog, const struct data_set *set);
/*
 * Removes and returns the next set with this id from this exporter and domain, or NULL.
 * *position starts at 0. The set is valid until the next is added.
 */
const struct data_set *backlog_take(struct backlog *backlog, const struct telemetry_origin *origin,
                                    uint16_t id, uint32_t *position);
void backlog_expire(struct backlog *backlog, uint64_t now_ns);
uint32_t backlog_waiting(const struct backlog *backlog);
