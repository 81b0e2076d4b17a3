#include "localizer/api/fault_metrics.h"

#include <math.h>
#include <string.h>

#include "localizer/api/metric_text.h"
#include "localizer/locate/fault.h"
#include "localizer/report/severity.h"

#define SECONDS_PER_HOUR 3600

struct fault_tally {
	size_t open[FAULT_KINDS], alerting[FAULT_KINDS][SEVERITIES];
	size_t silenced, unacknowledged;
	double gpu_hours;
	json_t *jobs; /* as a set of names */
};

static void count(struct fault_tally *tally, const json_t *fault)
{
	const char *kind_name = json_string_value(json_object_get(fault, "kind"));
	bool silenced = fault_is_silenced(fault);
	json_t *job;
	size_t i;

	for (enum fault_kind kind = 0; kind_name && kind < FAULT_KINDS; kind++) {
		if (strcmp(kind_name, fault_kind_name(kind)) != 0)
			continue;
		tally->open[kind]++;
		tally->alerting[kind][fault_severity(fault)] += !silenced;
	}
	tally->silenced += silenced;
	tally->unacknowledged +=
		!silenced && !json_is_object(json_object_get(fault, "acknowledged"));
	tally->gpu_hours +=
		json_number_value(json_object_get(json_object_get(fault, "cost"), "gpu_hours"));
	json_array_foreach(json_object_get(fault, "jobs"), i, job)
		json_object_set_new(tally->jobs, json_string_value(json_object_get(job, "name")),
		                    json_true());
}

static void write_tally(FILE *out, const struct fault_tally *tally)
{
	const struct own_counter gauges[] = {
		{"faults_silenced", "Open faults under a silence", tally->silenced, true},
		{"faults_unacknowledged", "Open faults that are neither silenced nor acknowledged",
	         tally->unacknowledged, true},
		{"faults_cost_gpu_seconds", "GPU time lost to the open faults, where it is known",
	         llround(tally->gpu_hours * SECONDS_PER_HOUR), true},
		{"jobs_affected", "Jobs that the open faults hurt or may hurt",
	         json_object_size(tally->jobs), true},
	};
	char name[METRIC_NAME_SIZE];

	metric_declare(out, name, "", "faults_open", true, "Open faults");
	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		fprintf(out, "%s{kind=\"%s\"} %zu\n", name, fault_kind_name(kind),
		        tally->open[kind]);
	metric_declare(out, name, "", "faults_alerting", true, "Open faults that are not silenced");
	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		for (enum severity severity = 0; severity < SEVERITIES; severity++)
			fprintf(out, "%s{kind=\"%s\",severity=\"%s\"} %zu\n", name,
			        fault_kind_name(kind), severity_names[severity],
			        tally->alerting[kind][severity]);
	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
		metric_write(out, "", &gauges[i]);
}

void fault_metrics_write(FILE *out, const json_t *open_faults)
{
	struct fault_tally tally = {.jobs = json_object()};
	json_t *fault;
	size_t i;

	json_array_foreach(open_faults, i, fault)
		count(&tally, fault);
	write_tally(out, &tally);
	json_decref(tally.jobs);
}
