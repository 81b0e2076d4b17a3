/* Scores `faultline localize`'s inference on generated traces of a k=10 fat tree. */
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "lab/clos.h"
#include "tests/bench/traces.h"

int main(int argc, char **argv)
{
	static const struct clos fat_tree = {.planes = 1,
	                                     .pods = 10,
	                                     .leaves = 5,
	                                     .spines = 5,
	                                     .cores = 5,
	                                     .parallel = 1,
	                                     .hosts = 15,
	                                     .rails = 1};
	uint64_t flows, faults, traces, seed;
	struct trace_score score = {0};
	struct error error;

	if (argc != 5 || text_to_uint(argv[1], 1, TRACE_PATHS_MAX, &flows) ||
	    text_to_uint(argv[2], 0, CAUSES_MAX, &faults) ||
	    text_to_uint(argv[3], 1, 100000, &traces) ||
	    text_to_uint(argv[4], 0, UINT32_MAX, &seed)) {
		fprintf(stderr, "usage: pathloss_bench FLOWS FAULTS TRACES SEED\n");
		return 2;
	}

	json_t *json = clos_topology(&fat_tree, &error);
	struct topology *topology =
		json ? topology_from_json(json, ADDRESSES_REQUIRED, &error) : NULL;

	json_decref(json);
	if (!topology) {
		fprintf(stderr, "pathloss_bench: %s\n", error.text);
		return 1;
	}
	for (uint64_t i = 0; i < traces; i++)
		traces_try(topology, (struct trace_trial){{flows, 7}, 1e-4, faults}, seed << 32 | i,
		           &score);
	printf("{\"injected\": %u, \"reported\": %u, \"exact\": %u, \"within\": %u, "
	       "\"confidence\": %.1f}\n",
	       score.injected, score.reported, score.exact, score.within, score.confidence);
	topology_free(topology);
	return 0;
}
