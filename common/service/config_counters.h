/* The configuration's "counters". docs/counters.md describes its keys. */
#pragma once

#include <limits.h>

#include "common/model/counter_settings.h"

#define CONFIG_GNMI_INPUTS_MAX 16

enum gnmi_input_kind {
	GNMI_FILE,
	GNMI_PIPE,
	GNMI_KAFKA,
};

struct gnmi_input {
	enum gnmi_input_kind kind;
	char name[PATH_MAX]; /* the path or the topic */
	json_t *properties;  /* Kafka's: an object of strings */
};

struct counters_config {
	struct counter_settings settings;
	struct gnmi_input inputs[CONFIG_GNMI_INPUTS_MAX];
	unsigned n_inputs;
};

struct config;

/* Needs the topology and Kafka's properties. Relative paths start at `file`. */
void config_read_counters(const struct field *root, const char *file, struct config *config);
/* Accepts zeros. */
void config_free_counters(struct counters_config *counters);
