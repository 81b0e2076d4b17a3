/* What the parts of the job file's reader share. Each complains through the root's field. */
#pragma once

#include "localizer/jobs/host_names.h"
#include "localizer/jobs/job.h"

struct job_reader {
	const struct topology *topology;
	const struct field *root;
	struct job *job;
	struct host_names names;
	uint32_t *places; /* by node: its place in job->hosts, or NONE */
};

/* job_hosts.c */
void job_read_hosts(struct job_reader *reader);

typedef void job_host_visitor(struct job_reader *reader, const struct field *field, uint32_t node,
                              void *context);

/* Visits the hosts of a hostlist or an array of names, which must all be the job's. */
void job_visit_hosts(struct job_reader *reader, const struct field *hosts, job_host_visitor *visit,
                     void *context);
/* One of the job's hosts, or NONE after a complaint. */
uint32_t job_read_host(struct job_reader *reader, const struct field *field);
/* A host's NIC by its name or its place in rail order, or NONE after a complaint. */
uint32_t job_read_nic(const struct job_reader *reader, const struct field *field, uint32_t host);

/* job_ranks.c */
void job_read_ranks(struct job_reader *reader);
/* job_layout.c */
void job_read_layout(struct job_reader *reader);
void job_derive_layout(struct job_reader *reader);
/* job_connections.c */
void job_read_connections(struct job_reader *reader);

/* Zeroed memory, or NULL if anything has failed, now or before. */
void *job_allocate(const struct job_reader *reader, size_t count, size_t size);
