/* The configuration file with which Faultline watches a lab. */
#pragma once

#include "lab/netns/fabric.h"

struct lab_settings {
	uint32_t rate;
	uint32_t clear_after_s;
};

/* Returns a new reference, or NULL when out of memory. */
json_t *lab_config(const struct fabric *fabric, const struct lab_settings *settings);
