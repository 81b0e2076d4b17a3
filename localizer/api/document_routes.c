#include "localizer/api/document_routes.h"

#include "common/base/embedded.h"
#include "localizer/api/route_table.h"

extern const struct embedded_file api_documents[];

static json_t *add_routes(json_t *list, const struct route *table, bool is_public)
{
	for (const struct route *route = table; route->method; route++) {
		json_t *parameters = json_array();

		for (const char *const *name = route->parameters; *name; name++)
			parameters = report_append(parameters, json_string(*name));
		list = report_append(list, json_pack("{ss ss so sb}", "method", route->method,
		                                     "path", route->path, "parameters", parameters,
		                                     "public", is_public));
	}
	return list;
}

void document_routes_index(struct api_routes *routes, struct exchange *exchange)
{
	json_t *list =
		add_routes(add_routes(json_array(), public_routes, true), guarded_routes, false);

	(void)routes;
	exchange_answer(exchange, MHD_HTTP_OK,
	                json_pack("{ss so}", "version", FAULTLINE_VERSION, "routes", list));
}

void document_routes_file(struct api_routes *routes, struct exchange *exchange)
{
	const char *name = strrchr(exchange->path, '/') + 1;
	const struct embedded_file *file = embedded_find(api_documents, name);

	(void)routes;
	if (file)
		exchange_content(exchange, "application/json", file->bytes, file->size);
	else
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND, "there is no schema \"%.100s\"", name);
}
