/* Tells receivers of faults, each from a thread of its own. docs/alerting.md has the promises. */
#pragma once

#include "common/service/config.h"
#include "localizer/report/notifier_view.h"

/* Any thread may call these, and none waits. JSON is a new reference, or NULL on failure. */
struct fault_source {
	json_t *(*open_faults)(void *context);
	uint64_t (*latest)(void *context); /* the cursor of the present */
	/* {"events", "next", "missed"}: the revisions after a cursor. */
	json_t *(*revisions)(void *context, uint64_t after, size_t limit);
	void *context;
};

struct notifiers;

/* Tries the URLs and the files that they name, and calls nobody. Returns 0 or -errno. */
int notifiers_check(const struct config *config, struct error *error);

/* The configuration and the source must outlive them. NULL with a message in *error. */
struct notifiers *notifiers_start(const struct config *config, struct fault_source source,
                                  struct error *error);
/* What has not been delivered waits for the next start. Accepts NULL. */
void notifiers_stop(struct notifiers *notifiers);

/* Any thread. Returns how many there are. */
size_t notifiers_view(const struct notifiers *notifiers,
                      struct notifier_view views[CONFIG_NOTIFIERS_MAX]);
