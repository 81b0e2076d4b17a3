#include "localizer/api/console_routes.h"

#include <errno.h>
#include <string.h>

#include "common/base/embedded.h"

#define CHART_PATH "/usr/share/javascript/chart.js/chart.min.js"
#define SCRIPT_TYPE "text/javascript; charset=utf-8"

extern const struct embedded_file console_files[];

static const char *content_type(const char *path)
{
	static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
	                                       {".css", "text/css; charset=utf-8"},
	                                       {".svg", "image/svg+xml"}};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strstr(path, types[i][0]))
			return types[i][1];
	return SCRIPT_TYPE;
}

static void answer_file(struct exchange *exchange, const char *path)
{
	const struct embedded_file *file = embedded_find(console_files, path);

	if (file)
		exchange_content(exchange, content_type(path), file->bytes, file->size);
	else
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND, "the console has no file \"%.200s\"",
		              path);
}

void console_routes_page(struct api_routes *routes, struct exchange *exchange)
{
	(void)routes;
	answer_file(exchange, "index.html");
}

void console_routes_file(struct api_routes *routes, struct exchange *exchange)
{
	(void)routes;
	answer_file(exchange, exchange->operand);
}

void console_routes_chart(struct api_routes *routes, struct exchange *exchange)
{
	FILE *in = fopen(CHART_PATH, "re");
	char piece[BUFSIZ];

	(void)routes;
	if (!in) {
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "cannot read " CHART_PATH ": %s; install libjs-chart.js",
		              strerror(errno));
		return;
	}

	FILE *out = exchange_open(exchange, SCRIPT_TYPE);

	for (size_t size; out && (size = fread(piece, 1, sizeof(piece), in)) > 0;)
		fwrite(piece, 1, size, out);
	if (out)
		fclose(out);
	fclose(in);
}
