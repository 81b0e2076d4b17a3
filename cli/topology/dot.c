/* The topology.dot of Cumulus PTM and NVIDIA Air. */
#include <cgraph.h>
#include <ctype.h>
#include <stdlib.h>

#include "cli/topology/formats.h"

/* A statement that joins two sets of nodes makes an edge for every pair. */
#define NODE_LISTS_MAX 1000

static unsigned error_line;

/* The parser quotes the text at a mistake, which may be a password, so only the line is kept. */
static int on_complaint(char *message)
{
	const char *line = strstr(message, "in line ");

	if (line && !error_line)
		error_line = strtoul(line + strlen("in line "), NULL, 10);
	return 0;
}

/* The last byte of the string or the comment that begins here, or else this byte. */
static char *skip_literal(char *at)
{
	if (*at == '#' || strncmp(at, "//", 2) == 0)
		return strchrnul(at, '\n') - 1;
	if (strncmp(at, "/*", 2) == 0)
		return (strstr(at + 2, "*/") ?: at + strlen(at) - 2) + 1;
	if (*at != '"')
		return at;
	while (at[1] && *++at != '"')
		at += *at == '\\' && at[1];
	return at;
}

/* Refuses what would cost cgraph much, and drops "strict", which would merge parallel links. */
static void screen(struct census *census, char *text)
{
	unsigned depth = 0, n_commas = 0, n_edges = 0;
	bool in_attributes = false, opened = false;
	char previous = '\0';

	for (char *at = text; *at && !census->failed; at++) {
		bool edge = at[0] == '-' && (at[1] == '-' || at[1] == '>');

		if (!opened && strncasecmp(at, "strict", 6) == 0 && isspace((unsigned char)at[6]))
			memset(at, ' ', 6);
		if ((edge && previous == '}') ||
		    (previous == '>' && !in_attributes &&
		     (*at == '{' || strncasecmp(at, "subgraph", 8) == 0)))
			census_fail(census,
			            "an edge joins a set of nodes; give each cable its own edge");
		opened |= *at == '{';
		depth += (*at == '{') - (*at == '}' && depth);
		in_attributes = *at == '[' || (in_attributes && *at != ']');
		n_commas += *at == ',' && !in_attributes;
		n_edges += edge;
		if (depth > CENSUS_DEPTH_MAX)
			census_fail(census, "nested deeper than the limit of %d levels",
			            CENSUS_DEPTH_MAX);
		if (n_commas > NODE_LISTS_MAX || n_edges > TOPOLOGY_CABLES_MAX)
			census_fail(census,
			            "more than the limit of %d edges, or of %d nodes in lists",
			            TOPOLOGY_CABLES_MAX, NODE_LISTS_MAX);
		if (!isspace((unsigned char)*at) && *at != '#' && *at != '/')
			previous = edge ? '>' : *at;
		at = edge ? at + 1 : skip_literal(at);
	}
}

static const char *attribute(void *object, const char *name)
{
	return agget(object, (char *)name) ?: "";
}

static void read_node(struct census *census, Agnode_t *node)
{
	/* Some write "leaf1:swp1" as one name. */
	if (strchr(agnameof(node), ':'))
		return;

	uint32_t device = census_device(census, agnameof(node));

	census_list(census, device);
	census_role(census, device, attribute(node, "function"));
	census_role(census, device, attribute(node, "role"));
	if (strcasestr(attribute(node, "os"), "cumulus") ||
	    strcasestr(attribute(node, "os"), "sonic"))
		census_weigh(census, device, WEIGHT_PLATFORM);
}

static void read_edge(struct census *census, Agedge_t *edge)
{
	const char *nodes[] = {agnameof(agtail(edge)), agnameof(aghead(edge))};
	const char *ports[] = {attribute(edge, "tailport"), attribute(edge, "headport")};
	struct claim claim = {0};

	for (unsigned side = 0; side < 2; side++) {
		if (!*ports[side] && !strchr(nodes[side], ':')) {
			census_skip(census, "edges without a port at each end, as in "
			                    "\"leaf1\":\"swp1\" -- \"spine1\":\"swp1\"");
			return;
		}
		claim.ends[side] = *ports[side] ? census_end(census, nodes[side], ports[side])
		                                : census_end_joined(census, nodes[side]);
	}
	census_claim(census, claim);
}

static void read_graph(struct census *census, Agraph_t *graph)
{
	for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
		read_node(census, node);
		for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge))
			read_edge(census, edge);
	}
}

static int read_chunk(void *channel, char *buffer, int size)
{
	const char **text = channel;
	size_t length = strnlen(*text, size);

	memcpy(buffer, *text, length);
	*text += length;
	return (int)length;
}

void dot_read(struct census *census, char *text)
{
	Agiodisc_t input = {.afread = read_chunk};
	Agdisc_t discipline = {&AgMemDisc, &AgIdDisc, &input};

	screen(census, text);
	if (census->failed)
		return;
	error_line = 0;
	agseterrf(on_complaint);
	agreseterrors();
	agreadline(1);
	for (Agraph_t *graph; (graph = agread(&text, &discipline)); agclose(graph))
		read_graph(census, graph);
	if (agerrors() >= AGERR) {
		census->at.line = error_line;
		census_fail(census, "invalid DOT; close every brace, and quote names as in "
		                    "\"leaf-1\":\"swp1\" -- \"spine-1\":\"swp1\"");
	}
}
