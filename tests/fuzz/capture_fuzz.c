/* pcap, pcapng, gzip and the link layers. */
#include "common/base/units.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/capture_literals.h"

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct error error = {0};
	struct capture *capture = capture_of(bytes, length, &error);
	struct capture_packet packet;
	enum capture_result result = CAPTURE_DAMAGED;

	while (capture && (result = capture_next(capture, &packet, &error)) == CAPTURE_PACKET)
		fuzz_touch(packet.payload.at, packet.payload.left);
	assert(result == CAPTURE_END || error.text[0]);
	capture_close(capture);
}

void fuzz_write_seeds(void)
{
	static const char *const captures[] = {PCAPNG, PCAP_LITTLE, PCAP_BIG};
	uint8_t bytes[CAPTURE_ROOM], packed[CAPTURE_ROOM];

	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		size_t length = hex_read(captures[i], bytes);

		fuzz_seed(bytes, length);
		fuzz_seed(packed, bytes_gzip(packed, bytes, length));
	}
}
