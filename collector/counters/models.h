/* The ready mappings: OpenConfig, SONiC's databases and Nokia SR Linux. */
#pragma once

#include "common/model/counter_settings.h"

/* Their ranks start at 1, below an operator's. */
extern const struct counter_mapping model_mappings[];
extern const size_t n_model_mappings;
