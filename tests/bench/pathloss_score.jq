# Scores the output of `faultline localize --json` on the sample trace $name against $answers.
# Every suspect counts as an accusation of its own.
$answers[0][$name] as $answer |
[.faults[].suspects[] | . as $suspect | .both_directions == null and
	any($answer.faults[]; [.from, .to] == ([$suspect.from, $suspect.to] | map(. // ":" | split(":")[0])))] |
{dense: ($name | startswith("dense")), injected: ($answer.faults | length),
 right: map(select(.)) | length, wrong: map(select(not)) | length, flock: $answer.peers.flock}
