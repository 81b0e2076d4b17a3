#include "hooks/frr/survey.h"

#include <errno.h>
#include <stdlib.h>

#include "hooks/frr/running.h"
#include "hooks/member.h"

static size_t probe_prefixes_asked(const struct visit *visit)
{
	return visit->node->n_drained ? visit->order->n_probe_prefixes : 0;
}

static void ask_route(const struct prefix *prefix, const char *options, FILE *out)
{
	char text[PREFIX_TEXT_SIZE];

	fprintf(out, "show %s route %s %s\n", prefix->version == 4 ? "ip" : "ipv6",
	        prefix_text(prefix, text), options);
}

/* On standard input, since a remote shell would split the argument of `vtysh -c`. */
static char *write_questions(const struct visit *visit)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	fputs("show daemons\nshow interface json\nshow bgp neighbors json\n", out);
	for (size_t i = 0; i < visit->node->n_drained; i++)
		ask_route(&visit->node->drained[i].peer_address, "json", out);
	for (size_t i = 0; i < probe_prefixes_asked(visit); i++)
		ask_route(&visit->order->probe_prefixes[i], "longer-prefixes json", out);
	fputs("show pbr map json\nshow running-config bgpd\nshow running-config pbrd\n", out);
	fclose(out);
	return text;
}

/* vtysh prints prompts and the questions between the answers. */
static json_t *next_answer(const char **output, const char *opening)
{
	const char *start = strstr(*output, opening);
	json_error_t end;
	json_t *answer = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, &end) : NULL;

	if (answer)
		*output = start + end.position;
	return answer;
}

static bool runs(const char *output, const char *daemon)
{
	const char *line = strstr(output, "show daemons\n");

	if (!line)
		return false;
	line += strlen("show daemons\n");
	return memmem(line, strcspn(line, "\n"), daemon, strlen(daemon));
}

/* Returns false if an answer is missing. */
static bool read_routes(struct survey *survey, const char **output, const struct visit *visit)
{
	for (size_t i = 0; i < visit->node->n_drained; i++)
		if (json_array_append_new(survey->peer_routes, next_answer(output, "\n{")))
			return false;
	for (size_t i = 0; i < probe_prefixes_asked(visit); i++) {
		json_t *routes = next_answer(output, "\n{");

		if (!routes)
			return false;
		survey->sees_prober |= json_object_size(routes) > 0;
		json_decref(routes);
	}
	return true;
}

static int read_output(struct survey *survey, const char *output, const struct visit *visit,
                       struct error *error)
{
	if (!strstr(output, "show daemons\n"))
		return error_set(
			error, EPROTO,
			"vtysh gave no answer; check that the runner passes on standard input");
	if (!runs(output, " zebra") || !runs(output, " bgpd"))
		return error_set(error, ESRCH,
		                 "zebra and bgpd must both be running; see /etc/frr/daemons");
	survey->has_pbrd = runs(output, " pbrd");
	survey->interfaces = next_answer(&output, "\n{");
	survey->neighbours = next_answer(&output, "\n{");

	bool complete = read_routes(survey, &output, visit);

	survey->maps = next_answer(&output, "\n[");
	running_read(output, survey);
	if (!survey->as_number)
		return error_set(error, ENOENT, "FRR has no `router bgp` in the default VRF");
	if (!survey->interfaces || !survey->neighbours || !complete)
		return error_set(error, EPROTO,
		                 "cannot read the JSON of vtysh; this hook is written for FRR 8.4");
	return 0;
}

int survey_take(const struct visit *visit, struct survey *survey, struct error *error)
{
	static const char *const words[] = {"vtysh", NULL};
	char *questions = write_questions(visit), *output = NULL;
	int status = questions ? runner_run(visit, words, questions, &output, error)
	                       : error_set(error, ENOMEM, "out of memory");

	*survey = (struct survey){
		.ours = state_new(), .their_policies = json_object(), .peer_routes = json_array()};
	if (!status)
		status = read_output(survey, output, visit, error);
	free(questions);
	free(output);
	return status;
}

void survey_free(struct survey *survey)
{
	state_free(&survey->ours);
	json_decref(survey->their_policies);
	json_decref(survey->interfaces);
	json_decref(survey->neighbours);
	json_decref(survey->maps);
	json_decref(survey->peer_routes);
}

bool survey_is_on_port(const struct survey *survey, const char *neighbour, const char *port)
{
	const json_t *interface = json_object_get(survey->interfaces, port);
	struct prefix address, network;
	json_t *own;
	size_t i;

	if (!prefix_parse(neighbour, &address))
		return strcmp(neighbour, port) == 0;
	/* Every port is on the link-local network. */
	if (strncmp(neighbour, "fe80:", 5) == 0)
		return false;
	json_array_foreach(json_object_get(interface, "ipAddresses"), i, own)
		if (prefix_parse(member_text(own, "address", ""), &network) &&
		    prefix_holds(&network, &address))
			return true;
	return false;
}
