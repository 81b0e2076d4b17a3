/* The state of every NIC, by host and by rail. */
#pragma once

#include "localizer/jobs/job.h"
#include "localizer/map/tally.h"

#define RAILS_HOSTS_MAX 2048
/* All the hosts are also summed up in at most so many blocks. */
#define RAILS_BLOCKS_MAX 64

/*
 * Only the hosts of the job, unless it is NULL, and those cabled to the group, unless it is NONE.
 * The limit is at most RAILS_HOSTS_MAX. A new reference, or NULL when out of memory.
 */
json_t *map_rails(const struct map_source *source, const struct job *job, uint32_t group,
                  struct page page);
