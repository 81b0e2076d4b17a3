/* The latest probes worth a look. Any thread may use it. */
#pragma once

#include "common/model/translation.h"
#include "localizer/report/path_report.h"

/* Each reason has its own share, so that routine paths do not push out the lost ones. */
#define PATHS_PER_REASON 2048

struct path_log;

/* NULL when out of memory. */
struct path_log *path_log_new(void);
/* Accepts NULL. */
void path_log_free(struct path_log *log);

void path_log_add(struct path_log *log, const struct path_record *record);
/* Moves them to another topology, and drops those of which it lacks a part. */
void path_log_translate(struct path_log *log, const struct translation *translation);

/* A page of them as JSON, the latest first. A reason of PATH_REASONS means any. */
json_t *path_log_list(struct path_log *log, const struct reporter *reporter,
                      enum path_reason reason, size_t offset, size_t limit, size_t *total);
