/* Moves an open store to another topology. What waits for a failing disk goes on waiting. */
#include <errno.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "localizer/store/store_parts.h"

void store_suspend(struct store *store)
{
	store_begin_change(store);
	job_table_save(&store->jobs);
	tracked_free(store);
	store->assessor.witness = (struct job_witness){0};
	job_offers_fini(&store->offers);
	job_offers_init(&store->offers);
	store_end_change(store);
}

static void reread(struct store *store, const struct topology *topology)
{
	struct error error;

	job_set_free(store->view.jobs);
	store->view.jobs = NULL;
	job_table_fini(&store->jobs);
	memset(&store->jobs, 0, sizeof(store->jobs));
	silences_fini(&store->silences);
	if (job_table_init(&store->jobs, topology, &store->database, &error))
		log_warning("some jobs could not be read again: %s", error.text);
	if (silences_init(&store->silences, &store->database, topology,
	                  clock_to_unix_ns(clock_now_ns()), &error))
		log_warning("some silences could not be read again: %s", error.text);
}

int store_resume(struct store *store, const struct translation *translation)
{
	const struct topology *topology = translation->to;
	struct routes *routes = routes_new(topology);
	uint16_t *accused = calloc(topology->n_links + 1, sizeof(*accused));

	if (!routes || !accused || link_log_translate(&store->links, translation)) {
		routes_free(routes);
		free(accused);
		return -ENOMEM;
	}
	store_begin_change(store);
	routes_free(store->assessor.routes);
	free(store->accused);
	store->assessor.routes = routes;
	store->accused = accused;
	store->assessor.topology = store->log.topology = topology;
	store->log.lost_in_crash = 0;
	reread(store, topology);
	tracked_inherit(store);
	store_end_change(store);
	return 0;
}
