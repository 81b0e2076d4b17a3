/* Runs a program on a switch through the operator's runner, such as `ssh {} sudo`. Any thread. */
#pragma once

#include <stdio.h>

#include "hooks/order.h"

#define RUNNER_WORDS_MAX 64
/* Of each output stream. A runner that writes more fails. */
#define RUNNER_OUTPUT_MAX (64U << 20)

/* One switch of an order, and the way to it. */
struct visit {
	const struct order *order;
	const struct order_switch *node;
	char *const *runner; /* ends with NULL */
};

/*
 * Appends `words`, at most 8 and then NULL, which must mean the same to a remote shell. Unless
 * `output` is NULL, the caller frees *output after success. Returns 0 or -errno.
 */
int runner_run(const struct visit *visit, const char *const *words, const char *input,
               char **output, struct error *error);
/* Prints the command line that runner_run() would use. Returns 0 or -errno. */
int runner_print(const struct visit *visit, const char *const *words, FILE *out,
                 struct error *error);
