/* Several probe servers on a simulated fabric, each on a clock of its own, and a broker that errs.
 */
#pragma once

#include "common/relay/hub.h"
#include "localizer/locate/coverage.h"
#include "tests/unit/rig.h"

#define FLEET_LETTERS_MAX 65536
#define FLEET_FAULTS_MAX 256
#define MS(n) ((uint64_t)(n)*NS_PER_MS)

struct letter {
	uint64_t due_ns;
	unsigned server;
	bool to_server;
	size_t bytes;
	void *parcel;
};

/* What the broker does to one server's parcels. Chances are for each parcel. */
struct weather {
	uint64_t delay_ns;
	double loss, repeat, straggle;
	bool cut;
};

struct fleet {
	struct scenario *scenario;
	struct world *world;
	struct hub *hub; /* NULL while the localizer is away */
	struct trunk trunks[SEATS_MAX];
	struct weather weather[SEATS_MAX];
	struct random random;
	struct letter letters[FLEET_LETTERS_MAX], kept[FLEET_LETTERS_MAX]; /* in flight, and past */
	unsigned n_letters, n_kept;
	struct fault faults[FLEET_FAULTS_MAX]; /* every revision */
	unsigned n_faults;
	struct parcel parcel;
};

static inline bool fleet_chance(struct fleet *fleet, double chance)
{
	return random_unit(&fleet->random) < chance;
}

static inline void fleet_queue(struct letter *letters, unsigned *count, struct letter letter)
{
	void *copy = malloc(letter.bytes);

	if (!copy || *count == FLEET_LETTERS_MAX)
		ck_abort_msg("no room for a letter");
	letter.parcel = memcpy(copy, letter.parcel, letter.bytes);
	letters[(*count)++] = letter;
}

static inline void fleet_post(struct fleet *fleet, unsigned server, bool to_server,
                              const struct parcel *parcel, size_t bytes)
{
	const struct weather *weather = &fleet->weather[server];
	struct letter letter = {fleet->world->now_ns + weather->delay_ns, server, to_server, bytes,
	                        (void *)parcel};

	if (weather->cut || fleet_chance(fleet, weather->loss))
		return;
	fleet_queue(fleet->kept, &fleet->n_kept, letter);
	if (fleet_chance(fleet, weather->straggle))
		letter.due_ns += MS(random_below(&fleet->random, 2000));
	fleet_queue(fleet->letters, &fleet->n_letters, letter);
	letter.due_ns += MS(random_below(&fleet->random, 1500));
	if (fleet_chance(fleet, weather->repeat))
		fleet_queue(fleet->letters, &fleet->n_letters, letter);
}

/* As if the readers began at the topics' starts. */
static inline void fleet_replay(struct fleet *fleet)
{
	for (unsigned i = 0; i < fleet->n_kept; i++)
		fleet_queue(fleet->letters, &fleet->n_letters, fleet->kept[i]);
}

static inline uint64_t fleet_clock(const struct fleet *fleet, unsigned server)
{
	return fleet->world->now_ns + fleet->world->planes[server].ahead_ns;
}

static inline void fleet_send_up(struct fleet *fleet, unsigned server, const struct batch *batch)
{
	size_t bytes = trunk_wrap(&fleet->trunks[server], CHANNEL_MAIN, batch, &fleet->parcel,
	                          fleet_clock(fleet, server));

	fleet->parcel.batch.header.plane = 0;
	fleet_post(fleet, server, false, &fleet->parcel, bytes);
}

static inline void fleet_send_down(void *fleet, unsigned server, const struct parcel *parcel,
                                   size_t bytes)
{
	fleet_post(fleet, server, true, parcel, bytes);
}

static inline void fleet_carry(void *context, const struct batch *batch, bool to_prober)
{
	struct fleet *fleet = context;

	if (!to_prober)
		fleet_send_up(fleet, batch->header.plane, batch);
	else if (fleet->hub)
		hub_order(fleet->hub, batch, fleet->world->now_ns);
}

static inline void fleet_note_fault(void *context, const struct fault *fault)
{
	struct fleet *fleet = context;

	ck_assert_uint_lt(fleet->n_faults, FLEET_FAULTS_MAX);
	fleet->faults[fleet->n_faults++] = *fault;
}

static inline void fleet_start_server(struct fleet *fleet, unsigned server)
{
	const struct scenario *scenario = fleet->scenario;

	ck_assert(world_restart_plane(fleet->world, server, random_next(&fleet->random) >> 12));
	trunk_init(&fleet->trunks[server], scenario->topology, scenario->planes, scenario->n_planes,
	           random_next(&fleet->random));
}

