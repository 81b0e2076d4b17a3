/* The JSON that opens a recording: the topology, the settings of probing, and the time. */
#pragma once

#include "common/service/config.h"

struct preface {
	uint64_t began_ns; /* on the monotonic clock */
	int64_t unix_offset_ns;
	bool with_localizer; /* its knowledge, its other inputs and its verdicts are on the tape */
};

/* Of the configuration it takes only what probing needs, and so no secret. Takes the topology. */
json_t *preface_write(const struct preface *preface, const struct config *config, json_t *topology);
/* A configuration with a topology, planes and clear_after_ns. NULL with a message in *error. */
struct config *preface_read(json_t *json, struct preface *preface, struct error *error);
