# The lines of scripts/benches/scale, from the figures of $whole and of a fabric a $tenth its size.
$whole[0] as $whole | $tenth[0] as $tenth |

def rounded: if . then . * 1000 | round / 1000 else null end;
def line($name; $unit; $ours; $peer; $ratio):
	{name: $name, $unit, ours: ($ours | rounded), $peer, ratio: ($ratio | rounded),
	 nics: $whole.nics, method: "simulated; the peer is the target"};
def at_most($name; $unit; $ours; $target):
	line($name; $unit; $ours; $target; if $ours then $target / $ours else 0 end);

def services: .phases.faults | .collector.mean + .localizer.mean;
# Each service may be at the peak of loading the file, or else has its topology and tables.
def memory: .mib as $mib |
	[$mib.prober, $mib.collector, $mib.localizer | [. + $mib.topology, $mib.loading] | max] | add;
def worst($part): [.phases[][$part].worst] | max;

$whole | .phases as $phases |
at_most("scale"; "CPU s/s"; [$phases.faults["collector", "localizer"].mean] | max; 1) +
	{figures: ., tenth: $tenth},
(("collector", "localizer") as $part |
	at_most("scale-\($part)"; "CPU s/s"; $phases.faults[$part].mean; 1),
	at_most("scale-\($part)-worst-second"; "CPU s/s"; worst($part); 1)),
line("scale-least-link-rate"; "probes/s"; .least_link_rate; 4; .least_link_rate / 4),
at_most("scale-covered"; "s"; .covered_s; 30),
at_most("scale-black-hole"; "s"; $phases.faults.black_hole_s; 1),
at_most("scale-dead-spine"; "s"; $phases.dead_spine.named_s; 1),
at_most("scale-dead-spine-faults"; "faults"; $phases.dead_spine.faults; 5),
at_most("scale-half-lost"; "s"; $phases.half_lost.named_s; 1),
at_most("scale-half-lost-faults"; "faults"; $phases.half_lost.faults; 5),
at_most("scale-load"; "CPU s"; .load_s; 5),
at_most("scale-memory"; "MiB"; memory; 4096),
at_most("scale-time-growth"; "times"; services / ($tenth | services); 12),
at_most("scale-memory-growth"; "times"; memory / ($tenth | memory); 12)
