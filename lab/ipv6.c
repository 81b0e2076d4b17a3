#include "lab/ipv6.h"

#include <string.h>

#include "common/base/address.h"

uint32_t ipv6_of_plan(uint32_t ipv4)
{
	const uint8_t bytes[IPV6_ADDRESS_BYTES] = {
		0x20, 0x01, 0x0d, 0xb8, ipv4 >> 24, ipv4 >> 16, 0, ipv4 >> 8, [15] = ipv4};

	return address_add(6, bytes);
}

unsigned ipv6_length_of_plan(unsigned ipv4_length)
{
	return ipv4_length + (ipv4_length <= 16 ? 32 : ipv4_length <= 24 ? 40 : 96);
}

static bool renumber(json_t *device)
{
	const char *given = json_string_value(json_object_get(device, "address"));
	char text[ADDRESS_TEXT_SIZE];
	uint32_t address;

	if (!given || address_parse(given, &address) || address_is_ipv6(address))
		return true;
	return json_object_set_new(device, "address",
	                           json_string(address_text(ipv6_of_plan(address), text))) == 0;
}

static bool keep_as_mirror_source(json_t *device)
{
	json_t *addition =
		json_pack("{s{sO*}}", "mirror", "source", json_object_get(device, "address"));
	bool done = json_object_update_recursive(device, addition) == 0;

	json_decref(addition);
	return done;
}

static bool renumber_host(json_t *host, bool ipv4_mirrors)
{
	const char *role = json_string_value(json_object_get(host, "role"));
	bool keeps = ipv4_mirrors && role && strcmp(role, "probe-server") == 0, done = true;
	json_t *nic;
	size_t i;

	json_array_foreach(json_object_get(host, "nics"), i, nic)
		done &= (keeps && i % 2) || renumber(nic);
	return done;
}

bool ipv6_renumber(json_t *topology, bool ipv4_mirrors)
{
	bool done = true;
	json_t *device;
	size_t i;

	json_array_foreach(json_object_get(topology, "switches"), i, device)
		done &= (!ipv4_mirrors || keep_as_mirror_source(device)) && renumber(device);
	json_array_foreach(json_object_get(topology, "hosts"), i, device)
		done &= renumber_host(device, ipv4_mirrors);
	return done;
}
