/* What sFlow, IPFIX and NetFlow tell, in one vocabulary. Pointers are valid during the callback. */
#pragma once

#include "common/telemetry/observed.h"

#define SFLOW_VERSION 5
#define NETFLOW_VERSION 9
#define IPFIX_VERSION 10

enum telemetry_format {
	TELEMETRY_SFLOW5,
	TELEMETRY_IPFIX,
	TELEMETRY_NETFLOW9,
};

/* How a datagram reached us. */
struct telemetry_arrival {
	struct ip_address sender;
	uint16_t sender_port;
	uint64_t now_ns;
	uint64_t tag; /* the caller's own, such as a frame number */
};

struct telemetry_origin {
	struct telemetry_arrival arrival; /* of the data, also if it waited for its template */
	enum telemetry_format format;
	struct ip_address exporter; /* sFlow's agent; otherwise the sender */
	uint32_t domain;            /* sub-agent, observation domain or source id */
	uint32_t sequence;          /* of the datagram */
	uint32_t uptime_ms;         /* IPFIX has none */
};

/* The exporter's bytes: not terminated, and not necessarily printable. */
struct telemetry_text {
	const uint8_t *bytes;
	uint32_t length;
};

enum traffic_kind {
	TRAFFIC_SAMPLE, /* an sFlow flow sample: one packet */
	TRAFFIC_FLOW,   /* an IPFIX or NetFlow record: one packet if it is only a frame section */
	TRAFFIC_DROP,   /* an sFlow drop notice: one packet, and no sampling rate */
};

/* The members of struct telemetry_traffic for which 0 is a value. */
enum traffic_has {
	HAS_PACKETS = 1 << 0,
	HAS_BYTES = 1 << 1,
	HAS_DIRECTION = 1 << 2,
	HAS_QUEUE = 1 << 3,
	HAS_QUEUE_DEPTH = 1 << 4,
	HAS_TRANSIT_DELAY = 1 << 5,
};

struct telemetry_traffic {
	const struct telemetry_origin *origin;
	enum traffic_kind kind;
	unsigned has;

	struct observed observed; /* from the header if there is one, else from the fields */
	struct cursor header;     /* the packet's first bytes; left is 0 without them */
	enum first_layer header_layer;

	/* As exported, so not multiplied by the rate. sFlow counts a frame's FCS. */
	uint64_t packets, bytes;
	bool cumulative;        /* they count from the flow's start, not from its last record */
	uint32_t sampling_rate; /* one packet in so many; 0 if unknown */
	uint64_t start_unix_ns, end_unix_ns; /* by the exporter's clock; 0 if unknown */

	uint32_t in_index, out_index; /* ifIndex; 0 if unknown, several, or the device itself */
	bool egress;
	bool dropped;
	uint32_t drop_reason;             /* sFlow's code, or the whole forwardingStatus */
	struct telemetry_text drop_cause; /* the trap's name, or the kernel's reason */
	struct telemetry_text drop_place; /* the trap's group, or the kernel's function */
	uint32_t queue, queue_depth_bytes, transit_delay_ns;

	uint16_t template_id; /* IPFIX and NetFlow */
	/* sFlow: the data source, its sample number, and its totals of packets and unsent samples.
	 */
	uint32_t source_class, source_index, sequence, pool, missed;
};

/* Symbol, name, and width on the wire, at which a counter wraps. */
#define PORT_COUNTERS(X)                                  \
	X(SPEED, "speed_bps", 64)                         \
	X(IN_BYTES, "in_bytes", 64)                       \
	X(IN_UNICAST, "in_unicast", 32)                   \
	X(IN_MULTICAST, "in_multicast", 32)               \
	X(IN_BROADCAST, "in_broadcast", 32)               \
	X(IN_DISCARDS, "in_discards", 32)                 \
	X(IN_ERRORS, "in_errors", 32)                     \
	X(IN_UNKNOWN_PROTOCOL, "in_unknown_protocol", 32) \
	X(OUT_BYTES, "out_bytes", 64)                     \
	X(OUT_UNICAST, "out_unicast", 32)                 \
	X(OUT_MULTICAST, "out_multicast", 32)             \
	X(OUT_BROADCAST, "out_broadcast", 32)             \
	X(OUT_DISCARDS, "out_discards", 32)               \
	X(OUT_ERRORS, "out_errors", 32)                   \
	X(ALIGNMENT_ERRORS, "alignment_errors", 32)       \
	X(FCS_ERRORS, "fcs_errors", 32)                   \
	X(MAC_TRANSMIT_ERRORS, "mac_transmit_errors", 32) \
	X(CARRIER_ERRORS, "carrier_errors", 32)           \
	X(FRAMES_TOO_LONG, "frames_too_long", 32)         \
	X(MAC_RECEIVE_ERRORS, "mac_receive_errors", 32)   \
	X(SYMBOL_ERRORS, "symbol_errors", 32)             \
	X(PFC_SENT, "pfc_sent", 32)                       \
	X(PFC_RECEIVED, "pfc_received", 32)               \
	X(PFC_PAUSED, "pfc_pause_duration", 32)           \
	X(PFC_STORMS_DETECTED, "pfc_storms_detected", 32) \
	X(PFC_STORMS_RESTORED, "pfc_storms_restored", 32)

enum port_counter {
#define X(symbol, name, bits) PORT_##symbol,
	PORT_COUNTERS(X)
#undef X
	PORT_COUNTER_COUNT
};

#define OPTICS_LANES_MAX 16

struct optics_lane {
	uint32_t index; /* in the module, from 1; 0 if unknown */
	uint32_t bias_ua, tx_power_uw, rx_power_uw;
};

struct optics {
	uint32_t module, supply_mv;
	int32_t temperature_mc; /* thousandths of a degree Celsius */
	uint32_t n_lanes;
	struct optics_lane lanes[OPTICS_LANES_MAX];
};

/* One sFlow counter sample, with all of its records. */
struct telemetry_counters {
	const struct telemetry_origin *origin;
	uint32_t source_class, source_index, sequence;
	uint32_t index; /* ifIndex; 0 if the source is no port */
	struct telemetry_text port_name;
	bool has_status, admin_up, oper_up;
	uint32_t known; /* bit n: values[n] was sent, and not as "unavailable" */
	uint64_t values[PORT_COUNTER_COUNT];
	bool has_optics;
	struct optics optics;
};

/* Either callback may be NULL. Neither may call the decoder. */
struct telemetry_sink {
	void (*traffic)(void *context, const struct telemetry_traffic *traffic);
	void (*counters)(void *context, const struct telemetry_counters *counters);
	void *context;
};

/* "sflow5", "ipfix" or "netflow9". */
const char *telemetry_format_name(enum telemetry_format format);
const char *port_counter_name(enum port_counter counter);
unsigned port_counter_bits(enum port_counter counter);
