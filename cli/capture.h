/* Reads pcap and pcapng files, gzipped or not, and hides their link types. */
#pragma once

#include "cli/capture_file.h"
#include "common/wire/packet.h"

struct capture;

struct capture_packet {
	uint64_t frame; /* from 1 */
	uint64_t unix_ns;
	enum drop drop;        /* set if the link layer is unreadable */
	uint16_t ether_type;   /* after any tags */
	struct cursor payload; /* after the link layer; valid until the next read */
};

/* "-" is standard input. Returns NULL with a message in *error. The path must outlive it. */
struct capture *capture_open(const char *path, struct error *error);
/* Accepts NULL. */
void capture_close(struct capture *capture);

/* CAPTURE_CUT_OFF and CAPTURE_DAMAGED come with a message in *error. */
enum capture_result capture_next(struct capture *capture, struct capture_packet *packet,
                                 struct error *error);
