#include "localizer/api/action_routes.h"

#include <errno.h>

#include "common/service/clock.h"
#include "localizer/api/advice_routes.h"
#include "localizer/api/body.h"
#include "localizer/api/fault_routes.h"
#include "localizer/api/window.h"
#include "localizer/report/action_report.h"
#include "localizer/report/order_report.h"
#include "localizer/report/steering_report.h"

#define REMARK_MAX_BYTES 512
#define HOOK_TIMEOUT_MAX_S 600
#define UNSAVED "the journal cannot be written; see the localizer's log"

/* A request that changes the controller, which it holds. */
struct request {
	struct api_routes *routes;
	struct exchange *exchange;
	struct controller *controller;
	struct field body;
	enum ruling ruling;
	bool idle; /* it turned out to change nothing */
};

/* The handler answers, unless the body is wrong. */
static void serve(struct request *request, void (*handle)(struct request *request))
{
	const struct steering_backend *backend = &request->routes->backend.steering;
	struct error error;
	json_t *body = body_parse(request->exchange, &error);

	if (body) {
		request->body = field_root(body, &error);
		request->controller = steering_hold(backend);
		handle(request);
		steering_release(backend, !request->idle);
	}
	if (!request->exchange->status)
		exchange_fail(request->exchange, MHD_HTTP_BAD_REQUEST, "%s", error.text);
	json_decref(body);
}

static uint64_t today_ns(const struct controller *controller)
{
	return outlook_unix_ns(&controller->outlook, clock_now_ns());
}

void action_routes_steering(struct api_routes *routes, struct exchange *exchange)
{
	const struct controller *controller = steering_hold(&routes->backend.steering);
	json_t *answer = report_steering(controller, clock_now_ns());

	steering_release(&routes->backend.steering, false);
	exchange_answer(exchange, MHD_HTTP_OK, answer);
}

static void set_switch(struct request *request)
{
	static const char *const keys[] = {"stopped", "by", "reason", NULL};
	const struct field *body = &request->body;

	field_object(body, keys, 2);

	struct kill_switch state = {.stopped = field_get_bool(body, "stopped", true),
	                            .changed_ns = today_ns(request->controller)};
	const char *by = field_get_name(body, "by"),
		   *reason = body_text(body, "reason", REMARK_MAX_BYTES);

	if (field_failed(body))
		return;
	snprintf(state.by, sizeof(state.by), "%s", by);
	snprintf(state.reason, sizeof(state.reason), "%s", reason);
	if (journal_set_switch(&request->controller->journal, &state))
		exchange_fail(
			request->exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "%s, because " UNSAVED,
			state.stopped ? "steering is stopped, but for now a restart would resume it"
				      : "nothing has changed");
	else
		exchange_answer(request->exchange, MHD_HTTP_OK,
		                report_steering(request->controller, clock_now_ns()));
}

void action_routes_switch(struct api_routes *routes, struct exchange *exchange)
{
	serve(&(struct request){.routes = routes, .exchange = exchange}, set_switch);
}

void action_routes_list(struct api_routes *routes, struct exchange *exchange)
{
	enum {
		CURRENT,
		ALL,
		FALSE_ONES
	};
	static const char *const choices[] = {"current", "all", "false", NULL};
	unsigned choice = exchange_choice(exchange, "state", choices, CURRENT);
	uint32_t fault = exchange_uint(exchange, "fault", UINT32_MAX, 0);
	struct window window = window_read(exchange, LIMIT_DEFAULT_BRIEF);
	const struct controller *controller = steering_hold(&routes->backend.steering);
	json_t *list = json_array();

	for (uint32_t i = controller->journal.count; i--;) {
		const struct action *action = controller->journal.actions[i];

		if (fault && (action_is_tuning(action) || action->occasion != fault))
			continue;
		if ((choice == CURRENT ? action->state != ACTION_ENDED
		                       : choice == ALL || action_is_false(action)) &&
		    window_takes(&window))
			list = report_append(list, report_action(routes->reporter, action));
	}

	json_t *steering = report_steering(controller, clock_now_ns());

	steering_release(&routes->backend.steering, false);
	exchange_answer(exchange, MHD_HTTP_OK,
	                json_pack("{so so sI sI}", "steering", steering, "actions", list, "total",
	                          (json_int_t)window.total, "offset", (json_int_t)window.offset));
}

