#include "lab/sim/world.h"

#include <errno.h>
#include <stdlib.h>

#include "lab/sim/frames.h"

/* Many frames to a reading of the clock, whose own cost would count as a service's. */
#define BURST 1024

/* Frames lie packed, as in a NIC's ring, so that small ones share cache lines. */
struct frame_burst {
	unsigned count;
	size_t used;
	uint8_t *frames[BURST];
	uint16_t lengths[BURST];
	uint64_t times_ns[BURST];
	uint8_t bytes[BURST * COPY_FRAME_MAX];
};

enum world_part world_run_part(struct world *world, enum world_part part)
{
	enum world_part before = world->running;

	if (world->observer.clock) {
		uint64_t now = world->observer.clock();

		world->spent[before] += world->running_since ? now - world->running_since : 0;
		world->running_since = now;
	}
	world->running = part;
	return before;
}

static void receive_copies(struct world *world, struct world_plane *plane)
{
	struct frame_burst *burst = plane->copies;
	enum world_part before = world_run_part(world, PART_COLLECTOR);

	world->copies += burst->count;
	world->copy_bytes += burst->used;
	for (unsigned i = 0; i < burst->count; i += COLLECTOR_BURST_MAX)
		collector_receive(plane->collector, (const uint8_t *const *)burst->frames + i,
		                  burst->lengths + i, MIN_OF(burst->count - i, COLLECTOR_BURST_MAX),
		                  world->now_ns + plane->ahead_ns);
	burst->count = burst->used = 0;
	world_run_part(world, before);
}

/* No simulated host listens on the probed port, so no RST is ever due. */
static void receive_answers(struct world *world, struct world_plane *plane)
{
	struct frame_burst *burst = plane->answers;
	enum world_part before = world_run_part(world, PART_PROBER);
	uint8_t reset[PROBE_RESET_MAX];

	for (unsigned i = 0; i < burst->count; i++)
		prober_receive(plane->prober, burst->frames[i], burst->lengths[i],
		               burst->times_ns[i] + plane->ahead_ns, reset);
	burst->count = burst->used = 0;
	world_run_part(world, before);
}

static void deliver(void *context, const struct plane *settings, uint32_t nic, const uint8_t *frame,
                    size_t length, uint64_t at_ns)
{
	struct world *world = context;
	struct world_plane *plane = &world->planes[settings->index];
	struct frame_burst *burst = nic == settings->prober_nic ? plane->answers : plane->copies;

	if (!burst)
		return;
	if (at_ns > world->now_ns + WORLD_STEP_NS) {
		late_frames_add(&world->late,
		                &(struct late_frame){at_ns, settings->index, nic, length}, frame);
		return;
	}
	burst->frames[burst->count] = memcpy(burst->bytes + burst->used, frame, length);
	burst->lengths[burst->count] = length;
	burst->times_ns[burst->count++] = at_ns;
	burst->used += length;
	if (burst->count == BURST)
		(burst == plane->answers ? receive_answers : receive_copies)(world, plane);
}

void world_order(struct world *world, const struct batch *batch)
{
	struct world_plane *plane = &world->planes[batch->header.plane];
	struct batch_sink sink = mailbox_sink(&plane->to_prober);

	if (plane->prober)
		sink.send(sink.context, batch, batch_bytes(batch));
}

static int send_to_prober(void *context, const struct batch *batch, size_t bytes)
{
	struct world *world = context;

	(void)bytes;
	if (world->carrier.carry)
		world->carrier.carry(world->carrier.context, batch, true);
	else
		world_order(world, batch);
	return 0;
}

static void ignore_fault(void *context, const struct fault *fault)
{
	(void)context;
	(void)fault;
}

static bool start_fabric(struct world *world)
{
	const struct scenario *scenario = world->scenario;
	const struct topology *topology = scenario->topology;

	world->fabric = fabric_new(topology, &scenario->settings,
	                           (struct fabric_sink){deliver, world}, scenario->seed);
	if (!world->fabric)
		return false;
	for (uint32_t id = 0; id < topology->n_switches; id++)
		world->fabric->switches[id].traits = scenario->switches[id];
	memcpy(world->fabric->habits, scenario->habits,
	       topology->n_nodes * sizeof(*scenario->habits));
	for (unsigned i = 0; i < scenario->n_defects; i++)
		if (fabric_add_defect(world->fabric, &scenario->defects[i]))
			return false;
	if (!scenario_export_period_ns(scenario))
		return true;
	world->agents = agents_new(scenario, world->fabric, mailbox_sink(&world->to_localizer));
	return world->agents;
}

