#include "collector/counters/models.h"

#define INTERFACE "/interfaces/interface/state/"
#define COUNTERS INTERFACE "counters/"
#define ETHERNET "/interfaces/interface/ethernet/state/"
#define QUEUE "/qos/interfaces/interface/output/queues/queue/state/"
#define TRANSCEIVER "/components/component/transceiver/"
#define SAI_PORT PORT_IN_PATH "SAI_PORT_STAT_"
#define SAI_QUEUE PORT_IN_PATH "SAI_QUEUE_STAT_"
#define WATCHDOG PORT_IN_PATH "PFC_WD_QUEUE_STATS_"
#define SR_LINUX "/interface/statistics/"

/* clang-format off */
#define MAP(text, what, order, ...) {.path = text, .meaning = (what), .rank = (order), __VA_ARGS__}

#define SAI_PFC(n) \
	MAP(SAI_PORT "PFC_" #n "_RX_PKTS", READING_PFC_RECEIVED, 1, .priorities = 1 << (n)), \
	MAP(SAI_PORT "PFC_" #n "_TX_PKTS", READING_PFC_SENT, 1, .priorities = 1 << (n)), \
	MAP(SAI_PORT "PFC_" #n "_RX_PAUSE_DURATION_US", READING_PAUSED_US, 1)
/* clang-format on */

const struct counter_mapping model_mappings[] = {
	MAP(INTERFACE "oper-status", LEAF_OPER_STATE, 2),
	MAP(INTERFACE "admin-status", LEAF_ADMIN_STATE, 2),
	MAP(INTERFACE "ifindex", LEAF_INDEX, 2),
	MAP(INTERFACE "transceiver", LEAF_ALIAS, 2),
	MAP(COUNTERS "last-clear", LEAF_LAST_CLEAR, 2),
	MAP(COUNTERS "in-octets", READING_IN_BYTES, 2),
	MAP(COUNTERS "out-octets", READING_OUT_BYTES, 2),
	MAP(COUNTERS "in-pkts", READING_IN_PACKETS, 2),
	MAP(COUNTERS "in-unicast-pkts", READING_IN_PACKETS, 3),
	MAP(COUNTERS "in-multicast-pkts", READING_IN_PACKETS, 3),
	MAP(COUNTERS "in-broadcast-pkts", READING_IN_PACKETS, 3),
	MAP(COUNTERS "out-pkts", READING_OUT_PACKETS, 2),
	MAP(COUNTERS "out-unicast-pkts", READING_OUT_PACKETS, 3),
	MAP(COUNTERS "out-multicast-pkts", READING_OUT_PACKETS, 3),
	MAP(COUNTERS "out-broadcast-pkts", READING_OUT_PACKETS, 3),
	MAP(COUNTERS "in-errors", READING_IN_ERRORS, 2),
	MAP(COUNTERS "out-errors", READING_OUT_ERRORS, 2),
	MAP(COUNTERS "in-discards", READING_IN_DISCARDS, 2),
	MAP(COUNTERS "out-discards", READING_OUT_DISCARDS, 2),
	MAP(COUNTERS "in-fcs-errors", READING_CRC_ERRORS, 2),
	MAP(COUNTERS "link-transitions", READING_TRANSITIONS, 2),
	MAP(COUNTERS "carrier-transitions", READING_TRANSITIONS, 3),
	MAP(ETHERNET "port-speed", READING_SPEED_BPS, 2, .unit = UNIT_SPEED_NAME),
	MAP(ETHERNET "negotiated-port-speed", READING_SPEED_BPS, 2, .unit = UNIT_SPEED_NAME),
	MAP(ETHERNET "counters/in-crc-errors", READING_CRC_ERRORS, 3),
	MAP(ETHERNET "counters/in-symbol-error", READING_SYMBOL_ERRORS, 2),
	MAP(ETHERNET "counters/fec-corrected-blocks", READING_FEC_CORRECTED, 2),
	MAP(ETHERNET "counters/fec-uncorrectable-blocks", READING_FEC_UNCORRECTABLE, 2),
	/* OpenConfig has no PFC, and a plain pause stops a port just as well. */
	MAP(ETHERNET "counters/in-mac-pause-frames", READING_PFC_RECEIVED, 2),
	MAP(ETHERNET "counters/out-mac-pause-frames", READING_PFC_SENT, 2),
	MAP(QUEUE "dropped-pkts", READING_QUEUE_DROPS, 2),
	MAP(QUEUE "ecn-marked-pkts", READING_ECN_MARKS, 2),
	MAP(QUEUE "max-queue-len", READING_QUEUE_BYTES, 2, .watermark = true),
	MAP(TRANSCEIVER "state/fec-corrected-blocks", READING_FEC_CORRECTED, 3),
	MAP(TRANSCEIVER "state/fec-uncorrectable-blocks", READING_FEC_UNCORRECTABLE, 3),
	MAP(TRANSCEIVER "physical-channels/channel/state/input-power/instant", READING_RX_POWER_NW,
            2, .unit = UNIT_DBM),

	MAP(PORT_IN_PATH "oper_status", LEAF_OPER_STATE, 1),
	MAP(PORT_IN_PATH "admin_status", LEAF_ADMIN_STATE, 1),
	MAP(PORT_IN_PATH "alias", LEAF_ALIAS, 1),
	MAP(PORT_IN_PATH "flap_count", READING_TRANSITIONS, 1),
	MAP(SAI_PORT "IF_IN_OCTETS", READING_IN_BYTES, 1),
	MAP(SAI_PORT "IF_OUT_OCTETS", READING_OUT_BYTES, 1),
	MAP(SAI_PORT "IF_IN_UCAST_PKTS", READING_IN_PACKETS, 1),
	MAP(SAI_PORT "IF_IN_NON_UCAST_PKTS", READING_IN_PACKETS, 1),
	MAP(SAI_PORT "IF_OUT_UCAST_PKTS", READING_OUT_PACKETS, 1),
	MAP(SAI_PORT "IF_OUT_NON_UCAST_PKTS", READING_OUT_PACKETS, 1),
	MAP(SAI_PORT "IF_IN_ERRORS", READING_IN_ERRORS, 1),
	MAP(SAI_PORT "IF_OUT_ERRORS", READING_OUT_ERRORS, 1),
	MAP(SAI_PORT "IF_IN_DISCARDS", READING_IN_DISCARDS, 1),
	MAP(SAI_PORT "IF_OUT_DISCARDS", READING_OUT_DISCARDS, 1),
	MAP(SAI_PORT "DOT3_STATS_FCS_ERRORS", READING_CRC_ERRORS, 1),
	MAP(SAI_PORT "ETHER_STATS_CRC_ALIGN_ERRORS", READING_CRC_ERRORS, 4),
	MAP(SAI_PORT "DOT3_STATS_SYMBOL_ERRORS", READING_SYMBOL_ERRORS, 1),
	MAP(SAI_PORT "IF_IN_FEC_CORRECTABLE_FRAMES", READING_FEC_CORRECTED, 1),
	MAP(SAI_PORT "IF_IN_FEC_NOT_CORRECTABLE_FRAMES", READING_FEC_UNCORRECTABLE, 1),
	MAP(SAI_PORT "ECN_MARKED_PACKETS", READING_ECN_MARKS, 3),
	SAI_PFC(0),
	SAI_PFC(1),
	SAI_PFC(2),
	SAI_PFC(3),
	SAI_PFC(4),
	SAI_PFC(5),
	SAI_PFC(6),
	SAI_PFC(7),
	MAP(SAI_QUEUE "DROPPED_PACKETS", READING_QUEUE_DROPS, 1),
	MAP(SAI_QUEUE "WRED_ECN_MARKED_PACKETS", READING_ECN_MARKS, 1),
	MAP(SAI_QUEUE "CURR_OCCUPANCY_BYTES", READING_QUEUE_BYTES, 1),
	MAP(SAI_QUEUE "SHARED_WATERMARK_BYTES", READING_QUEUE_BYTES, 1, .watermark = true),
	MAP(WATCHDOG "DEADLOCK_DETECTED", READING_PFC_STORMS, 1),
	MAP(WATCHDOG "DEADLOCK_RESTORED", READING_PFC_RESTORED, 1),

	MAP("/interface/oper-state", LEAF_OPER_STATE, 5),
	MAP("/interface/admin-state", LEAF_ADMIN_STATE, 5),
	MAP("/interface/ifindex", LEAF_INDEX, 5),
	MAP(SR_LINUX "last-clear", LEAF_LAST_CLEAR, 5),
	MAP(SR_LINUX "in-octets", READING_IN_BYTES, 5),
	MAP(SR_LINUX "out-octets", READING_OUT_BYTES, 5),
	MAP(SR_LINUX "in-unicast-packets", READING_IN_PACKETS, 5),
	MAP(SR_LINUX "in-multicast-packets", READING_IN_PACKETS, 5),
	MAP(SR_LINUX "in-broadcast-packets", READING_IN_PACKETS, 5),
	MAP(SR_LINUX "out-unicast-packets", READING_OUT_PACKETS, 5),
	MAP(SR_LINUX "out-multicast-packets", READING_OUT_PACKETS, 5),
	MAP(SR_LINUX "out-broadcast-packets", READING_OUT_PACKETS, 5),
	MAP(SR_LINUX "in-error-packets", READING_IN_ERRORS, 5),
	MAP(SR_LINUX "out-error-packets", READING_OUT_ERRORS, 5),
	MAP(SR_LINUX "in-discarded-packets", READING_IN_DISCARDS, 5),
	MAP(SR_LINUX "out-discarded-packets", READING_OUT_DISCARDS, 5),
	MAP(SR_LINUX "in-fcs-error-packets", READING_CRC_ERRORS, 5),
	MAP(SR_LINUX "carrier-transitions", READING_TRANSITIONS, 5),
};

const size_t n_model_mappings = ARRAY_SIZE(model_mappings);
