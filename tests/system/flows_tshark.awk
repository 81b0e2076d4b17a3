# Turns tshark's fields into "source src dst proto selector packets bytes", one line for each flow.
# A flow that several exporters mirror counts as often as the one that saw the most of it.

function nth(column, n, parts) {
	split(column, parts, ",")
	return parts[n]
}

function hex(text, i, value) {
	for (i = 3; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

function enter(version, n) {
	src = nth(version == 4 ? $2 : $6, n)
	dst = nth(version == 4 ? $3 : $7, n)
	proto = nth(version == 4 ? $4 : $8, n)
	bytes = version == 4 ? nth($5, n) : nth($9, n) + 40
	selector = "-"
}

{
	split("", seen)
	src = exporter = ""
	count = split($1, layers, ":")
	for (i = 1; i <= count; i++) {
		layer = layers[i]
		n = ++seen[layer]
		if (layer == "ip" || layer == "ipv6") {
			enter(layer == "ip" ? 4 : 6, n)
		} else if (layer == "udp") {
			selector = nth($10, n) ">" nth($11, n)
		} else if (layer == "tcp") {
			selector = nth($12, n) ">" nth($13, n)
		} else if (layer == "infiniband") {
			selector = "qp" hex($14)
		} else if (layer == "erspan") {
			exporter = src
			src = ""
		} else if (layer == "gre" ? layers[i + 1] != "erspan" : layer ~ /^(icmp|sflow|cflow)/) {
			break
		}
	}
	if (src == "")
		next
	flow = (exporter == "" ? "direct" : "mirror") " " src " " dst " " proto " " selector
	sums[flow, exporter] += bytes
	if (++counts[flow, exporter] > packets[flow]) {
		packets[flow] = counts[flow, exporter]
		total[flow] = sums[flow, exporter]
	}
}

END {
	for (flow in packets)
		print flow, packets[flow], total[flow]
}
