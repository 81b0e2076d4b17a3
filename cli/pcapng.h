/*
 * Reads pcapng. libpcap cannot once the interfaces differ in link type or snapshot length, as they
 * do in most merged captures.
 */
#pragma once

#include <stdio.h>

#include "cli/capture.h"

#define PCAPNG_FIRST_BYTE 0x0a

struct pcapng;

struct pcapng_packet {
	uint16_t link_type; /* as files number them */
	uint64_t unix_ns;
	struct cursor bytes; /* valid until the next read */
};

/* Reads the first block, and leaves the file to the caller. Returns NULL with a message. */
struct pcapng *pcapng_open(FILE *file, struct error *error);
/* Accepts NULL. */
void pcapng_close(struct pcapng *pcapng);

/* CAPTURE_DAMAGED comes with its cause in *error. */
enum capture_result pcapng_next(struct pcapng *pcapng, struct pcapng_packet *packet,
                                struct error *error);
