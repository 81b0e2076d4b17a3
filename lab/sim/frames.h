/* What simulated switches and hosts do to the bytes of a frame. */
#pragma once

#include "common/wire/mirror.h"
#include "common/wire/probe.h"

#define COPY_HEADERS_MAX (ETHERNET_BYTES + IPV4_BYTES + 32)
#define COPY_FRAME_MAX (COPY_HEADERS_MAX + PROBE_FRAME_MAX)

struct copy_fields {
	enum mirror_format format;
	uint32_t source, destination;
	uint32_t sequence, index;
	uint64_t clock_ns;
	bool egress, truncated;
};

/* The bytes that a format puts between the outer IP header and the mirrored frame. */
uint32_t frames_copy_overhead(enum mirror_format format);
/* Writes a mirror copy of at most COPY_FRAME_MAX bytes and returns its length. */
size_t frames_write_copy(uint8_t *copy, const struct copy_fields *fields, const uint8_t *frame,
                         size_t length);

/* Turns a frame with a bare TCP SYN into the RST that a kernel answers; returns its length. */
size_t frames_answer(uint8_t *frame);

/* Returns false if the TTL has run out. */
bool frames_decrement_ttl(uint8_t *ip);
/* Whether the IPv4 header's checksum is right. */
bool frames_header_intact(const uint8_t *ip);
