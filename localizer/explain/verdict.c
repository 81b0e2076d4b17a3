/* The verdict, and its wording. */
#include <stdio.h>

#include "common/base/text.h"
#include "localizer/explain/dossier.h"
#include "localizer/report/job_report.h"

#define NAMED_MAX 8
#define PROOFS_QUOTED 3

struct ruling {
	const char *name;
	char summary[2 * SENTENCE_SIZE], next_step[2 * SENTENCE_SIZE];
	json_t *where;
};

static const char *time_text(const struct dossier *dossier, uint64_t monotonic_ns,
                             char text[TIME_TEXT_SIZE])
{
	return text_from_time(monotonic_ns + dossier->knowledge->reporter->unix_offset_ns, text);
}

/* "ranks 3, 5 (pp)"; by its NICs unless the ranks are those of a declared job. */
static const char *ends_text(const struct dossier *dossier, const json_t *impact,
                             char text[SENTENCE_SIZE])
{
	bool ranked = !dossier->own_job && number_in(impact, "rank_count");
	long long count = number_in(impact, ranked ? "rank_count" : "nic_count");
	json_t *list = json_object_get(impact, ranked ? "ranks" : "nics"), *group;
	size_t i;

	snprintf(text, SENTENCE_SIZE, "%s%s", ranked ? "rank" : "NIC", count == 1 ? "" : "s");
	for (i = 0; i < MIN_OF(json_array_size(list), NAMED_MAX); i++) {
		const json_t *end = json_array_get(list, i);

		if (ranked)
			text_append(text, SENTENCE_SIZE, "%s %lld", i ? "," : "",
			            json_integer_value(end));
		else
			text_append(text, SENTENCE_SIZE, "%s %s", i ? "," : "",
			            json_string_value(end));
	}
	if (count > NAMED_MAX)
		text_append(text, SENTENCE_SIZE, " and %lld more", count - NAMED_MAX);
	json_array_foreach(json_object_get(impact, "groups"), i, group) {
		if (strcmp(json_string_value(group), job_axis_name(JOB_ANY)) != 0)
			text_append(text, SENTENCE_SIZE, " [%s]", json_string_value(group));
	}
	return text;
}

static void note_clue(struct dossier *dossier, const struct clue *clue, bool with_proof)
{
	static const char *const relations[] = {
		[BEARING_PAST] = "It had closed by then; it may have hurt",
		[BEARING_WARNING] = "It is only a warning, with no loss confirmed, near",
		[BEARING_RETURN] = "It may carry the acknowledgements of",
		[BEARING_POSSIBLE] = "It lies on a possible path of",
		[BEARING_OBSERVED] = "Flows were seen there from or to"};
	const json_t *fault = clue->fault, *proofs = json_object_get(fault, "evidence");
	const char *closed = text_in(fault, "closed_at");
	char ends[SENTENCE_SIZE];

	dossier_note(dossier, "Fault %lld (%s), %s %s%s%s: %s", number_in(fault, "id"),
	             text_in(fault, "kind"), closed[0] ? "from" : "open since",
	             text_in(fault, "first_seen"), closed[0] ? " to " : "", closed,
	             text_in(fault, "summary"));
	if (clue->bearing == BEARING_ELSEWHERE)
		dossier_note(dossier,
		             "It lies on a possible path, but the flows were seen on others");
	else
		dossier_note(dossier, "%s %s",
		             clue->on_host && clue->bearing == BEARING_POSSIBLE
		                     ? "It carries the traffic of"
		                     : relations[clue->bearing],
		             ends_text(dossier, clue->impact, ends));
	for (size_t i = 0; with_proof && i < MIN_OF(json_array_size(proofs), PROOFS_QUOTED); i++)
		dossier_note(dossier, "%s", json_string_value(json_array_get(proofs, i)));
}

