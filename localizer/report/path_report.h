/* One probe and its path, hop by hop. */
#pragma once

#include "common/model/records.h"
#include "localizer/locate/suspects.h"
#include "localizer/report/reporter.h"

/* By enum path_reason, and ended by NULL. */
extern const char *const path_reason_names[PATH_REASONS + 1];

/* Without suspects (NULL), what became of a lost probe after its last copy is "unknown". */
json_t *report_path(const struct reporter *reporter, const struct path_record *record,
                    const struct suspects *suspects);
