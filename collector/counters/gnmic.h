/* Walks what gnmic writes, in its `json` and `event` formats, down to single values. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "collector/counters/path.h"
#include "common/base/error.h"

#define GNMIC_DEVICE_NAMES 4

struct gnmi_leaf {
	/* What the message calls its device, the likeliest first. There is at least one. */
	const char *devices[GNMIC_DEVICE_NAMES];
	unsigned n_devices;
	uint64_t time_ns; /* by the device's clock; 0 if it gave none */
	struct gnmi_path path;
	const json_t *tags;  /* of an event, or NULL */
	const json_t *value; /* a string, a number or a boolean */
};

struct gnmi_sink {
	void (*leaf)(void *context, const struct gnmi_leaf *leaf);
	void *context;
};

/*
 * Reads one message, or an array of them. Returns 0, or -EINVAL with the first cause in *error;
 * the good messages of an array have then been read.
 */
int gnmic_read(const char *text, size_t length, const struct gnmi_sink *sink, struct error *error);
