/* One prober on a simulated fabric, with every frame and batch open to the test. */
#pragma once

#include "lab/sim/frames.h"
#include "lab/sim/world.h"
#include "tests/unit/json_text.h"

#define RIG_STEP_NS NS_PER_MS
#define RIG_COPIES_MAX 4096
#define RIG_FRAME_BYTES 1600

struct rig_frame {
	uint16_t length;
	uint8_t bytes[RIG_FRAME_BYTES];
};

struct rig {
	struct scenario *scenario;
	const struct topology *topology;
	struct plane *plane;
	struct fabric *fabric;
	struct prober *prober;
	struct mailbox to_collector, to_localizer;
	uint64_t now_ns;

	/* Those of the latest step, and the first copies since the start. */
	struct rig_frame probes[PROBER_BURST_MAX], copies[RIG_COPIES_MAX];
	unsigned n_probes, n_copies;
};

static inline struct scenario *rig_scenario(const char *text)
{
	struct error error;
	json_t *json = json_from_text(text);
	struct scenario *scenario = scenario_from_json(json, ".", &error);

	ck_assert_msg(scenario, "%s", error.text);
	json_decref(json);
	return scenario;
}

static inline void rig_deliver(void *context, const struct plane *plane, uint32_t nic,
                               const uint8_t *frame, size_t length, uint64_t at_ns)
{
	struct rig *rig = context;
	uint8_t reset[PROBE_RESET_MAX];

	if (nic == plane->prober_nic) {
		prober_receive(rig->prober, frame, length, at_ns, reset);
	} else if (rig->n_copies < RIG_COPIES_MAX) {
		rig->copies[rig->n_copies].length = length;
		memcpy(rig->copies[rig->n_copies++].bytes, frame, length);
	}
}

static inline void rig_set_port(struct rig *rig, enum port_state state)
{
	static const struct mac own = {{2, 0, 0, 0, 0, 1}}, gateway = {{2, 0, 0, 0, 0, 2}};

	prober_set_port(rig->prober, state, &own, &gateway);
}

/* Takes the scenario. */
static inline struct rig *rig_new(struct scenario *scenario)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	ck_assert_ptr_nonnull(rig);
	rig->scenario = scenario;
	rig->topology = scenario->topology;
	rig->plane = &scenario->planes[0];
	rig->now_ns = SCENARIO_START_NS;
	rig->fabric = fabric_new(rig->topology, &scenario->settings,
	                         (struct fabric_sink){rig_deliver, rig}, scenario->seed);
	rig->prober = prober_new(rig->topology, rig->plane,
	                         (struct prober_sinks){mailbox_sink(&rig->to_collector),
	                                               mailbox_sink(&rig->to_localizer)},
	                         scenario->seed, rig->now_ns);
	ck_assert(rig->fabric && rig->prober);
	for (uint32_t id = 0; id < rig->topology->n_switches; id++)
		rig->fabric->switches[id].traits = scenario->switches[id];
	rig_set_port(rig, PORT_READY);
	return rig;
}

static inline void rig_free(struct rig *rig)
{
	prober_free(rig->prober);
	fabric_free(rig->fabric);
	mailbox_fini(&rig->to_collector);
	mailbox_fini(&rig->to_localizer);
	scenario_free(rig->scenario);
	free(rig);
}

/* Advances one step, and keeps the probes that are due without forwarding them. */
static inline void rig_send(struct rig *rig)
{
	uint8_t *frames[PROBER_BURST_MAX];
	uint16_t lengths[PROBER_BURST_MAX];

	rig->now_ns += RIG_STEP_NS;
	prober_tick(rig->prober, rig->now_ns);
	for (unsigned i = 0; i < PROBER_BURST_MAX; i++)
		frames[i] = rig->probes[i].bytes;
	rig->n_probes = prober_send(rig->prober, rig->now_ns, frames, lengths, PROBER_BURST_MAX);
	for (unsigned i = 0; i < rig->n_probes; i++)
		rig->probes[i].length = lengths[i];
}

/* Returns how many probes went through the fabric in so many steps. */
static inline unsigned rig_run(struct rig *rig, unsigned steps)
{
	unsigned sent = 0;

	while (steps--) {
		rig_send(rig);
		for (unsigned i = 0; i < rig->n_probes; i++)
			fabric_send(rig->fabric, rig->plane, rig->probes[i].bytes,
			            rig->probes[i].length, rig->now_ns);
		sent += rig->n_probes;
	}
	return sent;
}

/* Sends nothing more, until every probe is judged and reported. */
static inline void rig_settle(struct rig *rig)
{
	for (uint64_t end_ns = rig->now_ns + 2 * rig->plane->timeout_ns; rig->now_ns < end_ns;)
		prober_tick(rig->prober, rig->now_ns += RIG_STEP_NS);
}

/* Empties a mailbox, and copies the latest record of one type. */
static inline void rig_take_latest(struct mailbox *mailbox, enum record_type type, void *record,
                                   size_t bytes)
{
	bool found = false;

	for (const struct batch *batch; (batch = mailbox_take(mailbox));) {
		if (batch->header.type != type || batch->header.count == 0)
			continue;
		memcpy(record, (const uint8_t *)batch->records + (batch->header.count - 1) * bytes,
		       bytes);
		found = true;
	}
	ck_assert(found);
}

static inline uint64_t rig_total_drops(const struct port_report *port)
{
	uint64_t total = 0;

	for (enum drop drop = 0; drop < DROP_COUNT; drop++)
		total += port->drops[drop];
	return total;
}

/* Noise, or a frame that is cut short or has some of its headers' bytes changed. */
static inline uint8_t *rig_garble(const struct rig_frame *frame, bool noise, struct random *random,
                                  uint16_t *length)
{
	*length = random_below(random, 2) ? frame->length : random_below(random, frame->length);

	/* Of the exact size, so that a sanitizer sees any read beyond it. */
	uint8_t *bytes = malloc(MAX_OF(*length, 1));

	ck_assert_ptr_nonnull(bytes);
	for (unsigned i = 0; i < *length; i++)
		bytes[i] = noise || random_below(random, 32) == 0 ? random_next(random)
		                                                  : frame->bytes[i];
	return bytes;
}
