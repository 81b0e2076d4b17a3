# Turns `tshark -T json --no-duplicate-keys` into the telemetry lines of `faultline decode --json`.

include "tshark";

def firsts: if type == "array" then .[0] else . end;
def count($pattern): field($pattern) | firsts | number;
def nonzero: if . == 0 then null else . end;
def children($pattern): to_entries[] | select(.key | test($pattern)) | [.value] | flatten[];

# Takes a dissected header. An ICMP error's quote and a tunnel's inside lie deeper, or come second.
def packet:
  (first(to_entries[] | select(.key == "ip" or .key == "ipv6") | .value | firsts) // null) as $ip
  | {vlan: (.vlan | count("vlan.id") | nonzero)}
    + if $ip == null then {} else
        ($ip | count("(ip.proto|ipv6.nxt)")) as $proto
        | .[{"6": "tcp", "17": "udp"}["\($proto)"] // ""] as $ports
        | {src: ($ip | field("ip(v6)?.src")), dst: ($ip | field("ip(v6)?.dst")), proto: $proto,
           ttl: ($ip | count("(ip.ttl|ipv6.hlim)")), dscp: ($ip | count("ip.*[.]dscp")),
           sport: ($ports | count("...[.]srcport")), dport: ($ports | count("...[.]dstport"))}
      end;

def source:
  {source_class: count("sflow.*source_id_(class|type)"), sequence: count("sflow.*sample.sequence_number"),
   source_index: count("sflow.*(source_id_|sample[.])index")};

def interface($side):
  if (count("sflow.flow_sample.\($side)_interface.format") // 0) != 0 then null
  else count("sflow.flow_sample.\($side)_interface_value") // count("sflow.flow_sample.\($side)_interface")
  end
  | if . == 1073741823 then null else nonzero end;

def sample:
  {type: "sample", packets: 1, bytes: count("sflow_245.header.frame_length"),
   header_bytes: count("sflow_245.header.sampled_header_length"),
   sampling_rate: count("sflow.*sampling_rate"), pool: count("sflow.*sample_pool"),
   missed: count("sflow.*dropped_packets"), in_index: interface("input"), out_index: interface("output")}
  + source + (field("sflow_245.header_tree") // {} | packet);

# tshark 4.0 does not step over a host's counter records, and takes their insides for other records.
def counters:
  if count("sflow.*source_id_(class|type)") == 2 then map_values(scalars) else . end
  | . as $sample
  | def flag($name): {"0": false, "1": true}[field("sflow_245.if\($name)_status") // ""];
    {type: "counters", admin_up: flag("admin"), oper_up: flag("oper"),
     index: (count("sflow_245.ifindex") // (source | select(.source_class == 0).source_index) // 0 | nonzero)}
    + source
    + ({speed_bps: "ifspeed", in_bytes: "ifinoct", in_unicast: "ifinpkt", in_multicast: "ifinmcast",
        in_broadcast: "ifinbcast", in_discards: "ifindisc", in_errors: "ifinerr",
        in_unknown_protocol: "ifinunk", out_bytes: "ifoutoct", out_unicast: "ifoutpkt",
        out_multicast: "ifoutmcast", out_broadcast: "ifoutbcast", out_discards: "ifoutdisc",
        out_errors: "ifouterr", alignment_errors: "dot3StatsAlignmentErrors",
        fcs_errors: "dot3StatsFCSErrors", mac_transmit_errors: "dot3StatsInternalMacTransmitErrors",
        carrier_errors: "dot3StatsCarrierSenseErrors", frames_too_long: "dot3StatsFrameTooLongs",
        mac_receive_errors: "dot3StatsInternalMacReceiveErrors", symbol_errors: "dot3StatsSymbolErrors"}
       | map_values(. as $name | first($sample[] | objects | .["sflow_245." + $name] | values) // null
                    | if . == "4294967295" or . == "18446744073709551615" then null else number end));

def sflow($sender):
  (.["sflow_245.agent"] // .["sflow_245.agent.v6"]) as $agent
  | {format: "sflow5", exporter: $agent, sender: (if $sender == $agent then null else $sender end),
     domain: count("sflow_245.sub_agent_id"), datagram: count("sflow_245.sequence_number")}
    + (children("") | objects | select(.["sflow.enterprise"] == "0")
       | (.["sflow_245.sampletype"] | number) as $type
       | if $type == 5 then {type: "drop"} elif $type % 2 == 1 then sample else counters end);

def flow_key:
  (if (.["cflow.srcaddr"] // "0.0.0.0") == "0.0.0.0" and has("cflow.srcaddrv6") then "v6" else "" end) as $v
  | {src: (.["cflow.srcaddr" + $v] | firsts), dst: (.["cflow.dstaddr" + $v] | firsts),
     proto: count("cflow.protocol"), sport: count("cflow.srcport"), dport: count("cflow.dstport"),
     ttl: (count("cflow.ip_ttl") // count("cflow.ttl_min")),
     dscp: (count("cflow.tos") | if . then . / 4 | floor else . end),
     vlan: (count("cflow.dot1q_vlan_id") // count("cflow.vlanid") | nonzero),
     packets: count("cflow.packets"), bytes: (count("cflow.octets") // count("cflow.layer2_octet_delta_count"))};

def section:
  {packets: 1, bytes: count("cflow.data_link_frame_size"),
   header_bytes: (.["cflow.data_link_frame_section"] | split(":") | length)}
  + (.["cflow.data_link_frame_section_tree"] | packet);

# tshark shows options records as flows too; only true flows have counts or a frame.
def cflow($sender):
  {type: "flow", format: {"9": "netflow9", "10": "ipfix"}[.["cflow.version"]], exporter: $sender,
   domain: count("cflow.(od|source)_id"), datagram: count("cflow.sequence")}
  + (children("Set ") | {template: count("cflow.flowset_id")}
     + (children("^Flow ")
        | {in_index: (count("cflow.inputint") | nonzero), out_index: (count("cflow.outputint") | nonzero),
           direction: {"0": "ingress", "1": "egress"}[.["cflow.direction"] // ""]}
          + if has("cflow.data_link_frame_section") then section
            elif has("cflow.packets") then flow_key else empty end));

.[]._source.layers
| (.ip // .ipv6 | field("ip(v6)?.src")) as $sender
| {frame: (.frame["frame.number"] | number), time: (.frame["frame.time_epoch"] | time)}
  + ((.sflow | objects | sflow($sender)), (.cflow | objects | cflow($sender)))
| with_entries(select(.value != null))
