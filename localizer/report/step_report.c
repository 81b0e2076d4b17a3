#include "localizer/report/step_report.h"

#include "common/flows/record.h"

#define BYTES_PER_GB 1e9
/* Of the gaps between messages, the share from which flowlet balancing is of little use. */
#define SHORT_GAPS_MOSTLY 0.9

static const char *const source_names[] = {"mirror", "samples", "nccl-tests"};

/* For these, 0 means unknown. */
static json_t *milliseconds(double ns)
{
	return ns > 0 ? report_rounded(ns / NS_PER_MS, 6) : json_null();
}

static json_t *gigabytes(double bytes)
{
	return bytes > 0 ? report_rounded(bytes / BYTES_PER_GB, 3) : json_null();
}

static json_t *share(double part, double whole)
{
	return whole > 0 ? report_rounded(part / whole, 4) : json_null();
}

static json_t *report_quantiles(struct quantiles ns)
{
	return json_pack("{so so}", "p50", milliseconds(ns.p50), "p99", milliseconds(ns.p99));
}

static json_t *report_step(const struct reporter *reporter, const struct step *step)
{
	return json_pack("{sI ss so so so so sI sI so so so}", "number", (json_int_t)step->number,
	                 "kind", step_kind_name(step->kind), "ended_at",
	                 report_time(reporter, step->end_ns), "step_ms",
	                 milliseconds((double)step->duration_ns), "start_gap_ms",
	                 milliseconds((double)step->start_gap_ns), "exposed_ms",
	                 milliseconds((double)step->exposed_ns), "bytes", (json_int_t)step->bytes,
	                 "outside_bytes", (json_int_t)step->outside_bytes, "bus_gb_per_s",
	                 gigabytes(step->bus_bytes_per_s), "ecn_share",
	                 share(step->ecn_marks, step->packets), "late_ms",
	                 milliseconds((double)step->lateness_ns));
}

static json_t *report_stragglers(const struct reporter *reporter, const struct series *series)
{
	json_t *list = json_array();
	char name[PORT_TEXT_SIZE];

	for (const struct straggler *late = series->stragglers;
	     late < series->stragglers + series->n_stragglers; late++)
		list = report_append(
			list,
			json_pack("{so ss si so}", "rank",
		                  late->rank == NONE ? json_null() : json_integer(late->rank),
		                  "nic", topology_nic_name(reporter->topology, late->nic, name),
		                  "steps", (int)late->steps, "late_ms",
		                  milliseconds((double)late->late_ns)));
	return list;
}

static json_t *add_finding(json_t *findings, bool found, const char *kind, json_t *text)
{
	if (found)
		return report_append(findings, json_pack("{ss so}", "kind", kind, "text", text));
	json_decref(text);
	return findings;
}

static json_t *add_count(json_t *findings, const struct series *series, enum step_kind kind,
                         const char *what)
{
	uint32_t count = series->summary.kinds[kind];

	return add_finding(findings, count, step_kind_name(kind),
	                   json_sprintf("%u of %u steps %s", count, series->n_steps, what));
}

static json_t *report_findings(const struct series *series)
{
	const struct series_summary *sum = &series->summary;
	json_t *list = json_array();

	list = add_finding(
		list, sum->collapsed, "collapse",
		json_sprintf(
			"Bus bandwidth has collapsed: it was up to %.1f GB/s, and is down to %.1f",
			sum->bus_best / BYTES_PER_GB, sum->bus_worst / BYTES_PER_GB));
	list = add_count(list, series, STEP_SLOW_NETWORK, "took long because transfers did");
	list = add_count(list, series, STEP_STRAGGLER, "waited for ranks that computed longer");
	list = add_count(list, series, STEP_SLOW_COMPUTE,
	                 "took long on all ranks, while transfers did not");
	list = add_finding(list, sum->oscillation_steps, "oscillation",
	                   json_sprintf("Step time swings by %.0f%% every %u steps",
	                                100 * sum->oscillation_share, sum->oscillation_steps));
	list = add_finding(
		list, sum->ecn_builds_up, "ecn",
		json_sprintf("ECN marks are building up, from %.1f%% of packets to %.1f%%",
	                     100 * sum->ecn_share_early, 100 * sum->ecn_share_late));
	list = add_finding(list, sum->short_gap_share >= SHORT_GAPS_MOSTLY, "flowlets",
	                   json_sprintf("%.0f%% of the gaps between messages are under %u us, "
	                                "where flowlet balancing may not act",
	                                100 * sum->short_gap_share,
	                                (unsigned)(FLOW_BURST_GAP_NS / NS_PER_US)));
	list = add_count(list, series, STEP_WARM_UP, "warmed up");
	list = add_count(list, series, STEP_CHECKPOINT, "wrote a checkpoint, which is no fault");
	return add_count(list, series, STEP_PAUSE,
	                 "paused, as for loading data, which is no fault");
}

