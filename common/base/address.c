#include "common/base/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/random.h"
#include "common/base/text.h"

#define FIRST_SLOTS 256

/* Open addressing, at most half full. An outgrown one is kept, since readers may be in it. */
struct index {
	struct index *outgrown;
	uint32_t mask;
	_Atomic uint32_t slots[];
};

static struct {
	pthread_mutex_t adding;
	struct index *_Atomic index;
	uint8_t (*bytes)[IPV6_ADDRESS_BYTES]; /* by number; pages are touched as it fills */
	_Atomic uint32_t count;
} table = {.adding = PTHREAD_MUTEX_INITIALIZER};

static uint32_t hash_of(const uint8_t *bytes)
{
	uint64_t words[2];

	memcpy(words, bytes, sizeof(words));
	return random_mix(random_mix(le64toh(words[0])) + le64toh(words[1]));
}

uint32_t address_find_ipv6(const uint8_t *bytes)
{
	const struct index *index = table.index;

	for (uint32_t at = hash_of(bytes); index; at++) {
		uint32_t number = index->slots[at & index->mask];

		if (!number || memcmp(table.bytes[number], bytes, IPV6_ADDRESS_BYTES) == 0)
			return number;
	}
	return 0;
}

static void enter(struct index *index, uint32_t number)
{
	uint32_t at = hash_of(table.bytes[number]);

	while (index->slots[at & index->mask])
		at++;
	index->slots[at & index->mask] = number;
}

static bool make_room(void)
{
	struct index *old = table.index;

	if (!table.bytes)
		table.bytes = calloc(ADDRESSES_MAX + 1, sizeof(*table.bytes));
	if (!table.bytes || table.count == ADDRESSES_MAX)
		return false;
	if (old && table.count <= old->mask / 2)
		return true;

	size_t slots = old ? 2 * ((size_t)old->mask + 1) : FIRST_SLOTS;
	struct index *index = calloc(1, sizeof(*index) + slots * sizeof(*index->slots));

	if (!index)
		return false;
	index->outgrown = old;
	index->mask = slots - 1;
	for (uint32_t number = 1; number <= table.count; number++)
		enter(index, number);
	table.index = index;
	return true;
}

uint32_t address_add(unsigned version, const uint8_t *bytes)
{
	uint32_t number = address_find(version, bytes);

	if (number || version != 6)
		return number;
	pthread_mutex_lock(&table.adding);
	number = address_find_ipv6(bytes);
	if (!number && make_room()) {
		number = table.count + 1;
		memcpy(table.bytes[number], bytes, IPV6_ADDRESS_BYTES);
		table.count = number;
		enter(table.index, number);
	}
	pthread_mutex_unlock(&table.adding);
	return number;
}

int address_parse(const char *text, uint32_t *address)
{
	uint8_t bytes[IPV6_ADDRESS_BYTES];
	unsigned version = text_to_ip(text, bytes);

	*address = address_add(version, bytes);
	if (*address)
		return 0;
	return version == 6 ? -ENOSPC : -EINVAL;
}

int address_parse_prefix(const char *text, uint32_t *address, unsigned *length)
{
	const char *slash = strchr(text, '/');
	char host[ADDRESS_TEXT_SIZE];
	uint64_t bits;

	if (!slash || slash - text >= ADDRESS_TEXT_SIZE ||
	    text_to_uint(slash + 1, 1, strchr(text, ':') ? 128 : 32, &bits))
		return -EINVAL;
	snprintf(host, sizeof(host), "%.*s", (int)(slash - text), text);
	*length = bits;
	return address_parse(host, address);
}

int address_find_text(const char *text, uint32_t *address)
{
	uint8_t bytes[IPV6_ADDRESS_BYTES];
	unsigned version = text_to_ip(text, bytes);

	*address = address_find(version, bytes);
	return version ? 0 : -EINVAL;
}

const uint8_t *address_ipv6(uint32_t address)
{
	static const uint8_t unspecified[IPV6_ADDRESS_BYTES];

	return address - 1 < table.count ? table.bytes[address] : unspecified;
}

unsigned address_to_bytes(uint32_t address, uint8_t bytes[IPV6_ADDRESS_BYTES])
{
	uint32_t wire = htonl(address);

	memcpy(bytes, address_ipv6(address), IPV6_ADDRESS_BYTES);
	if (!address_is_ipv6(address))
		memcpy(bytes, &wire, sizeof(wire));
	return address_version(address);
}

const char *address_text(uint32_t address, char text[ADDRESS_TEXT_SIZE])
{
	return address_is_ipv6(address) ? text_from_ipv6(address_ipv6(address), text)
	                                : text_from_ipv4(address, text);
}

uint32_t address_hash(uint32_t address)
{
	return address_is_ipv6(address) ? hash_of(address_ipv6(address)) : address;
}

/* The bits of one byte of an address that lie within a prefix. */
static uint8_t prefix_mask(unsigned byte, unsigned length)
{
	if (length <= 8 * byte)
		return 0;
	return length >= 8 * byte + 8 ? 0xff : 0xff00 >> length % 8;
}

bool address_same_prefix(uint32_t a, uint32_t b, unsigned length)
{
	uint8_t left[IPV6_ADDRESS_BYTES], right[IPV6_ADDRESS_BYTES];

	if (address_to_bytes(a, left) != address_to_bytes(b, right))
		return false;
	for (unsigned i = 0; i < IPV6_ADDRESS_BYTES; i++)
		if ((left[i] ^ right[i]) & prefix_mask(i, length))
			return false;
	return true;
}

bool address_begins_prefix(uint32_t address, unsigned length)
{
	uint8_t bytes[IPV6_ADDRESS_BYTES];

	address_to_bytes(address, bytes);
	for (unsigned i = 0; i < IPV6_ADDRESS_BYTES; i++)
		if (bytes[i] & ~prefix_mask(i, length))
			return false;
	return true;
}

bool address_is_link_local(uint32_t address)
{
	const uint8_t *bytes = address_ipv6(address);

	return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

bool address_is_routable(uint32_t address)
{
	const uint8_t *bytes = address_ipv6(address);

	/* ::/16 holds the unspecified address, the loopback, and IPv4 in disguise. */
	if (address_is_ipv6(address))
		return (bytes[0] || bytes[1]) && bytes[0] != 0xff &&
		       !address_is_link_local(address);
	return address && address >> 24 != IN_LOOPBACKNET && !IN_MULTICAST(address) &&
	       address != UINT32_MAX;
}
