#include "localizer/api/page.h"

#include "localizer/api/fault_routes.h"

static void write_member(FILE *out, const char *before, const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	fputs(before, out);
	for (; text && *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void write_fault(FILE *out, const json_t *fault)
{
	json_int_t id = json_integer_value(json_object_get(fault, "id"));
	json_t *job;
	size_t i;

	fprintf(out, "<h2><a href=\"api/v1/faults/%lld\">Fault %lld</a>", id, id);
	write_member(out, ": ", fault, "summary");
	write_member(out, "</h2>\n<p>Located at ", fault, "located_at");
	write_member(out, ".</p>\n<p><b>Next step:</b> ", fault, "next_step");
	fputs(".</p>\n", out);
	json_array_foreach(json_object_get(fault, "jobs"), i, job) {
		write_member(out, "<p>May hurt job <b>", job, "name");
		fprintf(out, "</b> at %zu ranks.</p>\n",
		        json_array_size(json_object_get(job, "ranks")));
	}
}

static void page_write(FILE *out, const struct coverage *coverage, const json_t *open_faults)
{
	size_t i, count = json_array_size(open_faults);
	json_t *fault;

	fprintf(out,
	        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	        "<meta name=\"viewport\" content=\"width=device-width\">\n"
	        "<meta name=\"color-scheme\" content=\"light dark\">\n"
	        "<meta http-equiv=\"refresh\" content=\"5\">\n<title>Faultline</title>\n"
	        "<h1>Faultline: %zu open fault%s</h1>\n"
	        "<p>Probes cover %u of %u links and %u of %u NICs. "
	        "<a href=\"api/v1/status\">Status</a></p>\n",
	        count, count == 1 ? "" : "s", coverage->links_covered, coverage->links,
	        coverage->nics_covered, coverage->nics);
	json_array_foreach(open_faults, i, fault)
		write_fault(out, fault);
	fputs("</html>\n", out);
}

void page_route_get(struct api_routes *routes, struct exchange *exchange)
{
	struct snapshot_totals totals =
		snapshot_totals(api_hold_snapshot(routes), routes->reporter->topology);

	api_release_snapshot(routes);

	json_t *faults = fault_routes_open(routes);

	if (!faults)
		exchange_answer(exchange, MHD_HTTP_OK, NULL);

	FILE *out = exchange_open(exchange, "text/html; charset=utf-8");

	if (out) {
		page_write(out, &totals.coverage, faults);
		fclose(out);
	}
	json_decref(faults);
}
