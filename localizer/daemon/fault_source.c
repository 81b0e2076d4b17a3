#include "localizer/daemon/fault_source.h"

static json_t *open_faults(void *store)
{
	return store_open_faults(store);
}

static uint64_t latest(void *store)
{
	return store_last_event(store);
}

static json_t *revisions(void *store, uint64_t after, size_t limit)
{
	struct error error;
	json_t *answer;

	return store_events_first(store, after, limit, &answer, &error) ? NULL : answer;
}

struct fault_source fault_source_of(struct store *store)
{
	return (struct fault_source){open_faults, latest, revisions, store};
}
