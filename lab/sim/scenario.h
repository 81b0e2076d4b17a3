/* A simulation as its JSON file describes it; docs/simulator.md has the format. */
#pragma once

#include "lab/sim/fabric.h"
#include "lab/workload.h"
#include "localizer/jobs/job.h"

#define SCENARIO_FILE_MAX_BYTES (1U << 20)
/* Virtual time starts here, since the cores take 0 to mean "never". */
#define SCENARIO_START_NS (1000 * NS_PER_S)

#define UPSETS_MAX 32
#define SCENARIO_JOBS_MAX 16

/* Trouble with a switch's telemetry, and none with its forwarding. */
struct upset {
	enum {
		UPSET_CLEAR,   /* its counters go to 0 as it begins */
		UPSET_RESTART, /* its agent is silent, and then begins anew */
		UPSET_STALE,   /* its agent is silent, and then goes on */
		UPSET_FREEZE,  /* its agent repeats the same values */
	} kind;
	struct defect when; /* the switch and the times */
};

struct telemetry_plan {
	uint64_t sflow_period_ns, gnmi_period_ns; /* 0 for none */
	bool in_band, drop_notices, pause_duration, background;
	struct upset upsets[UPSETS_MAX];
	unsigned n_upsets;
};

struct scenario_job {
	struct job *job;
	struct workload workload;
};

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
	struct telemetry_plan telemetry;
	struct scenario_job jobs[SCENARIO_JOBS_MAX];
	unsigned n_jobs;
	uint32_t job_sampling; /* one in how many of their packets; 0 for mirrors */
};

/* The longer of the two; 0 if switches export nothing. */
static inline uint64_t scenario_export_period_ns(const struct scenario *scenario)
{
	return MAX_OF(scenario->telemetry.sflow_period_ns, scenario->telemetry.gnmi_period_ns);
}

/* A relative topology file starts at `folder`. Returns NULL with a message in *error. */
struct scenario *scenario_from_json(json_t *json, const char *folder, struct error *error);
/* Likewise from a file ("-" is standard input); the message names the line. */
struct scenario *scenario_load(const char *path, struct error *error);
/* Accepts NULL. */
void scenario_free(struct scenario *scenario);

/* Reads one element of "faults". */
void scenario_read_defect(const struct topology *topology, const struct field *object,
                          struct defect *defect);

/* Reads one element of "upsets", for which there must be room. */
void scenario_add_upset(struct scenario *scenario, const struct field *object);

/* Likewise of "jobs". */
void scenario_add_job(struct scenario *scenario, const struct field *object);

#define DEFECT_TEXT_SIZE (2 * COMPONENT_TEXT_SIZE + 512)

/* The name of an effect in a scenario file. */
const char *scenario_effect_name(enum effect effect);
/* "leaf1:swp1 to spine0:swp5 drops 1% of packets larger than 1400 bytes, from 2 s". */
const char *scenario_defect_text(const struct topology *topology, const struct defect *defect,
                                 char text[DEFECT_TEXT_SIZE]);
