/* The store and the explaining core on a small fabric, with flows and steps that a test dictates.
 */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "localizer/explain/explain.h"
#include "localizer/store/store.h"
#include "tests/unit/fabric.h"
#include "tests/unit/state_folder.h"

static struct topology *topology;
static struct reporter reporter;
static struct store *store;
static char folder[32];

static struct witness_pair heard[8];
static size_t n_heard;
static struct witness_pace pace;

static void tell_pairs(void *context, const struct job *job, witness_visitor *visit, void *visitor)
{
	(void)context, (void)job;
	for (size_t i = 0; i < n_heard; i++)
		visit(&heard[i], visitor);
}

static void tell_pace(void *context, const struct job *job, struct witness_pace *told)
{
	(void)context, (void)job;
	*told = pace;
}

static const struct job_witness witness = {.pairs = tell_pairs, .pace = tell_pace};

static inline void open_store(void)
{
	struct error error;

	store_close(store);
	store = store_open(&reporter, folder, true, &error);
	ck_assert_msg(store, "%s", error.text);
	store_set_witness(store, witness);
}

static inline void rig_set_up(void)
{
	snprintf(folder, sizeof(folder), "/tmp/explain_test.XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(folder));
	ck_assert_int_eq(chdir(folder), 0);
	topology = fabric_new(CLOS_DEFAULT);
	ck_assert_int_eq(reporter_init(&reporter, topology, (int64_t)clock_to_unix_ns(0)), 0);
	n_heard = 0;
	pace = (struct witness_pace){0};
	store = NULL;
	open_store();
}

static inline void rig_tear_down(void)
{
	store_close(store);
	reporter_fini(&reporter);
	topology_free(topology);
	state_folder_remove(folder);
}

#define LLAMA "'name': 'llama', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2, 'parallel': {'tp': 2}"

static inline int declare(const char *text)
{
	json_t *job = json_from_text(text), *description = NULL;
	struct error error;
	int status = store_put_job(store, job, &description, &error);

	ck_assert_msg(status >= 0, "%s", error.text);
	json_decref(job);
	json_decref(description);
	return status;
}

static inline uint32_t link_at(const char *port)
{
	return topology_find_port(topology, port);
}

static inline uint32_t nic_at(const char *name)
{
	return topology->links[link_at(name)].nic;
}

static inline struct fault fault_now(uint32_t id, const char *port)
{
	struct fault fault = fabric_fault(topology, id, port);

	fault.suspects.list[0] = suspect_of_link(topology, link_at(port));
	fault.first_seen_ns = fault.located_ns = clock_now_ns();
	return fault;
}

/* A pair that was heard on one link, and whose whole path is known. */
static inline struct witness_pair *hear(const char *from, const char *to, const char *port)
{
	static uint32_t segments[ARRAY_SIZE(heard)];

	segments[n_heard] = port ? link_at(port) : NONE;
	heard[n_heard] = (struct witness_pair){.from = nic_at(from),
	                                       .to = nic_at(to),
	                                       .heard_ns = clock_now_ns(),
	                                       .segments = &segments[n_heard],
	                                       .n_segments = port != NULL,
	                                       .stops_at = NONE,
	                                       .complete = port != NULL};
	return &heard[n_heard++];
}
