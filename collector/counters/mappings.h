/* Finds what a gNMI path means, among an operator's mappings and then the ready ones. */
#pragma once

#include "collector/counters/path.h"
#include "common/model/counter_settings.h"

struct mappings;

struct match {
	const struct counter_mapping *mapping; /* NULL if there is none */
	uint32_t number;                       /* of the mapping */
	unsigned n_before;                     /* elements of the path before those that matched */
};

/* The settings must outlive it. NULL if there is no memory. */
struct mappings *mappings_new(const struct counter_settings *settings);
/* Accepts NULL. */
void mappings_free(struct mappings *mappings);

struct match mappings_match(const struct mappings *mappings, const struct gnmi_path *path);

bool mapping_has_port_in_path(const struct counter_mapping *mapping);
