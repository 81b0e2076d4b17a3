/*
 * An address of either IP version in 32 bits, so that tables and records stay small.
 *
 * 0 is none. An IPv4 address is itself, in host order. An IPv6 address is its number in a table
 * of the process, which falls in 0.0.0.0/8, where no device lives. Equal addresses have equal
 * numbers, but only within one process: store and send the text or the bytes. The table only
 * grows. Any thread may call anything here, and only adding takes a lock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ADDRESS_TEXT_SIZE 46
#define IPV6_ADDRESS_BYTES 16
/* Different IPv6 addresses in a process's life. Each takes 24 to 48 bytes. */
#define ADDRESSES_MAX (1U << 22)

static inline bool address_is_ipv6(uint32_t address)
{
	return address - 1 < 0xffffffU;
}

static inline unsigned address_version(uint32_t address)
{
	return address_is_ipv6(address) ? 6 : 4;
}

static inline unsigned address_bits(uint32_t address)
{
	return address_is_ipv6(address) ? 128 : 32;
}

/* These add to the table. They return 0, -EINVAL, or -ENOSPC if it is full. */
int address_parse(const char *text, uint32_t *address);
/* "ADDRESS/LENGTH", with a length from 1 to address_bits(). */
int address_parse_prefix(const char *text, uint32_t *address, unsigned *length);
/* From 4 or 16 bytes in network order. Returns 0 if the table is full. */
uint32_t address_add(unsigned version, const uint8_t *bytes);

/* For packets and queries, which must not fill the table: an IPv6 address not in it is 0. */
uint32_t address_find_ipv6(const uint8_t *bytes);

static inline uint32_t address_find(unsigned version, const uint8_t *bytes)
{
	if (version == 4 && bytes[0])
		return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
	return version == 6 ? address_find_ipv6(bytes) : 0;
}

/* Returns 0 or -EINVAL. */
int address_find_text(const char *text, uint32_t *address);

/* IPv6 is written in the short form of RFC 5952. */
const char *address_text(uint32_t address, char text[ADDRESS_TEXT_SIZE]);
/* The 16 bytes of an IPv6 address, valid for ever. */
const uint8_t *address_ipv6(uint32_t address);
/* In network order and followed by zeros. Returns the version. */
unsigned address_to_bytes(uint32_t address, uint8_t bytes[IPV6_ADDRESS_BYTES]);
/* The same in every process, and an IPv4 address's is itself. */
uint32_t address_hash(uint32_t address);

/* Whether both are of one version and agree in their first bits. */
bool address_same_prefix(uint32_t a, uint32_t b, unsigned length);
/* Whether all bits after the first ones are zero. */
bool address_begins_prefix(uint32_t address, unsigned length);
/* IPv6 only: fe80::/10. */
bool address_is_link_local(uint32_t address);
/* Whether a device could have it, and be reached by it from another link. */
bool address_is_routable(uint32_t address);
