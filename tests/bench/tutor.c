#include "tests/bench/tutor.h"

#include <stdlib.h>

#include "common/base/pages.h"
#include "common/base/random.h"
#include "tests/bench/measure.h"

/* Each pod has so many leaves and spines, and each spine's rank so many cores. */
#define RADIX 64
#define PODS 32
#define FIRST_SPINE (PODS * RADIX)
#define FIRST_CORE (2 * PODS * RADIX)
#define SWITCHES (FIRST_CORE + RADIX * RADIX)

struct tutor {
	const struct topology *topology;
	const struct plane *plane;
	uint32_t up[SWITCHES][RADIX], down[SWITCHES][RADIX]; /* links */
	bool *crossed;                                       /* by link */
	struct batch paths;
};

static uint32_t above(uint32_t node, uint32_t way)
{
	if (node < FIRST_SPINE)
		return FIRST_SPINE + node / RADIX * RADIX + way;
	return FIRST_CORE + node % RADIX * RADIX + way;
}

static uint32_t below(uint32_t node, uint32_t way)
{
	if (node < FIRST_CORE)
		return (node - FIRST_SPINE) / RADIX * RADIX + way;
	return FIRST_SPINE + way * RADIX + (node - FIRST_CORE) / RADIX;
}

static uint32_t link_between(const struct topology *topology, uint32_t from, uint32_t to)
{
	uint32_t link = topology_segment_between(topology, from, to);

	measure_require(link < topology->n_links, "the fabric has the shape that the tutor knows");
	return link;
}

struct tutor *tutor_new(const struct topology *topology, const struct plane *plane)
{
	struct tutor *tutor = pages_new(1, sizeof(*tutor));

	measure_require(tutor && (tutor->crossed = calloc(topology->n_links, sizeof(bool))),
	                "the tutor fits in memory");
	tutor->topology = topology;
	tutor->plane = plane;
	for (uint32_t node = 0; node < SWITCHES; node++) {
		for (uint32_t way = 0; way < RADIX; way++) {
			if (node < FIRST_CORE)
				tutor->up[node][way] =
					link_between(topology, node, above(node, way));
			if (node >= FIRST_SPINE && (node < FIRST_CORE || way < PODS))
				tutor->down[node][way] =
					link_between(topology, node, below(node, way));
		}
	}
	return tutor;
}

void tutor_free(struct tutor *tutor)
{
	free(tutor->crossed);
	pages_free(tutor);
}

/* One step on a shortest path between two switches, with `any` choosing among equal ones. */
static struct hop step(const struct tutor *tutor, uint32_t from, uint32_t to, uint32_t any)
{
	uint32_t pod = to < FIRST_CORE ? to / RADIX % PODS : NONE;
	uint32_t rank = to < FIRST_CORE ? to % RADIX : (to - FIRST_CORE) / RADIX;
	bool to_leaf = to < FIRST_SPINE, upward = true;
	uint32_t way = any % RADIX;

	if (from < FIRST_SPINE) {
		way = to_leaf ? way : rank;
	} else if (from >= FIRST_CORE) {
		upward = false;
		way = pod == NONE ? any % PODS : pod;
	} else if (pod == NONE) {
		upward = rank == from % RADIX;
		way = upward ? to % RADIX : way;
	} else if (pod == from / RADIX % PODS) {
		upward = false;
		way = to_leaf ? rank : way;
	}
	return upward ? (struct hop){tutor->up[from][way], above(from, way)}
	              : (struct hop){tutor->down[from][way], below(from, way)};
}

static void add_link(const struct tutor *tutor, struct path *path, uint32_t link)
{
	path->hops[path->n_hops++] = (struct hop){link, tutor->topology->links[link].to};
}

static void go_to_switch(const struct tutor *tutor, struct path *path, uint32_t to,
                         struct random *hash)
{
	for (uint32_t at; (at = path->hops[path->n_hops - 1].to) != to;)
		path->hops[path->n_hops++] = step(tutor, at, to, random_next(hash));
}

static void go_to_nic(const struct tutor *tutor, struct path *path, uint32_t nic,
                      struct random *hash)
{
	go_to_switch(tutor, path, topology_nic_switch(tutor->topology, nic), hash);
	add_link(tutor, path, topology_nic_downlink(tutor->topology, nic));
}

static void find_path(const struct tutor *tutor, const struct flow_key *key, struct path *path)
{
	const struct nic *nics = tutor->topology->nics;
	struct random hash = {
		random_mix((uint64_t)key->nic << 32 | (uint32_t)key->via[0] << 16 | key->port)};
	unsigned n_tunnels = flow_key_tunnels(key);

	*path = (struct path){0};
	add_link(tutor, path, nics[tutor->plane->prober_nic].uplink);
	for (unsigned i = 0; i < n_tunnels; i++) {
		go_to_switch(tutor, path, key->via[i], &hash);
		path->leg_starts[LEG_BARE - n_tunnels + i + 1] = path->n_hops;
	}
	go_to_nic(tutor, path, key->nic == NONE ? tutor->plane->prober_nic : key->nic, &hash);
	path->leg_starts[LEG_REPLY] = path->n_hops;
	if (key->nic != NONE) {
		add_link(tutor, path, nics[key->nic].uplink);
		go_to_nic(tutor, path, tutor->plane->prober_nic, &hash);
	}
}

void tutor_answer(struct tutor *tutor, const struct batch *outcomes, struct prober *prober,
                  uint64_t now_ns)
{
	const struct outcome *probes = (const void *)outcomes->records;
	struct path_record *records = (void *)tutor->paths.records;
	struct batch_header *header = &tutor->paths.header;

	header->type = RECORD_PATH;
	for (uint32_t i = 0; i < outcomes->header.count; i++) {
		if (probes[i].marks & MARK_WANTS_PATH) {
			records[header->count].probe = probes[i];
			find_path(tutor, &probes[i].key, &records[header->count++].path);
		}
		if (header->count == sizeof(tutor->paths.records) / (sizeof(*records)) ||
		    i + 1 == outcomes->header.count) {
			prober_handle(prober, &tutor->paths, now_ns);
			header->count = 0;
		}
	}
}

void tutor_cover(struct tutor *tutor, const struct flow_key *key)
{
	struct path path;

	find_path(tutor, key, &path);
	for (unsigned i = 0; i < path.n_hops; i++)
		tutor->crossed[path.hops[i].segment] = true;
}

uint32_t tutor_take_uncovered(struct tutor *tutor)
{
	const struct topology *topology = tutor->topology;
	uint32_t uncovered = 0;

	for (uint32_t link = 0; link < topology->n_links; link++) {
		uncovered += !tutor->crossed[link] &&
		             topology->links[link].nic != tutor->plane->collector_nic;
		tutor->crossed[link] = false;
	}
	return uncovered;
}
