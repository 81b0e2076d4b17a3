/* The logs of nccl-tests, as text and as JSON, through to their verdict. */
#include <string.h>

#include "cli/nccl_verdict.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct nccl_log log;
	struct error error;

	if (nccl_log_read(&log, (const char *)bytes, length, &error) == 0) {
		json_t *verdict = nccl_verdict(&log, &(struct acceptance_limits){.p99_ratio = 1.1});

		assert(json_array_size(json_object_get(verdict, "runs")) == log.n_runs);
		json_decref(verdict);
	}
	nccl_log_fini(&log);
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"# Collective test starting: all_reduce_perf\n"
		"#  Rank  0 Group  0 Pid 7 on gpu01 device  0\n"
		"# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
		" 4194304 8 float sum -1 1.6e+07 1.0 2.0 0 35.3 1.0 2.0 N/A\n"
		" 8388608 8 float sum -1gpu01:7:7 [0] NCCL INFO x\n 9 1 1 0 9 1 1 0\n"
		"# Out of bounds values : 0 OK\ngpu01: Test NCCL failure common.cu:401\n",
		"{\"args\": [\"a/b\"], \"config\": {\"devices\": [{\"hostname\": \"a\"}]}, "
		"\"results\": [{\"size\": 8, \"in_place\": {\"time\": 3.5, \"bus_bw\": 1}}], "
		"\"out_of_bounds\": {\"okay\": true}}"};

	for (size_t i = 0; i < 2; i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
