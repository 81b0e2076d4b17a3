/* The detection thread: it receives batches, runs the locator and sends watches, and no more. */
#pragma once

#include "common/bus/bus.h"
#include "common/service/config.h"
#include "localizer/daemon/counter_keeper.h"
#include "localizer/daemon/handoff.h"
#include "localizer/daemon/tracer.h"
#include "localizer/report/snapshot.h"

struct detector;

/*
 * It inherits from a halted elder, if given. The other arguments must outlive it. NULL with a
 * message in *error.
 */
struct detector *detector_start(const struct config *config, struct bus_listener *listener,
                                struct handoff *handoff, struct tracer *tracer,
                                struct counter_keeper *counter_keeper, uint32_t first_fault_id,
                                const struct detector *elder, struct error *error);
/* Ends the thread. Accepts NULL. */
void detector_halt(struct detector *detector);
/* Ends the thread and frees it. Accepts NULL. */
void detector_stop(struct detector *detector);

/* From any other thread. Detection waits for one slice at most. */
void detector_snapshot(struct detector *detector, struct snapshot *snapshot);

/* As overlay_declare(), from any other thread. */
void detector_declare(struct detector *detector, const struct container *containers,
                      uint32_t count);

/* As recall_faults(), right after the start. */
void detector_recall(struct detector *detector, const struct fault *open, size_t count);

/* From any other thread: copies the open faults, and returns how many. */
size_t detector_list_open(struct detector *detector, struct fault open[OPEN_FAULTS_MAX]);

/* Copies the open faults and resumes the handoff from that moment. Returns how many. */
size_t detector_resume(struct detector *detector, struct fault open[OPEN_FAULTS_MAX]);
