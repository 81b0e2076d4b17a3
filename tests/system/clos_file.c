/* Prints the topology file of a three-tier fabric with PODS * WIDTH * WIDTH NICs on eight rails. */
#include <stdio.h>

#include "common/base/text.h"
#include "lab/clos.h"

int main(int argc, char **argv)
{
	struct error error = {"usage: clos_file PODS WIDTH"};
	uint64_t pods, width;
	json_t *topology = NULL;

	if (argc == 3 && text_to_uint(argv[1], 1, UINT16_MAX, &pods) == 0 &&
	    text_to_uint(argv[2], 1, UINT16_MAX, &width) == 0)
		topology = clos_topology(&(struct clos){.planes = 1,
		                                        .pods = pods,
		                                        .leaves = width,
		                                        .spines = width,
		                                        .cores = width,
		                                        .parallel = 1,
		                                        .hosts = width,
		                                        .rails = 8},
		                         &error);
	if (!topology) {
		fprintf(stderr, "%s\n", error.text);
		return 2;
	}
	return json_dumpf(topology, stdout, JSON_COMPACT) || fflush(stdout);
}
