/* Finds the containers that have stopped answering while their host NICs answer. */
#pragma once

#include "common/model/focus.h"
#include "localizer/locate/docket.h"

/* Further silent containers wait for one of these faults to close. */
#define OVERLAY_FAULTS_MAX 256
#define OVERLAY_UNKNOWN_NAMED 8

enum container_state {
	CONTAINER_UNKNOWN, /* it has never answered, or has not answered lately and is not accused
	                    */
	CONTAINER_ANSWERING,
	CONTAINER_SILENT,
	CONTAINER_STATES,
};

struct overlay {
	struct docket *docket; /* for its sink, its ids and the fabric's faults */
	struct watched_container *containers, *spare;
	uint32_t count;
	struct fault faults[OVERLAY_FAULTS_MAX]; /* id 0 marks a free one */
};

/* It must be zeroed. Returns 0 or -ENOMEM; overlay_fini() is due either way. */
int overlay_init(struct overlay *overlay, struct docket *docket);
void overlay_fini(struct overlay *overlay);

/*
 * Replaces the list with at most CONTAINERS_MAX, in ascending order of their addresses. The faults
 * of those that are gone close.
 */
void overlay_declare(struct overlay *overlay, const struct container *containers, uint32_t count,
                     uint64_t now_ns);
/* Takes over an earlier run's fault, whose container counts as declared until the next list. */
void overlay_recall(struct overlay *overlay, const struct fault *fault, uint64_t now_ns);
void overlay_add_result(struct overlay *overlay, const struct container_result *result,
                        uint64_t now_ns);

/* One of the `count` containers. Returns whether it has ever answered. */
bool overlay_describe(const struct overlay *overlay, uint32_t at, struct container *container);
/* It is known to have answered at some time, so its silence will count. */
void overlay_note_answered(struct overlay *overlay, uint32_t address, uint32_t nic,
                           uint64_t now_ns);

/* Copies up to `room` open faults, and returns how many. */
size_t overlay_list_open(const struct overlay *overlay, struct fault *open, size_t room);

struct overlay_census {
	uint32_t counts[CONTAINER_STATES];
	struct container unknown[OVERLAY_UNKNOWN_NAMED]; /* the first of them */
};

void overlay_count(const struct overlay *overlay, struct overlay_census *census, uint64_t now_ns);
const char *container_state_name(enum container_state state);
