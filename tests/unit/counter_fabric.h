/* A small fabric whose names are spelt in many ways, and gnmic's messages about it. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "common/model/topology.h"

/* A message for gnmic's event format, written with single quotes. */
#define EVENT(time, tags, values) \
	"{'name': 's', 'timestamp': " time ", 'tags': {" tags "}, 'values': {" values "}}"
#define OC "/interfaces/interface/state/counters/"

/* The caller frees the copy, in which single quotes are double ones. */
static inline char *double_quoted(const char *text)
{
	char *copy = strdup(text);

	for (char *quote = strchr(copy, '\''); quote; quote = strchr(quote, '\''))
		*quote = '"';
	return copy;
}

static inline struct topology *counter_fabric_new(void)
{
	char *text =
		double_quoted("{'switches': [{'name': 'leaf0', 'address': '198.18.255.1',"
	                      "   'ports': [{'name': 'Ethernet0', 'index': 101}, {'name': "
	                      "'Ethernet1/1', 'index': 102},"
	                      "             {'name': 'et-0/0/1', 'index': 1285816721}]},"
	                      "  {'name': 'spine0.dc1.example', 'address': '198.18.255.2'},"
	                      "  {'name': 'twin.a', 'address': '198.18.255.3'}, {'name': 'twin.b', "
	                      "'address': '198.18.255.4'}],"
	                      " 'hosts': [{'name': 'gpu01', 'nics': [{'name': 'eth0', 'address': "
	                      "'198.19.0.2'}]}],"
	                      " 'links': [{'a': 'leaf0:Ethernet0', 'b': 'spine0.dc1.example:swp1'},"
	                      "  {'a': 'leaf0:Ethernet1/1', 'b': 'gpu01:eth0'}, {'a': "
	                      "'leaf0:et-0/0/1', 'b': 'twin.a:swp1'},"
	                      "  {'a': 'twin.b:swp1', 'b': 'spine0.dc1.example:swp2'}]}");
	struct error error;
	json_t *root = document_parse(text, strlen(text), &error);
	struct topology *topology = topology_from_json(root, ADDRESSES_REQUIRED, &error);

	json_decref(root);
	free(text);
	return topology;
}
