package wsframe

import (
	"strconv"
	"strings"
)

// AcceptDeflate answers the first offer of permessage-deflate that is sound, from the values
// of Sec-WebSocket-Extensions. Neither side is to keep a context between messages, and the
// server's window is 1<<windowBits bytes. With no such offer, answer is empty.
func AcceptDeflate(values []string) (answer string, windowBits int) {
	for offer := range strings.SplitSeq(strings.Join(values, ","), ",") {
		answer, windowBits = acceptOffer(strings.Split(offer, ";"))
		if answer != "" {
			break
		}
	}
	return answer, windowBits
}

func acceptOffer(parts []string) (answer string, windowBits int) {
	if !strings.EqualFold(strings.TrimSpace(parts[0]), "permessage-deflate") {
		return "", 0
	}
	answer, windowBits = "permessage-deflate; server_no_context_takeover; client_no_context_takeover", 15
	seen := map[string]bool{}
	for _, parameter := range parts[1:] {
		name, value, valued := strings.Cut(parameter, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.Trim(value, " \t\"")
		bits, _ := strconv.Atoi(value)
		sized := bits >= 8 && bits <= 15 && value == strconv.Itoa(bits)
		switch {
		case seen[name]:
			return "", 0
		case name == "server_max_window_bits" && sized:
			answer, windowBits = answer+"; server_max_window_bits="+value, bits
		case name == "client_max_window_bits" && (sized || !valued):
		case (name == "server_no_context_takeover" || name == "client_no_context_takeover") && !valued:
		default:
			return "", 0
		}
		seen[name] = true
	}
	return answer, windowBits
}