/* "gpu05:eth3 (rank 43)" */
static const char *straggler_text(const struct dossier *dossier, uint32_t nic,
                                  char text[SENTENCE_SIZE])
{
	const struct job *job = dossier->version->job;

	topology_nic_name(dossier->topology, nic, text);
	for (uint32_t rank = 0; rank < job->n_ranks; rank++)
		if (job->rank_nics[rank] == nic)
			text_append(text, SENTENCE_SIZE, " (rank %u)", rank);
	return text;
}

static void note_pace(struct dossier *dossier)
{
	static const char *const causes[] = {[CAUSE_UNKNOWN] = "",
	                                     [CAUSE_NETWORK] = "; the time goes on transfers",
	                                     [CAUSE_COMPUTE] =
	                                             "; its transfers are as fast as before"};
	const struct witness_pace *pace = &dossier->pace;
	char time[TIME_TEXT_SIZE], from[SENTENCE_SIZE], to[PORT_TEXT_SIZE];

	if (pace->gait == GAIT_STEPPING && pace->step_ns)
		dossier_note(dossier, "The job is making a step every %.3g s, as usual",
		             (double)pace->step_ns * 1e-9);
	else if (pace->gait == GAIT_SLOWED)
		dossier_note(dossier, "Since %s a step takes %.3g s in place of %.3g s%s",
		             time_text(dossier, pace->since_ns, time), (double)pace->step_ns * 1e-9,
		             (double)pace->baseline_ns * 1e-9, causes[pace->cause]);
	else if (pace->gait == GAIT_STALLED)
		dossier_note(dossier, "The job has made no step since %s%s",
		             time_text(dossier, pace->since_ns, time),
		             pace->cause == CAUSE_COMPUTE ? ", and left no transfer unfinished"
		                                          : "");
	if (pace->silent_ns)
		dossier_note(dossier, "%s to %s went silent first, at %s",
		             topology_nic_name(dossier->topology, pace->silent_from, from),
		             topology_nic_name(dossier->topology, pace->silent_to, to),
		             time_text(dossier, pace->silent_ns, time));
	for (uint32_t i = 0; i < pace->n_stragglers; i++)
		dossier_note(dossier, "%s begins to send late, step after step",
		             straggler_text(dossier, pace->stragglers[i], from));
}

static bool computes_slowly(const struct witness_pace *pace)
{
	return pace->gait == GAIT_SLOWED && pace->cause == CAUSE_COMPUTE;
}

static bool has_slow_gpu(const struct witness_pace *pace)
{
	return pace->n_stragglers && pace->gait != GAIT_STALLED && pace->cause != CAUSE_NETWORK;
}

/* The fault that gives the verdict. A slow GPU outranks one that the job's steps pass through. */
static const struct clue *deciding_clue(const struct dossier *dossier)
{
	const struct clue *clue = &dossier->clues[0];

	if (dossier->n_clues == 0 || clue->bearing < BEARING_RETURN)
		return NULL;
	if (dossier->has_error && !nccl_status_is_timeout(dossier->error.status))
		return NULL;
	if (computes_slowly(&dossier->pace) &&
	    !(clue->stalls && (clue->on_host || clue->bearing == BEARING_OBSERVED)))
		return NULL;
	return clue;
}

static void blame_fault(const struct dossier *dossier, const struct clue *clue,
                        struct ruling *verdict)
{
	const json_t *fault = clue->fault;
	bool certain = clue->on_host || clue->bearing == BEARING_OBSERVED;
	const char *closed = text_in(fault, "closed_at");

	verdict->name = clue->on_host ? "host" : "fabric";
	verdict->where = json_incref(json_object_get(fault, "suspects"));
	snprintf(verdict->summary, sizeof(verdict->summary), "%s. %s %s", text_in(fault, "summary"),
	         certain ? "That is on the path of" : "That is on a possible path of",
	         dossier->label);
	if (closed[0])
		snprintf(verdict->next_step, sizeof(verdict->next_step),
		         "Fault %lld closed at %s (%s). Restart the job if it has not recovered; "
		         "`faultline fault %lld` shows what to repair",
		         number_in(fault, "id"), closed, text_in(fault, "closed_reason"),
		         number_in(fault, "id"));
	else
		snprintf(verdict->next_step, sizeof(verdict->next_step), "%s",
		         text_in(fault, "next_step"));
}

