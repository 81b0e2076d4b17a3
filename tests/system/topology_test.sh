#!/bin/bash
# `faultline topology import`, `check` and `diff`, on each format and on files as people save them.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq iconv
cd "$work" || exit

show() {
	head -c 3000 out notes
	false
}

# answers STATUS FILTER COMMAND...
answers() {
	"$faultline" topology "${@:3}" >out 2>notes
	{ (($? == $1)) && jq -e 'def cables: [.links[] | [.a, .b] | sort | join(" ")] | sort;
		def named(n): .switches + .hosts | .[] | select(.name == n); '"$2" out >/dev/null; } || show
}

gives() {
	answers 0 "$1" import "${@:2}"
}

noted() {
	grep -qF -- "$1" notes || show
}

refuses() {
	"$faultline" topology import "${@:2}" >out 2>notes
	(($? == 2)) && [[ ! -s out ]] && noted "$1"
}

cat >plan.csv <<-EOF
	device_a,port_a,device_b,port_b
	leaf1,swp1,spine1,Ethernet1/1
	leaf1,swp2,spine1,Ethernet2/1
	leaf1,swp3s0,gpu1,eth1
EOF
cat >plan.dot <<-EOF
	# The plan
	strict graph dc { "gpu1" [function="host" password="hunter2"]
	 "leaf1":"swp1" -- "spine1":"Ethernet1/1"; "leaf1":"swp2" -- "spine1":"Ethernet2/1"
	 "leaf1":"swp3s0" -- "gpu1":"eth1" }
EOF
cat >plan.yml <<-'EOF'
	name: dc
	topology:
	  defaults: {env: {PASSWORD: hunter2}}
	  nodes: {leaf1: , spine1: , gpu1: {exec: [touch ran]}}
	  links:
	    - endpoints: ["leaf1:swp1", "spine1:${PORT:=Ethernet1/1}"]
	    - {type: veth, endpoints: [{node: leaf1, interface: swp2}, {node: spine1, interface: Ethernet2/1}]}
	    - endpoints: ["leaf1:swp3s0", "gpu1:eth1"]
	    - endpoints: ["leaf1:swp9", "host:tap0"]
EOF
cat >netbox.csv <<-EOF
	ID,Device A,Termination A,Device B,Termination B,Status
	1,leaf1,swp1,spine1,Ethernet1/1,Connected
	2,leaf1,swp2,panel,Front 4,Connected
	3,panel,Rear 4,spine1,Ethernet2/1,Connected
	4,leaf1,swp3s0,gpu1,eth1,Connected
	5,leaf1,swp4,gpu2,eth1,Planned
	6,leaf1,Console,terminal,ttyS1,Connected
EOF
# from_plan FILTER: the plan's rows, as arrays, through jq.
from_plan() {
	tail -n +2 plan.csv | jq -Rnr '[inputs | split(",")] | '"$1"
}
from_plan 'def at(i): [{object_type: "dcim.interface", object: {device: {name: .[i]}, name: .[i + 1]}}];
	{count: 3, results: map({a_terminations: at(0), b_terminations: at(2)})}' >netbox.json
from_plan '{lldp: {interface: map({(.[1]): {chassis: {(.[2]): {id: {value: .[2]}}}, port: {id: {value: .[3]}}}})}}' >leaf1.json
from_plan '{lldpNeighbors: map({port: .[1], neighborDevice: .[2], neighborPort: .[3]})}' >lldp_leaf1.json
from_plan '.[] | "lldp.\(.[1]).chassis.name=\(.[2])\nlldp.\(.[1]).port.ifname=\(.[3])"' >leaf1.kv
from_plan '.[] | "Interface: \(.[1]), via: LLDP\n  SysName: \(.[2])\n  PortID: ifname \(.[3])"' >leaf1.txt
from_plan '"<lldp>", (.[] | "<interface label=\"I\" name=\"\(.[1])\"><chassis><name>\(.[2])</name></chassis>" +
	"<port><id type=\"ifname\">\(.[3])</id></port></interface>"), "</lldp>"' >leaf1.xml
from_plan '"leaf1#show lldp neighbors\nPort  Neighbor Device ID  Neighbor Port ID  TTL", (.[] | .[1:] + ["120"] | join("  "))' >eos.txt
from_plan '{DEVICE_METADATA: {localhost: {hostname: "leaf1"}}, TACPLUS: {global: {passkey: "hunter2"}},
	DEVICE_NEIGHBOR: (map({(.[1]): {name: .[2], port: .[3]}}) | add)}' >config_db.json
{
	echo 'admin@leaf1:~$ show lldp table'
	printf '%-11s%-14s%-14s%s\n' LocalPort RemoteDevice RemotePortID Capability --- --- --- --- \
		swp1 spine1 Ethernet1/1 BR swp2 spine1 Ethernet2/1 BR swp3s0 gpu1 eth1 O
} >sonic.txt

