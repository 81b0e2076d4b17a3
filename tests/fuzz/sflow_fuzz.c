#include "tests/fuzz/exports.h"
#include "tests/unit/sflow_literals.h"

void fuzz_one(const uint8_t *bytes, size_t length)
{
	read_exports(bytes, length);
}

void fuzz_write_seeds(void)
{
	seed_datagram(EVERYTHING);
	fuzz_seed_end();
	seed_datagram(ONE FLOW);
	seed_datagram(ONE FLOW_WITH("00000001", HEADER_OF("0000000c", ROCE6, "")));
	fuzz_seed_end();
	seed_datagram(TWO "00000003 (00000009 00000000 00000065 00001000 00002000 00000003"
	                  "00000000 00000065 00000000 00000066 00000001" HEADER ")"
	                  "00000004 (00000009 00000000 00000065 00000001" INTERFACE ")");
	fuzz_seed_end();
}