static void blame_gpu(const struct dossier *dossier, struct ruling *verdict)
{
	const struct topology *topology = dossier->topology;
	uint32_t nic = dossier->pace.stragglers[0], host = topology->nics[nic].host;
	char text[SENTENCE_SIZE];

	verdict->name = "host";
	verdict->where =
		json_pack("[o]", report_component(dossier->knowledge->reporter,
	                                          (struct component){COMPONENT_HOST, host}));
	snprintf(verdict->summary, sizeof(verdict->summary),
	         "The GPU behind %s is late in every step, and the rest of %s waits for it",
	         straggler_text(dossier, nic, text), dossier->label);
	snprintf(verdict->next_step, sizeof(verdict->next_step),
	         "On %s, check that GPU's clocks, temperature and Xid errors (`nvidia-smi -q`) and "
	         "its "
	         "data loader; drain no link",
	         topology->nodes[host].name);
}

static void blame_hosts(const struct dossier *dossier, struct ruling *verdict)
{
	verdict->name = "host";
	snprintf(verdict->summary, sizeof(verdict->summary),
	         "The steps of %s are slower while its transfers are not, so the time is lost on a "
	         "host; no single one stands out yet",
	         dossier->label);
	snprintf(verdict->next_step, sizeof(verdict->next_step),
	         "Compare the GPUs' clocks and the data loaders across its hosts; drain no link");
}

static void blame_nic_error(const struct dossier *dossier, struct ruling *verdict)
{
	verdict->name = "host";
	snprintf(verdict->summary, sizeof(verdict->summary),
	         "On %s, %s. Lost packets do not cause that", dossier->label,
	         nccl_status_text(dossier->error.status));
	snprintf(verdict->next_step, sizeof(verdict->next_step),
	         "On both hosts, read dmesg and check GPUDirect RDMA, ACS and the memlock limit; "
	         "drain "
	         "no link");
}

static const struct clue *find_clue(const struct dossier *dossier, enum bearing bearing)
{
	for (size_t i = 0; i < dossier->n_clues; i++)
		if (dossier->clues[i].bearing == bearing)
			return &dossier->clues[i];
	return NULL;
}

static void advise_without_sign(const struct dossier *dossier, char *text, size_t size)
{
	const struct witness_pace *pace = &dossier->pace;
	const struct clue *past = find_clue(dossier, BEARING_PAST);
	const struct topology *topology = dossier->topology;

	if (pace->silent_ns)
		snprintf(text, size,
		         "Look at the job's processes and dmesg on %s, which went silent first",
		         topology->nodes[topology->nics[pace->silent_from].host].name);
	else if (past && pace->gait != GAIT_STEPPING)
		snprintf(text, size,
		         "If the trouble began before %s, fault %lld may be its cause: ask again "
		         "with --at "
		         "%s. Otherwise look at the hosts",
		         text_in(past->fault, "closed_at"), number_in(past->fault, "id"),
		         text_in(past->fault, "located_at"));
	else if (pace->gait == GAIT_SLOWED && pace->cause == CAUSE_NETWORK)
		snprintf(text, size,
		         "Its transfers are slower though probes pass: look for congestion with "
		         "`faultline "
		         "counters --rising`, and at the hosts' PCIe links");
	else if (dossier->has_error && dossier->error.status == NCCL_FLUSHED)
		snprintf(text, size, "Find the first completion error in the logs of all ranks");
	else if (dossier->has_error)
		snprintf(text, size,
		         "Check whether the peer's process had died, then the GID index and the "
		         "traffic class "
		         "on both hosts");
	else
		snprintf(text, size,
		         "Look at the hosts: the first rank to log an error, Xid errors in dmesg, "
		         "and storage");
}

