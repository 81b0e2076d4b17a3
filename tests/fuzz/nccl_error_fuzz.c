/* Pasted NCCL errors, and the times in them. */
#include <string.h>

#include "localizer/explain/nccl_error.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct nccl_error error, again;

	if (nccl_error_find((const char *)bytes, length, &error) == 0)
		return;
	assert(error.offset + error.length <= length);
	/* The command sends only this part on, so it must hold an error by itself. */
	assert(nccl_error_find((const char *)bytes + error.offset, error.length, &again));
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"[2026-01-05 03:12:45.1+01:00] gpu01:7:9 [3] ib.cc:1 NCCL WARN NET/IB: Got "
		"completion from "
		"peer 10.0.0.2<4021> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=0 localGid "
		"::ffff:10.1.0.1 remoteGids::ffff:10.1.0.2 hca mlx5_3\n",
		"NET/IB : Got completion with error 5, opcode 1\nNET/IB : Got completion with "
		"error 12"};

	for (size_t i = 0; i < sizeof(seeds) / sizeof(seeds[0]); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