planned='cables == ["gpu1:eth1 leaf1:swp3s0", "leaf1:swp1 spine1:Ethernet1/1", "leaf1:swp2 spine1:Ethernet2/1"] and
	[.switches[].name] == ["leaf1", "spine1"] and [.hosts[].name] == ["gpu1"] and
	named("leaf1").ports == [{name: "swp3s0", parent: "swp3"}]'
formats=(plan.{csv,dot,yml} netbox.{csv,json} leaf1.{json,kv,txt,xml} lldp_leaf1.json eos.txt sonic.txt config_db.json)
mkdir saved
for file in "${formats[@]}"; do
	check "$file gives the fabric" gives "$planned" "$file"
	cat out notes >>everything
	printf '\xef\xbb\xbf\n' | cat - "$file" | sed 's/$/ \r/' >"saved/$file"
	check "also with a BOM, an empty line, trailing spaces and CRLF" gives "$planned" "saved/$file"
	sed 's/ /\xc2\xa0/g; s/^/\x1b[0m/' "$file" | sed -e '1i ```text' -e '$a ```' >"saved/$file"
	check "and pasted with colours, no-break spaces and a fence" gives "$planned" "saved/$file"
	iconv -t UTF-16 "$file" >"saved/$file"
	check "and in UTF-16" gives "$planned" "saved/$file"
done
check "all merge into one" gives "$planned" --strict "${formats[@]}"
cp out imported.json
check "which imports as itself" gives ". == $(<imported.json)" imported.json

for edit in 's/,/;/g' 's/,/\t/g' 's/,/ , /g' 's/[^,]*/"&"/g' '1s/.*/\U&/' '1i Cables of hall 2,,,\n,,,' 's/$/,,\n,,,/' \
	1d '1s/.*/Source Device,Source Port,Target Device,Target Port/' 's/,/:/3; s/,/:/; 1s/.*/a,b/'; do
	sed "$edit" plan.csv >edited.csv
	check "a table after sed '$edit' gives the same" gives "$planned" edited.csv
done

for file in plan.{dot,yml} config_db.json; do
	sed 's/"\?hunter2"\?/] hunter2 hunter2 [/' "$file" >"saved/$file"
	check "a mistake beside a password in $file is named by line" refuses ', line ' "saved/$file"
	cat notes >>everything
done
check "no password is echoed" test "$(grep -c hunter2 everything)" = 0
check "nothing in a file is run" test ! -e ran

cat >spine1.json <<-EOF
	{"lldpNeighbors": [{"port": "Et1/1", "neighborDevice": "LEAF1.example.net", "neighborPort": "swp1"},
	 {"port": "Management1", "neighborDevice": "oob1", "neighborPort": "swp7"}]}
EOF
check "names and ports are matched, and management is marked" gives '(.links | length) == 4 and
	[.links[] | select(.management).b] == ["oob1:swp7"] and named("oob1").management' leaf1.json spine1.json
check "a one-sided link is reported" noted 'one-sided: spine1:Ethernet2/1 does not see leaf1:swp2'
sed 's/"swp1"/"swp2"/' spine1.json >moved.json
check "LLDP wins a conflict" gives 'cables | index("leaf1:swp2 spine1:Et1/1")' plan.csv spine1=moved.json
check "which is reported with its line" noted 'plan.csv, line 2); kept the first'
"$faultline" topology import --strict plan.csv spine1=moved.json >out 2>notes
check "--strict fails on it" test $? = 1 -a ! -s out

cat >sonic.json <<-EOF
	{"DEVICE_METADATA": {"localhost": {"hostname": "tor1"}}, "PORT": {"Ethernet96": {"alias": "etp25"}},
	 "PORTCHANNEL_MEMBER": {"PortChannel1|Ethernet96": {}}, "PORTCHANNEL_INTERFACE": {"PortChannel1|10.0.0.0/31": {}},
	 "LOOPBACK_INTERFACE": {"Loopback0|10.1.0.1/32": {}, "Loopback0|FC00:1:0::1/128": {}}}
EOF
echo '{"lldpNeighbors": [{"port": "Et1", "neighborDevice": "tor1", "neighborPort": "etp25"}]}' >spine2.json
check "SONiC's aliases, LAGs and loopback are read" gives 'cables == ["spine2:Et1 tor1:Ethernet96"] and (named("tor1") |
	.address == "10.1.0.1" and .ports[0].lag == "PortChannel1" and .lags[0].addresses == ["10.0.0.0"])' sonic.json spine2.json
