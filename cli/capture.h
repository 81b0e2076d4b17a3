/* Reads pcap and pcapng files, and hides their link types. */
#pragma once

#include "common/base/error.h"
#include "common/wire/packet.h"

struct capture;

struct capture_packet {
	uint64_t frame; /* from 1 */
	uint64_t unix_ns;
	enum drop drop;        /* set if the link layer is unreadable */
	uint16_t ether_type;   /* after any tags */
	struct cursor payload; /* after the link layer; valid until the next read */
};

enum capture_result {
	CAPTURE_PACKET,
	CAPTURE_END,
	CAPTURE_CUT_OFF, /* it ends inside a packet, as when its writer was killed */
	CAPTURE_DAMAGED,
};

/* "-" is standard input. Returns NULL with a message in *error. The path must outlive it. */
struct capture *capture_open(const char *path, struct error *error);
/* Accepts NULL. */
void capture_close(struct capture *capture);

/* CAPTURE_CUT_OFF and CAPTURE_DAMAGED come with a message in *error. */
enum capture_result capture_next(struct capture *capture, struct capture_packet *packet,
                                 struct error *error);
