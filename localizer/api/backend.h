/* What the API asks of the rest of the localizer. Several threads call it at once. */
#pragma once

#include "common/model/shadow.h"
#include "common/service/config_notify.h"
#include "localizer/api/history_backend.h"
#include "localizer/api/steering_backend.h"
#include "localizer/explain/explain.h"
#include "localizer/report/flow_report.h"
#include "localizer/report/ingest_report.h"
#include "localizer/report/notifier_view.h"
#include "localizer/report/port_table.h"
#include "localizer/report/snapshot.h"

/* JSON comes back as a new reference, or NULL when out of memory. */
struct api_backend {
	void *context;
	struct history_backend history;
	struct steering_backend steering;
	json_t *(*faults)(void *context); /* the open ones */
	json_t *(*jobs)(void *context);
	/* Returns 0 if added, 1 if replaced, -EINVAL, -E2BIG if there is no room, or -EIO. */
	int (*put_job)(void *context, json_t *document, json_t **description, struct error *error);
	/* Returns 0, -ENOENT or -EIO. */
	int (*remove_job)(void *context, const char *name, struct error *error);
	int (*end_job)(void *context, const char *job, json_t **description, struct error *error);
	/* Those valid at any time between two Unix times. The caller frees the set. */
	struct job_set *(*versions)(void *context, uint64_t from_ns, uint64_t until_ns);
	/* What flows show of a current job. Returns 0, -ENOENT or -ENOMEM. */
	int (*traffic)(void *context, const char *job, json_t **report);
	/* Returns as explain() does. */
	int (*explain)(void *context, const struct question *question, json_t **answer,
	               struct error *error);
	/* The latest `limit` steps of a running job. Returns 0, -ENOENT or -ENOMEM. */
	int (*iterations)(void *context, const char *job, size_t limit, json_t **report);
	/* A reason of PATH_REASONS means any. */
	json_t *(*paths)(void *context, enum path_reason reason, size_t offset, size_t limit,
	                 size_t *total);
	void (*snapshot)(void *context, struct snapshot *snapshot);
	size_t (*counters)(void *context, const struct snapshot *snapshot,
	                   struct own_counter counters[OWN_COUNTERS_MAX]);
	/* May take seconds, so call it with no lock held. */
	void (*shadow)(void *context, const struct shadow_flow *flow, struct shadow_result *result);
	json_t *(*flows)(void *context, const struct flow_query *query, size_t *total);
	void (*ingest)(void *context, struct ingest_view *view);
	json_t *(*ports)(void *context, const struct port_query *query, size_t *total);
	json_t *(*focus)(void *context, const struct snapshot *snapshot, uint32_t limit);
	void (*port_figures)(void *context, struct own_counter figures[COUNTER_FIGURES]);
	size_t (*notifiers)(void *context, struct notifier_view views[CONFIG_NOTIFIERS_MAX]);
};