check "--family picks IPv6" gives 'named("tor1").address == "fc00:1::1"' --family 6 sonic.json
printf '%s\n' index,host,nic,switch,port,rail 1,gpu1,ens1,leaf1,swp1,1.0 2,gpu1,ens2,leaf2,swp1,0 >rails.csv
check "rails order the NICs, and row numbers are no indexes" gives \
	'[.hosts[0].nics[].name] == ["ens2", "ens1"] and [.switches[].ports[]?] == []' rails.csv
cat >detail.json <<-'EOF'
	{"lldpNeighbors": {"Ethernet1": {"lldpNeighborInfo": [{"systemName": "dgx1", "chassisId": "0200.0000.0001",
	 "neighborInterfaceInfo": {"interfaceId": "0200.0000.0002", "interfaceDescription": "enp24s0"}}]},
	 "Ethernet2": {"lldpNeighborInfo": [{"systemName": "spine1", "neighborInterfaceInfo": {"interfaceId": "\"Ethernet7\""}}]}}}
EOF
check "a port's description stands in for its MAC address" gives \
	'cables == ["dgx1:enp24s0 leaf9:Ethernet1", "leaf9:Ethernet2 spine1:Ethernet7"]' --device leaf9 detail.json
cat >kinds.yml <<-EOF
	name: dc
	topology:
	  nodes: {tor1: {kind: sonic-vs}, spine2: {kind: ceos}}
	  links: [{endpoints: ["tor1:eth25", "spine2:eth1"]}]
EOF
check "a container's ports match its system's" answers 0 '.matching == 1' diff --json kinds.yml sonic.json spine2.json
printf '%s\n' device,port,lag,address gpu1,ens1,bond0 gpu1,ens2,bond0 gpu1,bond0,,10.2.0.2/24 >bond.csv
check "a bond is probed at its first member" gives \
	'.hosts[0].nics | map([.name, .address, .ignore]) == [["ens2", "10.2.0.2", null], ["ens1", null, true]]' rails.csv bond.csv
jq -n 'def port(d; n): {device: {name: d}, name: n};
	def at(type; d; names): [names | {object_type: "dcim.\(type)", object: port(d; .)}];
	def cable(a; b): {a_terminations: a, b_terminations: b};
	[cable(at("interface"; "x"; "p1"); at("interface"; "y"; "q1", "q2")),
	 cable(at("interface"; "x"; "p2"); at("frontport"; "near"; "A")), cable(at("rearport"; "near"; "T"); at("rearport"; "far"; "T")),
	 cable(at("frontport"; "far"; "B"); at("interface"; "y"; "q3")), cable(at("frontport"; "far"; "C"); at("interface"; "y"; "q4")),
	 (["near", "A", 2], ["far", "B", 1], ["far", "C", 2] | port(.[0]; .[1]) + {rear_port: {name: "T"}, rear_port_position: .[2]}),
	 port("y"; "q4") + {mgmt_only: true}, {address: "10.3.0.1/32", assigned_object: port("x"; "lo")},
	 {name: "x", device_type: {}, role: {name: "Leaf Switch"}}]' >objects.json
check "NetBox's breakouts, trunks, interfaces, addresses and roles are read" gives '
	cables == ["x:p1/1 y:q1", "x:p1/2 y:q2", "x:p2 y:q4"] and [.links[] | select(.management).b] == ["y:q4"] and
	(named("x") | [.role, .address, .ports[].parent] == ["leaf", "10.3.0.1", "p1", "p1"])' objects.json
printf '%s\n' 'SwitchName=s1 Nodes=gpu[1-2]' 'switchname=top switches=s1' >topology.conf
check "Slurm gives locality and no cable" gives '(.links | length) == 3 and
	.locality == [{name: "s1", hosts: ["gpu1", "gpu2"]}, {name: "top", groups: ["s1"]}]' plan.csv topology.conf

check "check says what is missing" answers 1 '[.findings[] | select(.blocking) | [.code, .items]] == [
	["switch-address", ["leaf1", "spine1"]], ["nic-address", ["gpu1:eth1"]], ["probe-server", ["leaf1"]]]' check --json plan.csv
printf '%s\n' a,b leaf1:swp8,watch:eth1 leaf1:swp9,watch:eth2 >server.csv
cat >addresses.csv <<-EOF
	Device;Port;IP address;Role
	LEAF1;lo;198.18.0.1/32;
	spine1;;198.18.0.2;
	gpu1;;198.19.0.2;
	watch;eth1;198.19.1.2;probe server
	watch;eth2;198.19.2.2;
