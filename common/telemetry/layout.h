/* A template, reduced to the steps that take from a data record the fields that we use. */
#pragma once

#include "common/telemetry/fields.h"
#include "common/telemetry/records.h"

/* A run of unused fixed-length fields is one step, so only variable ones can exhaust these. */
#define LAYOUT_STEPS_MAX 128

struct layout {
	bool options;
	uint8_t n_steps;
	uint16_t least_bytes; /* of a record; never 0 */
	struct step {
		uint16_t length;
		uint8_t field;
	} steps[LAYOUT_STEPS_MAX];
};

enum layout_result {
	LAYOUT_READ,
	LAYOUT_MALFORMED,
	LAYOUT_TOO_WIDE,
};

/* Reads the field specifiers of a template, of which the first n_scopes are scopes. */
enum layout_result layout_read(struct layout *layout, struct cursor *cursor,
                               enum telemetry_format format, unsigned n_fields, unsigned n_scopes);

/* Reads one data record. Returns false if it does not fit. */
bool layout_apply(const struct layout *layout, struct cursor *cursor, struct values *values);
