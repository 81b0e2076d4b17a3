#include "localizer/api/job_routes.h"

#include <errno.h>
#include <microhttpd.h>

#include "common/base/moment.h"
#include "common/service/clock.h"
#include "localizer/api/window.h"
#include "localizer/report/job_report.h"

#define VERSIONS_DEFAULT 100

static int end_named(struct api_routes *routes, json_t *body, json_t **description,
                     struct error *error)
{
	static const char *const keys[] = {"job", NULL};
	struct field root = field_root(body, error);
	const char *job = field_object(&root, keys, 1) ? field_get_name(&root, "job") : NULL;

	return job ? routes->backend.end_job(routes->backend.context, job, description, error)
	           : -EINVAL;
}

void job_routes_end(struct api_routes *routes, struct exchange *exchange)
{
	struct error error;
	json_t *description = NULL;
	json_t *body =
		document_parse(exchange->body ? exchange->body : "", exchange->body_bytes, &error);
	int status = body ? end_named(routes, body, &description, &error) : -EINVAL;

	json_decref(body);
	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, MHD_HTTP_OK, description);
}

static void answer_question(struct api_routes *routes, struct exchange *exchange,
                            const struct question *question)
{
	struct error error;
	json_t *answer;
	int status = routes->backend.explain(routes->backend.context, question, &answer, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, MHD_HTTP_OK, answer);
}

void job_routes_get_explain(struct api_routes *routes, struct exchange *exchange)
{
	struct question question = {.job = exchange_text(exchange, "job"),
	                            .at_ns = exchange_time(exchange, "at")};

	if (!question.job || !question.job[0])
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "give job=, with a name, a Slurm id or a hostlist");
	if (!exchange->status)
		answer_question(routes, exchange, &question);
}

static bool read_question(json_t *body, struct question *question, struct error *error)
{
	static const char *const keys[] = {"job", "error", "at", NULL};
	struct field root = field_root(body, error);

	field_object(&root, keys, 0);
	*question = (struct question){.job = field_get_string(&root, "job"),
	                              .error = field_get_string(&root, "error")};

	const char *at = field_get_string(&root, "at");

	if (!question->job == !question->error)
		field_fail(&root, "give either \"job\" or \"error\"");
	if (at && moment_parse(at, MOMENT_UTC, clock_to_unix_ns(clock_now_ns()), &question->at_ns))
		field_fail_at(&root, "at", "expected " MOMENT_FORMS);
	return !field_failed(&root);
}

void job_routes_post_explain(struct api_routes *routes, struct exchange *exchange)
{
	struct question question;
	struct error error;
	json_t *body =
		document_parse(exchange->body ? exchange->body : "", exchange->body_bytes, &error);

	if (body && read_question(body, &question, &error))
		answer_question(routes, exchange, &question);
	else
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "%s", error.text);
	json_decref(body);
}

void job_routes_versions(struct api_routes *routes, struct exchange *exchange)
{
	const char *job = exchange_text(exchange, "job");
	uint64_t at_ns = exchange_time(exchange, "at");
	struct window window = window_read(exchange, VERSIONS_DEFAULT);
	struct job_set *set = routes->backend.versions(routes->backend.context, at_ns,
	                                               at_ns ? at_ns : JOB_PRESENT);
	json_t *list = set ? json_array() : NULL;

	for (size_t i = set ? set->count : 0; i-- > 0;) {
		const struct job_version *version = set->versions[i];

		if ((!job || job_version_has_name(version, job) ||
		     job_version_has_scheduler_id(version, job)) &&
		    window_takes(&window))
			list = report_append(
				list, report_job_with_hosts(routes->reporter->topology, version));
	}
	job_set_free(set);
	if (set && job && !at_ns && window.total == 0)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "there is no job \"%.200s\", or it is no longer kept; see `faultline "
		              "job versions`",
		              job);
	window_answer(&window, exchange, "versions", list);
}

void job_routes_list(struct api_routes *routes, struct exchange *exchange)
{
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	json_t *list = window_cut(&window, routes->backend.jobs(routes->backend.context));

	window_answer(&window, exchange, "jobs", list);
}

void job_routes_put(struct api_routes *routes, struct exchange *exchange)
{
	json_t *description = NULL;
	struct error error;

	pthread_mutex_lock(&routes->job_lock);

	json_t *job =
		document_parse(exchange->body ? exchange->body : "", exchange->body_bytes, &error);
	int status =
		job ? routes->backend.put_job(routes->backend.context, job, &description, &error)
		    : -EINVAL;

	json_decref(job);
	pthread_mutex_unlock(&routes->job_lock);
	if (status < 0)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, status ? MHD_HTTP_OK : MHD_HTTP_CREATED, description);
}

void job_routes_remove(struct api_routes *routes, struct exchange *exchange)
{
	struct error error;
	int status = routes->backend.remove_job(routes->backend.context, exchange->operand, &error);

	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error.text);
	else
		exchange_answer(exchange, MHD_HTTP_OK,
		                json_pack("{ss}", "removed", exchange->operand));
}

void job_routes_traffic(struct api_routes *routes, struct exchange *exchange)
{
	const char *job = exchange_text(exchange, "job");
	json_t *report = NULL;

	if (!job)
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "name the job, as in ?job=llama");
	else if (routes->backend.traffic(routes->backend.context, job, &report) == -ENOENT)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND, "no job \"%.200s\" is running", job);
	else
		exchange_answer(exchange, MHD_HTTP_OK, report);
}