static json_t *report_summary(const struct series *series)
{
	const struct series_summary *sum = &series->summary;
	bool has_packets = series->source == SERIES_MIRROR && series->n_steps;
	json_t *kinds = json_object();

	for (unsigned kind = 0; kind < STEP_KINDS; kind++)
		kinds = report_set(kinds, step_kind_name(kind), json_integer(sum->kinds[kind]));
	return json_pack("{so so so so s{so so so} so sb so sb sb so}", "kinds", kinds, "step_ms",
	                 report_quantiles(sum->duration), "start_gap_ms",
	                 report_quantiles(sum->start_gap), "exposed_ms",
	                 report_quantiles(sum->exposed), "bus_gb_per_s", "p50",
	                 gigabytes(sum->bus_p50), "min", gigabytes(sum->bus_worst), "max",
	                 gigabytes(sum->bus_best), "ecn_share", share(sum->ecn_share, has_packets),
	                 "ecn_builds_up", sum->ecn_builds_up, "short_gap_share",
	                 share(sum->short_gap_share, has_packets), "converged", sum->converged,
	                 "collapsed", sum->collapsed, "oscillation",
	                 sum->oscillation_steps
	                         ? json_pack("{si so}", "steps", (int)sum->oscillation_steps,
	                                     "swing", report_rounded(sum->oscillation_share, 4))
	                         : json_null());
}

/* What a report and a message share. It takes the object's reference. */
static json_t *add_pace(json_t *object, const struct reporter *reporter,
                        const struct series *series, const struct pace *pace)
{
	object = report_set(object, "source", json_string(source_names[series->source]));
	object = report_set(object, "baseline_ms", milliseconds((double)series->baseline_ns));
	if (!pace)
		return object;
	object = report_set(object, "state", json_string(pace_state_name(pace->state)));
	object = report_set(object, "cause", json_string(pace_cause_name(pace->cause)));
	object = report_set(object, "since", report_time(reporter, pace->since_ns));
	object = report_set(object, "recent_ms", milliseconds((double)pace->step_ns));
	object = report_set(object, "lost_s", report_rounded((double)pace->lost_ns / NS_PER_S, 3));
	object = report_set(object, "stragglers", report_stragglers(reporter, series));
	return report_set(object, "stragglers_omitted", json_integer(series->stragglers_omitted));
}

json_t *report_series(const struct reporter *reporter, const struct series *series,
                      const struct pace *pace, size_t limit)
{
	json_t *report = add_pace(json_object(), reporter, series, pace), *steps = json_array();

	for (size_t i = series->n_steps - MIN_OF(limit, series->n_steps); i < series->n_steps; i++)
		steps = report_append(steps, report_step(reporter, &series->steps[i]));
	report = report_set(report, "steps_seen", json_integer((json_int_t)series->n_seen));
	report = report_set(report, "summary", report_summary(series));
	report = report_set(report, "findings", report_findings(series));
	return report_set(report, "steps", steps);
}

json_t *report_iteration(const struct reporter *reporter, json_t *job, const struct series *series,
                         const struct pace *pace, const struct step *step)
{
	return report_set(add_pace(job, reporter, series, pace), "step",
	                  step ? report_step(reporter, step) : json_null());
}
