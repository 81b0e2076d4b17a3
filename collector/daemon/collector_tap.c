#include "collector/daemon/collector_tap.h"

#include "collector/lore.h"
#include "common/base/pages.h"
#include "common/bus/tap.h"
#include "common/service/clock.h"

#define TURN_INTERVAL_NS NS_PER_MS

struct queue_end {
	_Alignas(CACHE_LINE_BYTES) struct tap_lane *lane;
	uint8_t plane;
};

struct judge_end {
	_Alignas(CACHE_LINE_BYTES) struct tap_lane *lane;
	uint8_t *told; /* a bit for each flow whose remembered path is on the tape */
	uint32_t n_flows;
	uint64_t began_ns, turned_ns;
	uint8_t plane;
};

struct collector_tap {
	struct queue_end queues[PLANES_MAX][CONFIG_QUEUES_MAX];
	struct judge_end judges[PLANES_MAX];
	struct tap *tap;
};

static void see_frames(void *context, const uint8_t *const frames[], const uint16_t lengths[],
                       unsigned count, uint64_t now_ns)
{
	struct queue_end *end = context;

	if (tap_poll(end->lane) == TAP_IDLE)
		return;
	for (unsigned i = 0; i < count; i++)
		tap_write(end->lane,
		          (struct tape_entry){lengths[i], TAPE_FRAME, end->plane, .ns = now_ns},
		          frames[i]);
	tap_publish(end->lane);
}

static struct tape_entry entry_of(const struct judge_end *end, enum tape_kind kind, size_t bytes,
                                  uint64_t now_ns)
{
	return (struct tape_entry){bytes, kind, end->plane, .ns = now_ns};
}

static bool is_watched(struct judge_end *end, struct collector *collector, uint64_t now_ns)
{
	enum tap_state state = tap_poll(end->lane);

	if (state == TAP_BEGUN) {
		/* The turn's own time may lie before the first frame that was shown. */
		struct collector_lore lore = lore_of_collector(collector, clock_now_ns());

		end->began_ns = lore.trusted_ns;
		memset(end->told, 0, end->n_flows / 8 + 1);
		tap_write(end->lane, entry_of(end, TAPE_COLLECTOR_LORE, sizeof(lore), now_ns),
		          &lore);
	}
	return state != TAP_IDLE;
}

static void see_turn(void *context, struct collector *collector, const struct collector_turn *turn)
{
	struct judge_end *end = context;

	if (!is_watched(end, collector, turn->now_ns))
		return;
	if (lore_is_shedding(collector)) {
		tap_halt(end->lane, ENDED_OVERLOAD, turn->now_ns);
	} else if (turn->void_ns || turn->missed ||
	           turn->now_ns >= end->turned_ns + TURN_INTERVAL_NS) {
		struct tape_turn kept = {turn->void_ns, turn->missed, turn->state};

		end->turned_ns = turn->now_ns;
		tap_write(end->lane, entry_of(end, TAPE_TURN, sizeof(kept), turn->now_ns), &kept);
		tap_publish(end->lane);
	}
}

/* Flow by flow, as each is first needed, so that no turn stops to copy the whole table. */
static void tell_flows(struct judge_end *end, struct collector *collector,
                       const struct batch *batch, uint64_t now_ns)
{
	const struct outcome *outcomes = (const void *)batch->records;
	struct flow_lore lore;

	for (const struct outcome *probe = outcomes; probe < outcomes + batch->header.count;
	     probe++) {
		if (probe->sent_ns < end->began_ns || probe->flow >= end->n_flows ||
		    end->told[probe->flow / 8] >> probe->flow % 8 & 1)
			continue;
		end->told[probe->flow / 8] |= 1U << probe->flow % 8;
		if (lore_of_flow(collector, probe, &lore))
			tap_write(end->lane, entry_of(end, TAPE_FLOW_LORE, sizeof(lore), now_ns),
			          &lore);
	}
}

static void see_batch(void *context, struct collector *collector, const struct batch *batch,
                      uint64_t now_ns)
{
	struct judge_end *end = context;

	if (batch->header.type != RECORD_OUTCOME || !is_watched(end, collector, now_ns))
		return;
	tell_flows(end, collector, batch, now_ns);
	tap_write(end->lane, entry_of(end, TAPE_OUTCOMES, batch_bytes(batch), now_ns), batch);
	tap_publish(end->lane);
}

static unsigned queues_of(const struct config *config, unsigned plane)
{
	return MAX_OF(config->collector.ports[plane].n_queues, 1);
}

/* A plane's frames have the lower lanes, so they come before the outcomes of the same turn. */
static bool lay_lanes(struct collector_tap *tap, const struct config *config)
{
	unsigned next = 0;

	for (unsigned i = 0; i < config->n_planes; i++) {
		struct judge_end *judge = &tap->judges[i];

		for (unsigned queue = 0; queue < queues_of(config, i); queue++)
			tap->queues[i][queue] =
				(struct queue_end){.lane = tap_lane(tap->tap, next++), .plane = i};
		*judge = (struct judge_end){
			.lane = tap_lane(tap->tap, next++),
			.n_flows = plane_flows(&config->planes[i], config->topology),
			.plane = i};
		judge->told = pages_new(judge->n_flows / 8 + 1, 1);
		if (!judge->told)
			return false;
	}
	return true;
}

struct collector_tap *collector_tap_open(const struct config *config, struct error *error)
{
	struct collector_tap *tap = pages_new(1, sizeof(*tap));
	unsigned n_lanes = 0;

	error_format(error, "out of memory");
	if (!tap)
		return NULL;
	for (unsigned i = 0; i < config->n_planes; i++)
		n_lanes += queues_of(config, i) + 1;
	tap->tap = tap_open(config, BUS_COLLECTOR_TAP, n_lanes, error);
	if (tap->tap && lay_lanes(tap, config))
		return tap;
	collector_tap_close(tap);
	return NULL;
}

void collector_tap_close(struct collector_tap *tap)
{
	if (!tap)
		return;
	tap_close(tap->tap);
	for (unsigned i = 0; i < PLANES_MAX; i++)
		pages_free(tap->judges[i].told);
	pages_free(tap);
}

struct watchers collector_tap_watchers(struct collector_tap *tap, unsigned plane, unsigned queue)
{
	if (!tap)
		return (struct watchers){0};
	return (struct watchers){{see_frames, &tap->queues[plane][queue]},
	                         {see_turn, see_batch, &tap->judges[plane]}};
}
