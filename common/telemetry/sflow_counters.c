/* Counter samples. */
#include "common/telemetry/sflow_samples.h"
#include "common/telemetry/xdr.h"

#define SOURCE_IFINDEX 0
#define INTERFACE_BYTES 88
#define ETHERNET_COUNTERS_BYTES 52
#define PFC_BYTES 20
#define LANE_BYTES 40

enum record_type {
	RECORD_INTERFACE = 1,
	RECORD_ETHERNET = 2,
	RECORD_OPTICS = 10,
	RECORD_PFC = 11,
	RECORD_PORT_NAME = 1005,
};

void sflow_read_counters_head(struct cursor *sample, bool expanded,
                              struct telemetry_counters *counters)
{
	counters->sequence = cursor_be32(sample);
	xdr_source(sample, expanded, &counters->source_class, &counters->source_index);
	if (counters->source_class == SOURCE_IFINDEX)
		counters->index = counters->source_index;
}

static bool holds(struct cursor *record, size_t bytes)
{
	record->overrun |= record->left < bytes;
	return !record->overrun;
}

/* Reads counters that follow each other both on the wire and in PORT_COUNTERS. */
static void read_run(struct cursor *record, struct telemetry_counters *counters,
                     enum port_counter first, enum port_counter last)
{
	for (enum port_counter counter = first; counter <= last; counter++) {
		bool wide = port_counter_bits(counter) == 64;
		uint64_t value = wide ? xdr_u64(record) : cursor_be32(record);

		if (value == (wide ? UINT64_MAX : UINT32_MAX))
			continue;
		counters->values[counter] = value;
		counters->known |= 1U << counter;
	}
}

static void read_interface(struct cursor *record, struct telemetry_counters *counters)
{
	counters->index = cursor_be32(record);
	cursor_skip(record, 4); /* ifType */
	read_run(record, counters, PORT_SPEED, PORT_SPEED);
	cursor_skip(record, 4); /* duplex */

	uint32_t status = cursor_be32(record);

	counters->has_status = true;
	counters->admin_up = status & 1;
	counters->oper_up = status & 2;
	read_run(record, counters, PORT_IN_BYTES, PORT_OUT_ERRORS);
}

static void read_ethernet(struct cursor *record, struct telemetry_counters *counters)
{
	read_run(record, counters, PORT_ALIGNMENT_ERRORS, PORT_FCS_ERRORS);
	cursor_skip(record, 24); /* collisions and the like, which need half duplex */
	read_run(record, counters, PORT_MAC_TRANSMIT_ERRORS, PORT_SYMBOL_ERRORS);
}

static void read_optics(struct cursor *record, struct telemetry_counters *counters,
                        struct telemetry_losses *losses)
{
	const uint8_t *module = cursor_take(record, 16);
	size_t n_lanes = cursor_be32(record);
	const uint8_t *lane = cursor_take(record, n_lanes * LANE_BYTES);
	struct optics *optics = &counters->optics;

	if (record->overrun)
		return;
	losses->counts[LOSS_LANES_OMITTED] += n_lanes > OPTICS_LANES_MAX;
	counters->has_optics = true;
	optics->module = load_be32(module);
	optics->supply_mv = load_be32(module + 8);
	optics->temperature_mc = (int32_t)load_be32(module + 12);
	optics->n_lanes = MIN_OF(n_lanes, OPTICS_LANES_MAX);
	for (uint32_t i = 0; i < optics->n_lanes; i++, lane += LANE_BYTES)
		optics->lanes[i] = (struct optics_lane){.index = load_be32(lane),
		                                        .bias_ua = load_be32(lane + 4),
		                                        .tx_power_uw = load_be32(lane + 8),
		                                        .rx_power_uw = load_be32(lane + 24)};
}

void sflow_read_counter_record(uint32_t type, struct cursor *record,
                               struct telemetry_counters *counters, struct telemetry_losses *losses)
{
	if (type == RECORD_INTERFACE && holds(record, INTERFACE_BYTES))
		read_interface(record, counters);
	else if (type == RECORD_ETHERNET && holds(record, ETHERNET_COUNTERS_BYTES))
		read_ethernet(record, counters);
	else if (type == RECORD_PFC && holds(record, PFC_BYTES))
		read_run(record, counters, PORT_PFC_SENT, PORT_PFC_STORMS_RESTORED);
	else if (type == RECORD_OPTICS)
		read_optics(record, counters, losses);
	else if (type == RECORD_PORT_NAME)
		counters->port_name = xdr_bytes(record);
}