static bool start_plane(struct world *world, const struct plane *settings)
{
	static const struct mac own = {{2, 0, 0, 0, 0, 1}}, gateway = {{2, 0, 0, 0, 0, 2}};
	const struct topology *topology = world->scenario->topology;
	struct world_plane *plane = &world->planes[settings->index];
	struct batch_sink localizer = mailbox_sink(&world->to_localizer);
	uint64_t seed = random_mix(world->scenario->seed * PLANES_MAX + settings->index + 1) +
	                (world->now_ns - SCENARIO_START_NS);

	plane->prober =
		prober_new(topology, settings,
	                   (struct prober_sinks){mailbox_sink(&plane->to_collector), localizer},
	                   seed, world->now_ns + plane->ahead_ns);
	plane->collector =
		collector_new(topology, settings,
	                      (struct collector_sinks){mailbox_sink(&plane->to_prober), localizer},
	                      seed, world->now_ns + plane->ahead_ns);
	plane->copies = calloc(1, sizeof(*plane->copies));
	plane->answers = calloc(1, sizeof(*plane->answers));
	if (!plane->prober || !plane->collector || !plane->copies || !plane->answers)
		return false;
	prober_set_port(plane->prober, PORT_READY, &own, &gateway);
	return true;
}

void world_stop_plane(struct world *world, unsigned index)
{
	struct world_plane *plane = &world->planes[index];

	prober_free(plane->prober);
	collector_free(plane->collector);
	mailbox_fini(&plane->to_prober);
	mailbox_fini(&plane->to_collector);
	free(plane->copies);
	free(plane->answers);
	*plane = (struct world_plane){0};
}

bool world_restart_plane(struct world *world, unsigned index, uint64_t ahead_ns)
{
	world_stop_plane(world, index);
	world->planes[index].ahead_ns = ahead_ns;
	return start_plane(world, &world->scenario->planes[index]);
}

static bool start_localizer(struct world *world, uint32_t first_fault_id)
{
	const struct scenario *scenario = world->scenario;
	const struct world_observer *observer = &world->observer;
	struct locator_settings settings = {.topology = scenario->topology,
	                                    .planes = scenario->planes,
	                                    .n_planes = scenario->n_planes,
	                                    .clear_after_ns = scenario->clear_after_ns,
	                                    .first_fault_id = first_fault_id,
	                                    .epoch = scenario->seed + world->now_ns -
	                                             SCENARIO_START_NS};
	struct locator_sinks sinks = {
		.faults = {observer->fault ? observer->fault : ignore_fault, observer->context},
		.probers = {send_to_prober, world},
		.path = observer->path,
		.path_context = observer->context};

	world->locator = locator_new(&settings, sinks, world->now_ns);
	return world->locator;
}

bool world_restart_localizer(struct world *world, const struct fault *open, size_t n_open)
{
	uint32_t next_id = world->locator->next_fault_id;

	locator_free(world->locator);
	if (!start_localizer(world, next_id))
		return false;
	recall_faults(world->locator, open, n_open, world->now_ns);
	return true;
}

struct world *world_new(const struct scenario *scenario, struct world_observer observer)
{
	struct world *world = calloc(1, sizeof(*world));

	if (!world)
		return NULL;
	world->scenario = scenario;
	world->observer = observer;
	world->now_ns = SCENARIO_START_NS;
	world->probes = calloc(1, sizeof(*world->probes));
	if (!world->probes || !start_fabric(world) || !start_localizer(world, 0))
		goto fail;
	for (unsigned i = 0; i < PROBER_BURST_MAX; i++)
		world->probes->frames[i] = world->probes->bytes + (size_t)i * COPY_FRAME_MAX;
	for (unsigned i = 0; i < scenario->n_planes; i++)
		if (!start_plane(world, &scenario->planes[i]))
			goto fail;
	return world;
fail:
	world_free(world);
	return NULL;
}

