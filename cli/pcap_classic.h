/* Reads pcap in place. libpcap copies each packet twice, which takes a fifth of a flow meter's
 * time. */
#pragma once

#include "cli/capture_file.h"

struct pcap_classic {
	bool little_endian;
	uint8_t record_header_bytes;
	uint16_t link_type;
	uint32_t tick_ns;
};

/* Reads the file's header. Returns false if it has none. */
bool pcap_classic_start(struct pcap_classic *pcap, struct capture_file *file);

/* CAPTURE_DAMAGED comes with its cause in *error. */
enum capture_result pcap_classic_next(const struct pcap_classic *pcap, struct capture_file *file,
                                      struct capture_frame *frame, struct error *error);
