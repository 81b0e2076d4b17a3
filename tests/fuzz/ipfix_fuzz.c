/* IPFIX and NetFlow v9. */
#include "tests/fuzz/exports.h"
#include "tests/unit/ipfix_literals.h"

void fuzz_one(const uint8_t *bytes, size_t length)
{
	read_exports(bytes, length);
}

void fuzz_write_seeds(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(rich); i++) {
		seed_datagram(rich[i]);
		fuzz_seed_end();
	}
	seed_datagram(IPFIX(DATA));
	seed_datagram(IPFIX(TEMPLATE DATA));
	seed_datagram(IPFIX("0002 [0101 0000]" DATA));
	seed_datagram(IPFIX(TEMPLATE6 DATA6 SAMPLED));
	fuzz_seed_end();
}