void world_free(struct world *world)
{
	if (!world)
		return;
	for (unsigned i = 0; i < PLANES_MAX; i++)
		world_stop_plane(world, i);
	steering_free(world->steering);
	locator_free(world->locator);
	agents_free(world->agents);
	fabric_free(world->fabric);
	mailbox_fini(&world->to_localizer);
	late_frames_fini(&world->late);
	free(world->probes);
	free(world);
}

static void declare_containers(void *context, const struct container *containers, uint32_t count)
{
	struct world *world = context;

	overlay_declare(&world->locator->overlay, containers, count, world->now_ns);
}

int world_set_jobs(struct world *world, const struct job *const *jobs, size_t count)
{
	const struct scenario *scenario = world->scenario;

	if (!world->steering)
		world->steering =
			steering_new(&(struct steering_settings){.topology = scenario->topology,
		                                                 .planes = scenario->planes,
		                                                 .n_planes = scenario->n_planes,
		                                                 .epoch = scenario->seed,
		                                                 .probers = {send_to_prober, world},
		                                                 .declare = declare_containers,
		                                                 .declare_context = world});
	if (!world->steering)
		return -ENOMEM;
	steering_set_jobs(world->steering, jobs, count);
	return 0;
}

static void send_probes(struct world *world, unsigned index)
{
	struct frame_burst *probes = world->probes;

	do {
		world_run_part(world, PART_PROBER);
		probes->count = prober_send(world->planes[index].prober,
		                            world->now_ns + world->planes[index].ahead_ns,
		                            probes->frames, probes->lengths, PROBER_BURST_MAX);
		world_run_part(world, PART_FABRIC);
		for (unsigned i = 0; i < probes->count; i++)
			fabric_send(world->fabric, &world->scenario->planes[index],
			            probes->frames[i], probes->lengths[i], world->now_ns);
	} while (probes->count > PROBER_BURST_MAX / 2);
}

static void serve_plane(struct world *world, struct world_plane *plane)
{
	uint64_t now_ns = world->now_ns + plane->ahead_ns;
	const struct batch *batch;

	receive_answers(world, plane);
	receive_copies(world, plane);
	world_run_part(world, PART_PROBER);
	while ((batch = mailbox_take(&plane->to_prober)))
		prober_handle(plane->prober, batch, now_ns);
	prober_tick(plane->prober, now_ns);
	world_run_part(world, PART_COLLECTOR);
	collector_tick(plane->collector, now_ns);
	while ((batch = mailbox_take(&plane->to_collector)))
		collector_handle(plane->collector, batch, now_ns);
}

void world_step(struct world *world)
{
	const struct batch *batch;
	struct late_frame *late;

	fabric_advance(world->fabric, world->now_ns);
	for (unsigned i = 0; i < world->scenario->n_planes; i++)
		if (world->planes[i].prober)
			send_probes(world, i);
	while ((late = late_frames_take(&world->late, world->now_ns + WORLD_STEP_NS))) {
		deliver(world, &world->scenario->planes[late->plane], late->nic, late->bytes,
		        late->length, late->at_ns);
		free(late);
	}
	world->now_ns += WORLD_STEP_NS;
	if (world->agents)
		agents_advance(world->agents, world->now_ns);
	for (unsigned i = 0; i < world->scenario->n_planes; i++)
		if (world->planes[i].prober)
			serve_plane(world, &world->planes[i]);
	world_run_part(world, PART_LOCALIZER);
	while ((batch = mailbox_take(&world->to_localizer)))
		if (world->carrier.carry)
			world->carrier.carry(world->carrier.context, batch, false);
		else
			locator_handle(world->locator, batch, world->now_ns);
	locator_tick(world->locator, world->now_ns);
	if (world->steering)
		steering_tick(world->steering, world->now_ns);
	world_run_part(world, PART_FABRIC);
}

void world_run_until(struct world *world, uint64_t until_ns)
{
	while (world->now_ns < until_ns)
		world_step(world);
}
