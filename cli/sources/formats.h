/* The reader of each format, and what they share. Readers return 0 or -EINVAL. */
#pragma once

#include <errno.h>

#include "cli/sources/sources.h"

int scontrol_read(struct findings *findings, char *text);
int slurm_json_read(struct findings *findings, const json_t *root);
int pods_read(struct findings *findings, json_t *root);
int hostfile_read(struct findings *findings, const struct source_text *file);

#define NCCL_MARK " NCCL INFO "

struct nccl_log;

struct nccl_log *nccl_log_new(void);
void nccl_log_add(struct nccl_log *log, char *text);
int nccl_log_finish(struct nccl_log *log, struct findings *findings, const char *file_name);
/* Accepts NULL. */
void nccl_log_free(struct nccl_log *log);

void findings_note(struct findings *findings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* A valid name of any text, without its folders, and followed by "-suffix" unless that is NULL. */
json_t *source_name(const char *text, const char *suffix);
/* The name of a job that only its file names. NULL for standard input. */
json_t *source_name_of_file(const char *path);
/* NULL for 0. */
json_t *source_time(uint64_t unix_ns);
/* The member's string, or "". */
const char *source_string(const json_t *object, const char *key);
/* The member, which is added as an empty array or object if it is absent. */
json_t *source_member(json_t *object, const char *key, json_type type);

/* Sets "hosts" and their GPUs from an object of counts by host. A count of 0 is not known. */
void source_set_hosts(json_t *job, json_t *counts);
/* Sets "distribution" from the host of each rank, unless ranks simply fill the hosts. Takes it. */
void source_set_distribution(json_t *job, json_t *rank_hosts);