EOF
check "and which links are out of reach" answers 0 '.ready and .links == {total: 4, reachable: 0} and
	any(.findings[]; .code == "unreachable" and (.items | length) == 4) and any(.findings[]; .code == "attach")' \
	check --json plan.csv server.csv addresses.csv
printf '%s\n' device,decap spine1,yes >decap.csv
check "decapsulation brings them within it" answers 0 '.links.reachable == 4' check --json {plan,server,addresses,decap}.csv
sed 's/198.18.0.2/fd00::2/' addresses.csv >mixed.csv
check "a plane takes one IP version" answers 1 '.findings[0] | [.code, .items] == ["ip-versions", ["spine1"]]' \
	check --json {plan,server,mixed,decap}.csv
check "Slurm's groups and parallel links are checked" answers 1 '[.findings[] | {(.code): .items}] | add |
	.locality == ["s1"] and .parallel == ["leaf1:swp1", "leaf1:swp2", "spine1:Ethernet1/1", "spine1:Ethernet2/1"]' \
	check --json plan.csv topology.conf <(printf '%s\n' a,b leaf2:swp1,gpu2:eth1)
check "the whole imports" gives 'named("gpu1").nics[0].address == "198.19.0.2"' {plan,server,addresses,decap}.csv leaf1.json spine1.json
cp out topology.json
echo '{"name": "j", "hosts": "gpu1", "gpus_per_host": 1}' >job.json
iconv -t UTF-16 topology.json >saved/topology.json
iconv -t UTF-16 job.json >saved/job.json
"$faultline" skeleton saved/job.json --topology saved/topology.json --json >out
check "other commands load it, in UTF-16 too, with no address for management" jq -e '.pairs == []' out

sed '1i // Our job' job.json >saved/job.json
"$faultline" job add --print saved/job.json 2>notes
check "text above a job is named" noted 'stands above the JSON'

check "diff finds none between equals" answers 0 '.matching == 3 and .differences == []' diff --json plan.dot leaf1.json
sed 's,Ethernet2/1,Ethernet3/1,; s/swp3s0,gpu1/swp4,gpu2/' plan.csv >wired.csv
check "and each kind of difference" answers 1 '[.differences[] | [.kind, .port, .found]] == [
	["miswired", "leaf1:swp2", "spine1:Ethernet3/1"], ["missing", "leaf1:swp3s0", null],
	["unplanned", "leaf1:swp4", "gpu2:eth1"]]' diff --json plan.csv wired.csv
check "it does not judge what nobody saw" answers 1 '.unchecked == 1' diff --json plan.csv spine1.json

# repeat COUNT TEXT
repeat() {
	yes "$2" | head -n "$1" | tr -d '\n'
}

# refuses_input TEXT: of standard input.
refuses_input() {
	cat >bad
	check "refused: $1" refuses "$1" bad
}

refuses_input 'the file is empty' </dev/null
refuses_input 'not a known format' <<<'Dear all,'
refuses_input 'compressed, binary' < <(gzip -n <plan.csv)
refuses_input 'line 3: a cable' < <(sed '3s/swp2//' plan.csv)
refuses_input 'line 3: this row is not separated' < <(sed '3s/,/;/g' plan.csv)
refuses_input 'never closed' < <(sed '3s/swp2/"swp2/' plan.csv)
refuses_input 'control character' < <(sed '3s/swp2/\x1b]0;/' plan.csv)
refuses_input 'longer than 127' < <(sed "3s/swp2/$(repeat 200 x)/" plan.csv)
refuses_input 'no IP address' < <(sed 's/198.18.0.2/198.18.0/' addresses.csv)
refuses_input 'add the other pages' < <(jq '.count = 50' netbox.json)
refuses_input 'not tabs' < <(sed 's/^  /\t/' plan.yml)
refuses_input 'BlockName is missing' < <(sed '$a Nodes=gpu3' topology.conf)
refuses_input 'cut short' < <(head -c 300 netbox.json)
refuses_input 'limit of 2048 levels' < <(repeat 100000 '[')
refuses_input 'limit of 64 levels' < <(echo -n 'topology: ' && repeat 100000 '[')
refuses_input 'limit of 64 levels' < <(echo 'graph g' && repeat 100000 '{')
refuses_input 'aliases expand' < <(echo 'topology: &a0 [x]' && for i in {1..40}; do echo "k$i: &a$i [*a$((i - 1)), *a$((i - 1))]"; done)
refuses_input 'line 1: ' <<<'SwitchName=s Nodes=n[1-99999]x[1-99999]'
truncate -s 257M large
check "a file over the limit is refused" refuses 'larger than the limit' large
