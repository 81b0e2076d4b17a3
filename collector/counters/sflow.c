#include "collector/counters/sflow.h"

#include "collector/counters/names.h"

#define REORDERED_MAX_MS 60000
#define DUPLICATE_MAX_MS 400
#define JITTER_MS 1000
#define NW_PER_UW 1000
#define ID_OF_SAMPLE (UINT64_C(1) << 63)

static const struct {
	uint8_t field, meaning;
} fields[] = {
	{PORT_SPEED, READING_SPEED_BPS},
	{PORT_IN_BYTES, READING_IN_BYTES},
	{PORT_OUT_BYTES, READING_OUT_BYTES},
	{PORT_IN_UNICAST, READING_IN_PACKETS},
	{PORT_IN_MULTICAST, READING_IN_PACKETS},
	{PORT_IN_BROADCAST, READING_IN_PACKETS},
	{PORT_OUT_UNICAST, READING_OUT_PACKETS},
	{PORT_OUT_MULTICAST, READING_OUT_PACKETS},
	{PORT_OUT_BROADCAST, READING_OUT_PACKETS},
	{PORT_IN_DISCARDS, READING_IN_DISCARDS},
	{PORT_OUT_DISCARDS, READING_OUT_DISCARDS},
	{PORT_IN_ERRORS, READING_IN_ERRORS},
	{PORT_OUT_ERRORS, READING_OUT_ERRORS},
	{PORT_FCS_ERRORS, READING_CRC_ERRORS},
	{PORT_ALIGNMENT_ERRORS, READING_CRC_ERRORS}, /* a bad FCS, and no whole number of bytes */
	{PORT_SYMBOL_ERRORS, READING_SYMBOL_ERRORS},
	{PORT_PFC_SENT, READING_PFC_SENT},
	{PORT_PFC_RECEIVED, READING_PFC_RECEIVED},
	{PORT_PFC_PAUSED, READING_PAUSED_US},
	{PORT_PFC_STORMS_DETECTED, READING_PFC_STORMS},
	{PORT_PFC_STORMS_RESTORED, READING_PFC_RESTORED},
};

enum order {
	ORDER_NEXT,
	ORDER_LATE,
	ORDER_RESTARTED,
};

/* A data source's last sample is kept as a series: the uptime and the sequence are its value. */
static uint64_t stamp_of(const struct telemetry_counters *sample)
{
	return (uint64_t)sample->origin->uptime_ms << 32 | sample->sequence;
}

static int32_t uptime_rise_ms(const struct series *last, const struct telemetry_counters *sample)
{
	return (int32_t)(sample->origin->uptime_ms - (uint32_t)(last->value >> 32));
}

static uint64_t waited_ns(const struct series *last, const struct telemetry_counters *sample)
{
	return elapsed_ns(sample->origin->arrival.now_ns, last->arrival_ns);
}

/* An agent also begins its sequence anew when a port's counters are cleared. */
static enum order order_of(const struct series *last, const struct telemetry_counters *sample)
{
	int32_t uptime = uptime_rise_ms(last, sample);
	int32_t sequence = (int32_t)(sample->sequence - (uint32_t)last->value);
	uint64_t waited_ms = waited_ns(last, sample) / NS_PER_MS;
	bool booted_since = sample->origin->uptime_ms <= waited_ms + JITTER_MS;

	if (!uptime && !sequence && waited_ms < DUPLICATE_MAX_MS)
		return ORDER_LATE;
	if (uptime >= 0 && sequence >= 0)
		return ORDER_NEXT;
	if (sequence < 0 && uptime <= 0 && uptime > -REORDERED_MAX_MS && !booted_since)
		return ORDER_LATE;
	return ORDER_RESTARTED;
}

/* Also sets the update's device time, on a clock that follows the uptime but never goes back. */
static bool follow(struct drafts *drafts, struct update *update,
                   const struct telemetry_counters *sample)
{
	struct series *last = drafts_series(drafts, update);
	enum order order = last->begun ? order_of(last, sample) : ORDER_NEXT;

	if (order == ORDER_LATE)
		return false;
	if (order == ORDER_RESTARTED) {
		drafts_restart(drafts, update);
		last = drafts_series(drafts, update);
	}
	if (!last->begun)
		last->device_ns = update->now_ns;
	else if (uptime_rise_ms(last, sample))
		last->device_ns += uptime_rise_ms(last, sample) * NS_PER_MS;
	else
		last->device_ns += MAX_OF(waited_ns(last, sample), NS_PER_MS);
	last->begun = true;
	last->value = stamp_of(sample);
	last->arrival_ns = update->now_ns;
	update->device_ns = last->device_ns;
	return true;
}

static bool has(const struct telemetry_counters *sample, enum port_counter field)
{
	return sample->known >> field & 1;
}

static void take_fields(struct drafts *drafts, struct update update,
                        const struct telemetry_counters *sample)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		enum port_counter field = fields[i].field;

		if (!has(sample, field) || (field == PORT_SPEED && !sample->values[field]))
			continue;
		update.id = field;
		update.meaning = fields[i].meaning;
		update.value = sample->values[field];
		update.narrow = port_counter_bits(field) == 32;
		update.any_wrap = (field == PORT_IN_UNICAST && has(sample, PORT_IN_BYTES)) ||
		                  (field == PORT_OUT_UNICAST && has(sample, PORT_OUT_BYTES));
		drafts_take(drafts, &update);
	}
}

static void take_level(struct drafts *drafts, struct update update, uint8_t meaning, uint64_t value)
{
	update.id = 0;
	update.meaning = meaning;
	update.value = value;
	drafts_take(drafts, &update);
}

/* A copper cable reports lanes with nothing measured, whereas a dark lane still has a laser. */
static void take_optics(struct drafts *drafts, struct update update, const struct optics *optics)
{
	uint32_t dimmest_uw = UINT32_MAX;

	for (uint32_t i = 0; i < optics->n_lanes; i++) {
		const struct optics_lane *lane = &optics->lanes[i];

		if (lane->rx_power_uw || lane->tx_power_uw || lane->bias_ua)
			dimmest_uw = MIN_OF(dimmest_uw, lane->rx_power_uw);
	}
	if (dimmest_uw != UINT32_MAX)
		take_level(drafts, update, READING_RX_POWER_NW, (uint64_t)dimmest_uw * NW_PER_UW);
}

bool sflow_update_port(struct drafts *drafts, uint32_t link,
                       const struct telemetry_counters *sample)
{
	const struct telemetry_origin *origin = sample->origin;
	struct update update = {
		.link = link,
		.source = SOURCE_SFLOW,
		.speaker = names_hash(origin->domain, (const char *)&origin->exporter,
	                              sizeof(origin->exporter)),
		.id = ID_OF_SAMPLE | (uint64_t)sample->source_class << 32 | sample->source_index,
		.now_ns = origin->arrival.now_ns};

	if (!follow(drafts, &update, sample))
		return false;
	take_fields(drafts, update, sample);
	if (sample->has_status) {
		take_level(drafts, update, LEAF_ADMIN_STATE,
		           sample->admin_up ? OPER_UP : OPER_DOWN);
		take_level(drafts, update, LEAF_OPER_STATE, sample->oper_up ? OPER_UP : OPER_DOWN);
	}
	if (sample->has_optics)
		take_optics(drafts, update, &sample->optics);
	return true;
}
