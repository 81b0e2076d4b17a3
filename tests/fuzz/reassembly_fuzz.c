#include "common/telemetry/reassembly.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/literals.h"

#define IS_IPV6 1
#define EIGHT "0102030405060708 "

static void take_fragment(void *reassembly, const struct fuzz_packet *packet)
{
	struct cursor cursor = packet->bytes;
	struct ip_header ip;

	if (reassembly_read_ip(reassembly, &cursor,
	                       packet->choices & IS_IPV6 ? ETHER_IPV6 : ETHER_IPV4, &ip,
	                       packet->now_ns))
		return;
	assert(cursor.left <= ip.payload_bytes && !ip.later_fragment);
	fuzz_touch(cursor.at, cursor.left);
	fuzz_touch(ip.source, ip.version == 6 ? 16 : 4);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct telemetry_losses losses = {0};
	struct reassembly *reassembly = reassembly_new(2, &losses);

	assert(reassembly);
	fuzz_each_packet(bytes, length, take_fragment, reassembly);
	reassembly_expire(reassembly, UINT64_MAX);
	reassembly_free(reassembly);
}

void fuzz_write_seeds(void)
{
	static const char *const fragments[][3] = {
		{"4500001c 00070002 402f0000" ADDRESSES4 EIGHT,
	         "4500001c 00072000 402f0000" ADDRESSES4 EIGHT,
	         "4500001c 00072001 402f0000" ADDRESSES4 EIGHT},
		{"60000000 00102c40" ADDRESSES6 "3c000010 00000007" EIGHT,
	         "60000000 00102c40" ADDRESSES6 "3c000001 00000007 11000104 00000000",
	         "60000000 00102c40" ADDRESSES6 "3c000009 00000007" EIGHT}};
	uint8_t bytes[DATAGRAM_MAX];

	for (unsigned family = 0; family <= IS_IPV6; family++) {
		for (size_t i = 0; i < ARRAY_SIZE(fragments[0]); i++)
			fuzz_seed_packet(bytes, hex_read(fragments[family][i], bytes), family);
		fuzz_seed_end();
	}
}
