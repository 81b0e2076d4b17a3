/* A simulation as its JSON file describes it; docs/simulator.md has the format. */
#pragma once

#include "lab/sim/fabric.h"

#define SCENARIO_FILE_MAX_BYTES (1U << 20)
/* Virtual time starts here, since the cores take 0 to mean "never". */
#define SCENARIO_START_NS (1000 * NS_PER_S)

struct scenario {
	struct topology *topology; /* what the operator has told Faultline */
	struct plane planes[PLANES_MAX];
	unsigned n_planes;
	uint64_t seed, duration_ns, clear_after_ns;

	/* What the fabric really does. */
	struct fabric_settings settings;
	struct switch_traits *switches;
	enum host_habit *habits; /* by node */
	struct defect defects[DEFECTS_MAX];
	unsigned n_defects;
};

/* A relative topology file starts at `folder`. Returns NULL with a message in *error. */
struct scenario *scenario_from_json(json_t *root, const char *folder, struct error *error);
/* Accepts NULL. */
void scenario_free(struct scenario *scenario);

/* Reads one element of "faults". */
void scenario_read_defect(const struct topology *topology, const struct field *object,
                          struct defect *defect);