static inline void fleet_start_hub(struct fleet *fleet)
{
	const struct scenario *scenario = fleet->scenario;

	hub_free(fleet->hub);
	fleet->hub =
		hub_new(scenario->topology, scenario->planes, scenario->n_planes,
	                random_next(&fleet->random), (struct parcel_sink){fleet_send_down, fleet});
	ck_assert_ptr_nonnull(fleet->hub);
}

/* The scenario must have one plane. */
static inline struct fleet *fleet_new(const char *scenario)
{
	struct fleet *fleet = calloc(1, sizeof(*fleet));

	ck_assert_ptr_nonnull(fleet);
	fleet->scenario = rig_scenario(scenario);
	fleet->random.state = fleet->scenario->seed;
	fleet->world = world_new(fleet->scenario, (struct world_observer){.fault = fleet_note_fault,
	                                                                  .context = fleet});
	ck_assert_ptr_nonnull(fleet->world);
	fleet->world->carrier = (struct world_carrier){fleet_carry, fleet};
	fleet_start_hub(fleet);
	for (unsigned i = 0; i < fleet->scenario->n_planes; i++) {
		fleet->weather[i].delay_ns = MS(10);
		fleet_start_server(fleet, i);
	}
	return fleet;
}

static inline void fleet_free(struct fleet *fleet)
{
	for (unsigned i = 0; i < fleet->n_letters; i++)
		free(fleet->letters[i].parcel);
	for (unsigned i = 0; i < fleet->n_kept; i++)
		free(fleet->kept[i].parcel);
	hub_free(fleet->hub);
	world_free(fleet->world);
	scenario_free(fleet->scenario);
	free(fleet);
}

static inline void fleet_deliver(struct fleet *fleet, const struct letter *letter)
{
	struct parcel *parcel = memcpy(&fleet->parcel, letter->parcel, letter->bytes);

	if (!letter->to_server && fleet->hub)
		hub_take(fleet->hub, letter->server, CHANNEL_MAIN, parcel, letter->bytes,
		         fleet->world->now_ns);
	if (letter->to_server && fleet->world->planes[letter->server].prober &&
	    !trunk_admit(&fleet->trunks[letter->server], CHANNEL_MAIN, parcel, letter->bytes,
	                 fleet_clock(fleet, letter->server)) &&
	    parcel_has_batch(letter->bytes)) {
		parcel->batch.header.plane = letter->server;
		world_order(fleet->world, &parcel->batch);
	}
	free(letter->parcel);
}

static inline void fleet_step(struct fleet *fleet)
{
	struct world *world = fleet->world;
	unsigned waiting = 0;

	world_step(world);
	for (unsigned i = 0; i < fleet->scenario->n_planes; i++)
		if (world->planes[i].prober &&
		    trunk_needs_heartbeat(&fleet->trunks[i], fleet_clock(fleet, i)))
			fleet_send_up(fleet, i, NULL);
	for (unsigned i = 0; i < fleet->n_letters; i++) {
		if (fleet->letters[i].due_ns <= world->now_ns)
			fleet_deliver(fleet, &fleet->letters[i]);
		else
			fleet->letters[waiting++] = fleet->letters[i];
	}
	fleet->n_letters = waiting;
	if (!fleet->hub)
		return;
	hub_tick(fleet->hub, world->now_ns);
	for (const struct batch *batch; (batch = hub_next(fleet->hub, world->now_ns));)
		locator_handle(world->locator, batch, world->now_ns);
}

static inline void fleet_run_until(struct fleet *fleet, uint64_t ms)
{
	while (fleet->world->now_ns < SCENARIO_START_NS + MS(ms))
		fleet_step(fleet);
}

/* Of the directed links between switches. */
struct census {
	uint32_t links, unknown, held[SEATS_MAX];
};

static inline struct census fleet_census(const struct fleet *fleet)
{
	const struct topology *topology = fleet->scenario->topology;
	struct census census = {0};

	for (uint32_t id = 0; id < topology->n_links; id++) {
		struct link_coverage coverage =
			coverage_of_link(fleet->world->locator, id, fleet->world->now_ns);

		if (topology->links[id].nic != NONE)
			continue;
		census.links++;
		census.unknown += coverage.state == LINK_UNKNOWN;
		census.held[coverage.holder]++;
	}
	return census;
}

/* The latest revision of a server's telemetry faults, or NULL. */
static inline const struct fault *fleet_trouble_of(const struct fleet *fleet, unsigned server)
{
	for (unsigned i = fleet->n_faults; i-- > 0;)
		if (fleet->faults[i].server == fleet->scenario->planes[server].server)
			return &fleet->faults[i];
	return NULL;
}

static inline unsigned fleet_accusations(const struct fleet *fleet)
{
	unsigned count = 0;

	for (unsigned i = 0; i < fleet->n_faults; i++)
		count += fault_accuses(&fleet->faults[i]) && fleet->faults[i].revision == 1;
	return count;
}
