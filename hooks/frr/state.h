/* Faultline's part of one switch's FRR configuration, as it is or as it is wanted. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Begins the name of every prefix list, next-hop group and PBR map of ours. */
#define STATE_NAME "FAULTLINE"
#define STATE_NAME_SIZE 80
#define STATE_LINE_SIZE 256

/* Lines are spelt as `show running-config` spells them, so that they can be compared as text. */
struct state {
	/* Each of these maps a heading to the set of lines under it. */
	json_t *lists;     /* "ip prefix-list NAME" */
	json_t *groups;    /* "nexthop-group NAME" */
	json_t *sequences; /* "pbr-map NAME seq N" */
	/* These map a place to the name that is bound there. */
	json_t *filters[2]; /* a BGP neighbour, for IPv4 and for IPv6 */
	json_t *policies;   /* an interface */
};

struct state state_new(void);
void state_free(struct state *state);
bool state_equal(const struct state *a, const struct state *b);

bool state_is_ours(const char *name);
/* The set of lines under a heading, made empty if it is new. */
json_t *state_block(json_t *blocks, const char *heading);
void state_add_line(json_t *block, const char *format, ...) __attribute__((format(printf, 2, 3)));
/*
 * Takes a list or a group, and names it after its lines, so that it never changes while in use:
 * bgpd looks at a neighbour's routes again when it gets another list, but not when its list
 * changes.
 */
void state_add_named(json_t *blocks, const char *kind, json_t *block, char name[STATE_NAME_SIZE]);

/* Writes the input of `vtysh -f` that turns one into the other. */
void state_write_changes(const struct state *present, const struct state *wanted,
                         unsigned as_number, FILE *script);
