#include "localizer/daemon/detector_tap.h"

#include "common/service/clock.h"
#include "localizer/locate/lore.h"

_Static_assert(CONTAINERS_MAX * sizeof(struct container_lore) <= TAPE_PAYLOAD_MAX_BYTES,
               "the containers must fit one entry");

static void put(struct detector_tap *tap, enum tape_kind kind, const void *payload, size_t bytes,
                uint64_t now_ns)
{
	struct tap_lane *lane = tap_lane(tap->tap, 0);

	tap_write(lane, (struct tape_entry){bytes, kind, .ns = now_ns}, payload);
	tap_publish(lane);
}

static void tell_fault(struct detector_tap *tap, enum tape_kind kind, const struct fault *fault,
                       uint64_t now_ns)
{
	struct fault_lore lore = {.fault = *fault};

	address_to_bytes(fault->container.address, lore.bytes);
	put(tap, kind, &lore, sizeof(lore), now_ns);
}

static void tell_heartbeat(struct detector_tap *tap, const struct batch *batch)
{
	const struct prober_report *report = (const void *)batch->records;
	struct tape_heartbeat beat = {report->port.state, report->job_rate};
	struct tap_lane *lane = tap_lane(tap->tap, 0);

	tap_write(lane,
	          (struct tape_entry){sizeof(beat), TAPE_HEARTBEAT, batch->header.plane,
	                              .ns = clock_now_ns()},
	          &beat);
	tap_publish(lane);
}

static void tell_containers(struct detector_tap *tap, const struct overlay *overlay,
                            uint64_t now_ns)
{
	struct tap_lane *lane = tap_lane(tap->tap, 0);
	struct container_lore *list =
		tap_claim(lane, (struct tape_entry){overlay->count * sizeof(*list), TAPE_CONTAINERS,
	                                            .ns = now_ns});

	for (uint32_t i = 0; list && i < overlay->count; i++) {
		list[i].answered = overlay_describe(overlay, i, &list[i].container);
		address_to_bytes(list[i].container.address, list[i].bytes);
	}
	tap_publish(lane);
}

static void tell_lore(struct detector_tap *tap, const struct locator *locator, uint64_t now_ns)
{
	const struct topology *topology = locator->settings.topology;
	struct locator_lore lore = lore_of_locator(locator);
	size_t n_open = locator_list_open(locator, tap->open);

	put(tap, TAPE_LOCATOR_LORE, &lore, sizeof(lore), now_ns);
	if (topology->n_nics <= TAPE_PAYLOAD_MAX_BYTES)
		put(tap, TAPE_NIC_LORE, locator->health.nic_answers, topology->n_nics, now_ns);
	for (uint32_t node = 0; node < topology->n_switches; node++) {
		struct stream_lore stream = lore_of_stream(locator, node);

		put(tap, TAPE_STREAM_LORE, &stream, sizeof(stream), now_ns);
	}
	for (size_t i = 0; i < n_open; i++)
		tell_fault(tap, TAPE_OPEN_FAULT, &tap->open[i], now_ns);
	tell_containers(tap, &locator->overlay, now_ns);
}

void detector_tap_turn(struct detector_tap *tap, const struct locator *locator, uint64_t now_ns)
{
	enum tap_state state = tap->tap ? tap_poll(tap_lane(tap->tap, 0)) : TAP_IDLE;

	tap->watched = state != TAP_IDLE;
	if (state == TAP_BEGUN)
		tell_lore(tap, locator, now_ns);
}

void detector_tap_batch(struct detector_tap *tap, const struct batch *batch)
{
	enum record_type type = batch->header.type;

	if (!tap->watched || !batch->header.count)
		return;
	if (type == RECORD_PROBER_REPORT)
		tell_heartbeat(tap, batch);
	else if (type == RECORD_CONTAINER_RESULT || type == RECORD_READING ||
	         type == RECORD_DISCARD)
		put(tap, TAPE_NEWS, batch, batch_bytes(batch), clock_now_ns());
}

void detector_tap_verdict(struct detector_tap *tap, const struct fault *fault)
{
	if (tap->watched)
		tell_fault(tap, TAPE_VERDICT, fault, clock_now_ns());
}

void detector_tap_containers(struct detector_tap *tap, const struct locator *locator)
{
	if (tap->watched)
		tell_containers(tap, &locator->overlay, clock_now_ns());
}