void action_routes_get(struct api_routes *routes, struct exchange *exchange)
{
	uint32_t id = fault_routes_read_id(exchange, "action");
	size_t limit = exchange_uint(exchange, "limit", LIMIT_MAX, ADVICE_ROWS_DEFAULT);
	const struct controller *controller = steering_hold(&routes->backend.steering);
	const struct action *action = journal_find(&controller->journal, id);

	if (action)
		exchange_answer(exchange, MHD_HTTP_OK,
		                report_action_in_full(routes->reporter, controller, action, limit));
	else
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "there is no action %u; see `faultline actions`", id);
	steering_release(&routes->backend.steering, false);
}

static void rule(struct request *request)
{
	static const char *const keys[] = {"by", NULL};
	struct journal *journal = &request->controller->journal;
	uint32_t id = fault_routes_read_id(request->exchange, "action");
	struct error error;

	field_object(&request->body, keys, 1);

	const char *by = field_get_name(&request->body, "by");

	if (field_failed(&request->body) || request->exchange->status)
		return;

	int status = governor_rule(journal, id, request->ruling, by, today_ns(request->controller),
	                           &error);

	if (status)
		exchange_fail(request->exchange,
		              status == -EBUSY ? MHD_HTTP_CONFLICT : exchange_status_for(status),
		              "%s", error.text);
	else
		exchange_answer(
			request->exchange, MHD_HTTP_OK,
			report_action(request->routes->reporter, journal_find(journal, id)));
}

void action_routes_approve(struct api_routes *routes, struct exchange *exchange)
{
	serve(&(struct request){routes, exchange, .ruling = RULING_APPROVE}, rule);
}

void action_routes_undo(struct api_routes *routes, struct exchange *exchange)
{
	serve(&(struct request){routes, exchange, .ruling = RULING_UNDO}, rule);
}

void action_routes_repaired(struct api_routes *routes, struct exchange *exchange)
{
	serve(&(struct request){routes, exchange, .ruling = RULING_REPAIRED}, rule);
}

static void claim(struct request *request)
{
	static const char *const keys[] = {"by", "timeout_s", NULL};
	const struct steering_backend *backend = &request->routes->backend.steering;
	struct order order;

	field_object(&request->body, keys, 2);

	const char *by = field_get_name(&request->body, "by");
	double timeout_s =
		field_get_real(&request->body, "timeout_s", 0.001, HOOK_TIMEOUT_MAX_S, 0);

	if (field_failed(&request->body))
		return;

	int status = controller_claim(request->controller, by, (uint64_t)(timeout_s * NS_PER_S),
	                              clock_now_ns(), &order);

	request->idle = !order.action;
	if (status)
		exchange_fail(request->exchange, MHD_HTTP_INTERNAL_SERVER_ERROR,
		              "no order is given: %s",
		              status == -ENOMEM ? "out of memory" : UNSAVED);
	else if (!order.action)
		exchange_answer(request->exchange, MHD_HTTP_OK, json_pack("{sn}", "order"));
	else
		exchange_answer(
			request->exchange, MHD_HTTP_OK,
			json_pack("{sI so}", "ticket", (json_int_t)dispatch_ticket(order.action),
		                  "order",
		                  report_order(request->routes->reporter, request->controller,
		                               &order, backend->planes, backend->n_planes)));
	intent_fini(&order.intent);
}

void action_routes_claim(struct api_routes *routes, struct exchange *exchange)
{
	serve(&(struct request){.routes = routes, .exchange = exchange}, claim);
}

static void report(struct request *request)
{
	static const char *const keys[] = {"ticket", "result", "message", NULL};
	const struct field *body = &request->body;
	const json_t *ticket = json_object_get(body->value, "ticket");

	if (field_object(body, keys, 2) && !json_is_integer(ticket))
		field_fail_at(body, "ticket", "must be the number that came with the order");

	enum hook_result result = field_get_choice(body, "result", hook_result_names, HOOK_FAILED);
	const char *message = body_text(body, "message", REMARK_MAX_BYTES);

	if (field_failed(body))
		return;
	if (controller_report(request->controller, json_integer_value(ticket), result, message,
	                      clock_now_ns()))
		exchange_fail(request->exchange, MHD_HTTP_CONFLICT,
		              "that order has been reported already, or has lapsed");
	else
		exchange_answer(request->exchange, MHD_HTTP_OK,
		                report_steering(request->controller, clock_now_ns()));
}

void action_routes_report(struct api_routes *routes, struct exchange *exchange)
{
	serve(&(struct request){.routes = routes, .exchange = exchange}, report);
}
