# Prints every line of the given C files that breaks the table of who may use what, and fails if
# there is one. Paths start at the top of the tree. docs/architecture.md explains the table.

BEGIN {
	plain = "common/base common/wire common/model common/telemetry common/flows"
	hosted = plain " common/relay common/service common/bus"
	cores = "prober collector localizer/locate localizer/jobs localizer/advise localizer/report localizer/iterations"

	# A folder may use itself and those listed. "x/*" stands for any folder below x.
	core("common/base", "")
	core("common/wire", "common/base")
	core("common/model", "common/base common/wire")
	core("common/telemetry", "common/base common/wire")
	core("common/flows", "common/base common/wire common/model common/telemetry")
	core("common/relay", plain)
	edge("common/service", plain)
	edge("common/bus", hosted)
	edge("common/http", hosted)
	edge("common/port", hosted)
	core("prober", plain)
	edge("prober/daemon", hosted " common/port prober")
	core("collector", plain)
	core("collector/flows", plain)
	core("collector/counters", plain)
	edge("collector/daemon", hosted " common/port collector collector/*")
	core("localizer/locate", "common/base common/model")
	core("localizer/counts", "common/base common/model localizer/locate")
	core("localizer/jobs", plain " localizer/locate")
	core("localizer/infer", plain " localizer/jobs")
	core("localizer/iterations", plain " localizer/jobs")
	core("localizer/advise", plain " localizer/locate localizer/jobs localizer/iterations")
	core("localizer/report", plain " localizer/locate localizer/jobs localizer/advise localizer/iterations")
	core("localizer/explain", plain " localizer/locate localizer/jobs localizer/report")
	core("localizer/trace", plain " localizer/report")
	core("localizer/map", plain " localizer/jobs localizer/report")
	adapter = hosted " localizer/locate localizer/jobs localizer/advise localizer/report localizer/iterations"
	edge("localizer/api", adapter " localizer/map localizer/explain localizer/trace")
	edge("localizer/export", adapter)
	edge("localizer/notify", hosted " common/http localizer/report")
	edge("localizer/store", adapter)
	edge("localizer/daemon", hosted " localizer/*")
	core("lab", plain " localizer/jobs")
	core("lab/sim", plain " lab collector/counters " cores)
	core("lab/training", plain " lab lab/sim localizer/jobs collector/flows")
	edge("lab/trials", plain " lab lab/sim " cores)
	core("lab/drill", plain " lab lab/sim lab/training " cores)
	edge("lab/netns", hosted " lab")
	edge("cli/sources", plain " localizer/jobs")
	edge("cli/doctor", hosted " cli collector")
	edge("cli/drill_lab", hosted " cli common/http lab/drill lab/netns")
	edge("cli/switches", hosted)
	edge("cli/topology", plain " lab localizer/jobs")
	edge("cli", hosted " cli/drill_lab cli/recording cli/switches common/http cli/sources cli/topology lab lab/* collector/counters collector/flows localizer/counts localizer/explain localizer/infer localizer/trace " cores)
	edge("cli/recording", hosted " collector localizer/locate localizer/report")
	edge("hooks", "common/base")
	edge("hooks/frr", "common/base hooks")
	edge("hooks/linux", "common/base hooks")

	# inet.h and in.h are for addresses as text and protocol numbers, time.h for dates as text, and
	# malloc.h and mman.h for the pages of big tables. queue.h holds only macros for lists.
	# pthread.h is for the lock on the table of IPv6 addresses, and iconv.h for UTF-16.
	for_cores = "^(assert|ctype|endian|errno|float|fnmatch|inttypes|jansson|limits|math|std[a-z]+|" \
		"strings?|netinet/in|sys/queue)\\.h$"
	for_base = "^(arpa/inet|iconv|malloc|pthread|sys/mman|time)\\.h$"
	outside_call = "(^|[^A-Za-z0-9_.>])(socket|time|clock|clock_gettime|gettimeofday|timespec_get)\\("
}

function edge(name, allowed) {
	may_use[name] = " " name " " allowed " "
}

function core(name, allowed) {
	edge(name, allowed)
	is_core[name] = 1
}

function folder_of(path) {
	sub(/\/[^\/]*$/, "", path)
	return path
}

function complain(text) {
	print FILENAME ":" FNR ": " text
	failed = 1
}

function check_own(header, used) {
	used = folder_of(header)
	if (!index(may_use[folder], " " used " ") && !index(may_use[folder], " " folder_of(used) "/* "))
		complain(folder " may not use " used)
}

function check_system(header) {
	if (header ~ /^rte_/ && !index(may_use[folder], " common/port "))
		complain(folder " may not use DPDK")
	else if (folder in is_core && header !~ for_cores && !(folder == "common/base" && header ~ for_base))
		complain("a core may not include " header)
}

FNR == 1 {
	folder = folder_of(FILENAME)
	if (!(folder in may_use)) {
		complain(folder " is not in the table in tests/system/layers.awk")
		nextfile
	}
}

/^[ \t]*#[ \t]*include/ && match($0, /["<][^">]+/) {
	header = substr($0, RSTART + 1, RLENGTH - 1)
	if (header ~ /^(common|prober|collector|localizer|lab|cli|hooks|tests|\.\.)\//)
		check_own(header)
	else
		check_system(header)
}

folder in is_core && $0 ~ outside_call {
	complain("a core may not open a socket or read a clock")
}

END {
	exit failed
}