static void decide(const struct dossier *dossier, const struct clue *clue, struct ruling *verdict)
{
	bool future = dossier->at_ns > dossier->knowledge->now_ns;

	if (clue && !future) {
		blame_fault(dossier, clue, verdict);
	} else if (has_slow_gpu(&dossier->pace)) {
		blame_gpu(dossier, verdict);
	} else if (computes_slowly(&dossier->pace)) {
		blame_hosts(dossier, verdict);
	} else if (dossier->has_error && !nccl_status_is_timeout(dossier->error.status)) {
		blame_nic_error(dossier, verdict);
	} else if (dossier->obstacle[0]) {
		verdict->name = "unknown";
		snprintf(verdict->summary, sizeof(verdict->summary), "Cannot tell: %s",
		         dossier->obstacle);
		snprintf(verdict->next_step, sizeof(verdict->next_step), "%s", dossier->remedy);
	} else {
		verdict->name = "no-sign";
		snprintf(verdict->summary, sizeof(verdict->summary),
		         "No sign of the fabric: probes passed every link and NIC of %s",
		         dossier->label);
		advise_without_sign(dossier, verdict->next_step, sizeof(verdict->next_step));
	}
}

static json_t *write_coverage(const struct dossier *dossier)
{
	const struct coverage *coverage = &dossier->coverage;

	return json_pack("{s{si si} s{si si} sb sO}", "links", "total", coverage->links, "covered",
	                 coverage->links_covered, "nics", "total", coverage->nics, "covered",
	                 coverage->nics_covered, "recorded", dossier->recorded, "not_covered",
	                 dossier->unknown);
}

static json_t *write_clues(const struct dossier *dossier)
{
	static const char *const names[] = {"past",   "elsewhere", "warning",
	                                    "return", "possible",  "observed"};
	json_t *list = json_array();

	for (const struct clue *clue = dossier->clues; clue < dossier->clues + dossier->n_clues;
	     clue++)
		list = report_append(
			list,
			json_pack("{sI ss ss ss sO* sO* sO*}", "id", number_in(clue->fault, "id"),
		                  "kind", text_in(clue->fault, "kind"), "summary",
		                  text_in(clue->fault, "summary"), "relation", names[clue->bearing],
		                  "ranks",
		                  dossier->own_job ? NULL : json_object_get(clue->impact, "ranks"),
		                  "nics", json_object_get(clue->impact, "nics"), "cost",
		                  json_object_get(clue->impact, "cost")));
	return list;
}

static void note_sight(struct dossier *dossier)
{
	const struct coverage *coverage = &dossier->coverage;

	if (dossier->recorded)
		dossier_note(
			dossier,
			"Probes passed %u of the %u links that it may use, and %u of its %u NICs",
			coverage->links_covered, coverage->links, coverage->nics_covered,
			coverage->nics);
	if (dossier->obstacle[0] && !json_array_size(dossier->unknown))
		dossier_note(dossier, "A fault could have been missed: %s", dossier->obstacle);
}

json_t *verdict_write(struct dossier *dossier)
{
	const struct clue *clue = deciding_clue(dossier);
	const struct witness_pace *pace = &dossier->pace;
	struct ruling verdict = {0};

	for (size_t i = 0; i < dossier->n_clues; i++)
		note_clue(dossier, &dossier->clues[i], &dossier->clues[i] == clue);
	note_pace(dossier);
	note_sight(dossier);
	decide(dossier, clue, &verdict);
	text_make_printable(verdict.summary);
	text_make_printable(verdict.next_step);

	json_t *answer =
		json_pack("{ss ss ss so so so so sO so so}", "verdict", verdict.name, "summary",
	                  verdict.summary, "next_step", verdict.next_step, "where",
	                  verdict.where ? verdict.where : json_array(), "job",
	                  dossier->version ? report_job(dossier->version) : json_null(), "from",
	                  report_unix_time(dossier->from_ns), "at",
	                  report_unix_time(dossier->at_ns), "evidence", dossier->evidence,
	                  "coverage", write_coverage(dossier), "faults", write_clues(dossier));

	if (pace->silent_ns)
		answer = report_set(answer, "first_silent_pair",
		                    report_silent_pair(dossier->knowledge->reporter,
		                                       pace->silent_from, pace->silent_to,
		                                       pace->silent_ns));
	return answer;
}
