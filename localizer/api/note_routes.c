#include "localizer/api/note_routes.h"

#include <errno.h>

#include "localizer/api/body.h"
#include "localizer/api/fault_routes.h"
#include "localizer/api/window.h"

static void conclude(struct exchange *exchange, int status, unsigned success, json_t *answer,
                     const struct error *error)
{
	if (status)
		exchange_fail(exchange, exchange_status_for(status), "%s", error->text);
	else
		exchange_answer(exchange, success, answer);
}

static int acknowledge(const struct history_backend *history, uint32_t id, json_t *body,
                       json_t **fault, struct error *error)
{
	static const char *const keys[] = {"by", "note", NULL};
	struct field root = field_root(body, error);

	field_object(&root, keys, 1);

	const char *by = field_get_name(&root, "by");
	const char *note = body_text(&root, "note", NOTE_MAX_BYTES);

	return field_failed(&root)
	               ? -EINVAL
	               : history->acknowledge(history->store, id, by, note, fault, error);
}

void note_routes_acknowledge(struct api_routes *routes, struct exchange *exchange)
{
	uint32_t id = fault_routes_read_id(exchange, "fault");
	json_t *fault = NULL;
	struct error error;

	if (exchange->status)
		return;

	json_t *body = body_parse(exchange, &error);
	int status =
		body ? acknowledge(&routes->backend.history, id, body, &fault, &error) : -EINVAL;

	json_decref(body);
	conclude(exchange, status, MHD_HTTP_OK, fault, &error);
}

void note_routes_list_silences(struct api_routes *routes, struct exchange *exchange)
{
	const struct history_backend *history = &routes->backend.history;
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	json_t *list = window_cut(&window, history->silences(history->store));

	window_answer(&window, exchange, "silences", list);
}

static int silence(const struct history_backend *history, json_t *body, json_t **description,
                   struct error *error)
{
	static const char *const keys[] = {"duration_s", "device", "port", "all",
	                                   "reason",     "by",     NULL};
	struct field root = field_root(body, error);

	field_object(&root, keys, 1);

	struct silence_request request = {
		.device = field_get_string(&root, "device"),
		.port = field_get_string(&root, "port"),
		.reason = body_text(&root, "reason", NOTE_MAX_BYTES),
		.by = body_text(&root, "by", NAME_MAX_BYTES),
		.duration_ns = field_get_real(&root, "duration_s", 1, SILENCE_MAX_S, 1) * NS_PER_S};

	/* A forgotten name must not silence the whole fabric. */
	if (!!request.device + !!request.port + field_get_bool(&root, "all", false) != 1)
		field_fail(&root, "give just one of \"device\", \"port\" and \"all\": true");
	return field_failed(&root) ? -EINVAL
	                           : history->silence(history->store, &request, description, error);
}

void note_routes_silence(struct api_routes *routes, struct exchange *exchange)
{
	struct error error;
	json_t *body = body_parse(exchange, &error), *description = NULL;
	int status = body ? silence(&routes->backend.history, body, &description, &error) : -EINVAL;

	json_decref(body);
	conclude(exchange, status, MHD_HTTP_CREATED, description, &error);
}

void note_routes_end_silence(struct api_routes *routes, struct exchange *exchange)
{
	const struct history_backend *history = &routes->backend.history;
	uint32_t id = fault_routes_read_id(exchange, "silence");
	struct error error;

	if (exchange->status)
		return;

	int status = history->end_silence(history->store, id, &error);

	conclude(exchange, status, MHD_HTTP_OK,
	         status ? NULL : json_pack("{sI}", "removed", (json_int_t)id), &error);
}
