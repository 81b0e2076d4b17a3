# Turns `tshark -T json --no-duplicate-keys` into the mirror lines of `faultline decode --json`.

include "tshark";

# The packet's headers in order, as {name, fields}.
def headers:
  . as $layers
  | [.frame["frame.protocols"] | split(":")[] | select(. != "ethertype")] as $names
  | [range($names | length) as $i
     | {name: $names[$i],
        fields: ([$layers[$names[$i]]] | flatten
                 | .[[$names[:$i][] | select(. == $names[$i])] | length])}];

def is_ip: .name == "ip" or .name == "ipv6";

def erspan:
  {session: field("erspan.spanid"), timestamp: field("erspan.timestamp"),
   granularity: field("erspan.gra"), timestamp_high: field("erspan.pid..timestamp"),
   index: field("erspan.(index|pid..(port|source)_index)")}
  | map_values(number)
  | del(.timestamp_high | select(. == 0));

# Takes the headers of the mirrored frame.
def observed:
  (map(is_ip) | index(true)) as $at
  | if $at == null then {} else
      .[$at].fields as $ip | .[$at + 1].fields as $next
      | {src: ($ip | field("ip(v6)?.src")), dst: ($ip | field("ip(v6)?.dst"))}
        + ({proto: ($ip | field("(ip.proto|ipv6.nxt)")), ttl: ($ip | field("(ip.ttl|ipv6.hlim)")),
            dscp: ($ip | field("ip.*[.]dscp")),
            sport: ($next | field("(tcp|udp).srcport")), dport: ($next | field("(tcp|udp).dstport"))}
           | map_values(number))
    end;

.[]._source.layers
| .frame as $frame
| headers
| (map(.name) | index(["gre", "erspan"])) as $at
| select($at != null)
| .[$at - 1].fields as $outer | .[$at].fields as $gre | .[$at + 1].fields as $erspan
| .[$at + 2:] as $inner
| ($erspan | field("erspan.version") | number // 0) as $version
| {frame: ($frame["frame.number"] | number), time: ($frame["frame.time_epoch"] | time),
   type: "mirror", format: "erspan\($version + 1)", exporter: ($outer | field("ip(v6)?.src")),
   gre_protocol: ($gre["gre.proto"] | number), key: ($gre["gre.key"] | number),
   sequence: ($gre["gre.sequence_number"] | number),
   direction: ($erspan | {"0": "ingress", "1": "egress"}[field("erspan.direction") // ""]),
   vlan: (first(($inner[1] | field("vlan.id")), ($erspan | field("erspan.vlan"))
                | number | select(. > 0)) // null),
   truncated: (($erspan | field("erspan.truncated")) == "1"),
   bytes: (($outer | (.["ipv6.plen"] | number) // (.["ip.len"] | number) - (.["ip.hdr_len"] | number))
           - 4 * ([1, $gre["gre.key", "gre.sequence_number", "gre.checksum"] | values] | length)
           - [0, 8, 12][$version] - 8 * ($erspan | field("erspan.o") | number // 0))}
  + ($erspan | erspan) + ($inner | observed)
| with_entries(select(.value != null))
