/* The "notifiers" array of the configuration. */
#pragma once

#include <limits.h>

#include "common/base/document.h"

#define CONFIG_NOTIFIERS_MAX 8

enum notifier_type {
	NOTIFIER_ALERTMANAGER,
	NOTIFIER_WEBHOOK,
};

/* It borrows from the document. A path that was not given is empty. */
struct notifier_config {
	enum notifier_type type;
	const char *name; /* harmless in a file name or a label */
	const char *url;  /* NULL if url_file holds it. It may be a secret */
	char url_file[PATH_MAX], token_file[PATH_MAX], ca_file[PATH_MAX];
	bool critical_only;
	json_t *labels; /* an object of strings, or NULL */
	uint64_t resend_ns;
};

struct notify_config {
	struct notifier_config notifiers[CONFIG_NOTIFIERS_MAX];
	unsigned n_notifiers;
};

void config_read_notify(const struct field *root, const char *file, struct notify_config *config);
