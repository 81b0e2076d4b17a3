#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/terminal.h"

/* In the order of the help. */
/* clang-format off */
static const struct command *const commands[] = {
	&init_command, &switch_config_command,
	&run_command,
	&doctor_command,
	&status_command,
	&record_command, &replay_command,
	&faults_command, &explain_command,
	&fault_command,
	&ack_command,
	&silence_add_command, &silence_list_command, &silence_remove_command,
	&congestion_command, &advise_command, &actions_command,
	&action_show_command, &action_approve_command, &action_undo_command,
	&action_repaired_command,
	&steering_status_command, &steering_stop_command, &steering_resume_command,
	&apply_command,
	&links_command, &link_command,
	&paths_command,
	&counters_command,
	&trace_command,
	&jobs_command,
	&job_add_command,
	&job_end_command, &job_remove_command, &job_show_command, &job_versions_command,
	&job_traffic_command,
	&skeleton_command,
	&infer_command,
	&acceptance_command,
	&topology_import_command, &topology_check_command, &topology_diff_command,
	&decode_command,
	&flows_command,
	&localize_command,
	&sim_command, &drill_command,
	&lab_up_command,
	&lab_break_command,
	&lab_repair_command,
	&lab_train_command, &lab_transfer_command,
	&lab_exec_command,
	&lab_down_command,
	&completion_command, &manual_command,
	NULL,
};
/* clang-format on */

int main(int argc, char **argv)
{
	FILE *output = terminal_open(STDOUT_FILENO), *messages = terminal_open(STDERR_FILENO);

	if (!output || !messages)
		return command_fail(EXIT_FAILED, "out of memory");
	stdout = output;
	stderr = messages;

	enum exit_status status = command_dispatch(commands, argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return command_fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
	return status;
}
