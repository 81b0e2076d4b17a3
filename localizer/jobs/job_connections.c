/* The job file's "connections": what the job's library reported, in place of a derived skeleton. */
#include "localizer/jobs/grid.h"
#include "localizer/jobs/job_reader.h"

static bool in_one_group(const struct grid *grid, unsigned axes, const struct job_flow *flow)
{
	return grid_group_member(grid, axes, flow->from, 0) ==
	       grid_group_member(grid, axes, flow->to, 0);
}

/* The first kind of group that holds both ends. */
static enum job_axis find_role(const struct job *job, const struct job_flow *flow)
{
	if (!job->has_parallel)
		return JOB_ANY;

	struct grid dense = grid_of(job, GRID_DENSE), expert = grid_of(job, GRID_EXPERT);

	for (enum job_axis axis = JOB_TP; axis <= JOB_PP; axis++)
		if (axis != JOB_DP && in_one_group(&dense, GRID_AXIS(axis), flow))
			return axis;
	if (in_one_group(&expert, GRID_AXIS(JOB_EP), flow))
		return JOB_EP;
	/* The channels of a ring enter and leave a host by any of its members. */
	return in_one_group(&dense, GRID_AXIS(JOB_DP) | GRID_AXIS(JOB_CP), flow) ? JOB_DP : JOB_ANY;
}

/* A device is the NIC that "devices" says, or the one of its name, or else the rank's own. */
static uint32_t read_end(const struct job_reader *reader, const struct field *connection,
                         const char *key, uint32_t rank)
{
	struct field devices = field_member(reader->root, "devices");
	const char *name = field_get_name(connection, key);
	uint32_t host = job_rank_host(reader->job, rank);

	if (!name)
		return reader->job->rank_nics[rank];

	struct field mapped = field_member(&devices, name);
	uint32_t nic = mapped.value ? job_read_nic(reader, &mapped, host)
	                            : topology_find_nic(reader->topology, host, name);

	if (nic == NONE && devices.value)
		field_fail(&devices, "does not say which NIC \"%s\" is; add it", name);
	return nic == NONE ? reader->job->rank_nics[rank] : nic;
}

static void read_connection(const struct job_reader *reader, const struct field *connection)
{
	static const char *const keys[] = {"from", "to", "via", "from_device", "to_device", NULL};
	struct job *job = reader->job;
	struct job_flow flow = {0};

	if (!field_object(connection, keys, 2))
		return;
	flow.from = field_get_uint(connection, "from", 0, job->n_ranks - 1, 0);
	flow.to = field_get_uint(connection, "to", 0, job->n_ranks - 1, 0);

	uint32_t via = field_get_uint(connection, "via", 0, job->n_ranks - 1, flow.from);

	flow.from_nic = read_end(reader, connection, "from_device", via);
	flow.to_nic = read_end(reader, connection, "to_device", flow.to);
	flow.axis = find_role(job, &flow);
	if (job_rank_host(job, via) != job_rank_host(job, flow.to))
		job->flows[job->n_flows++] = flow;
}

void job_read_connections(struct job_reader *reader)
{
	struct field list = field_member(reader->root, "connections");
	struct field devices = field_member(reader->root, "devices");
	size_t count = field_array(&list, JOB_FLOWS_MAX);
	struct job *job = reader->job;

	if (devices.value && !json_is_object(devices.value))
		field_fail(&devices, "expected an object like {\"mlx5_0\": \"eth0\"}");
	if (!list.value)
		return;
	job->source = JOB_FROM_LOG;
	job->flows = job_allocate(reader, count, sizeof(*job->flows));
	for (size_t i = 0; job->flows && i < count; i++) {
		struct field connection = field_element(&list, i);

		read_connection(reader, &connection);
	}
}
