package brunthook

import (
	"bytes"
	"strings"
)

const maxRedisNameBytes = 32

// redis parses commands in RESP: arrays such as "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n". It reads a command's name
// and subcommand, and skips the other arguments.
type redis struct {
	arguments int // how many of the command's arguments are left, including the current one
	skip      int // bytes that are left of the current argument, with its CRLF

	inLine bool // whether a line with a length has begun
	length int  // in that line, so far

	naming bool   // whether the current or next argument is part of the name
	name   []byte // as it was sent, with CRLF after each word
}

func isRedisCommand(data []byte) bool {
	rest, isArray := bytes.CutPrefix(data, []byte("*"))
	return isArray && bytes.HasPrefix(bytes.TrimLeft(rest, "0123456789"), []byte("\r\n$"))
}

func (*redis) kind() string { return "redis" }

func (r *redis) write(data []byte, b *batch) bool {
	for len(data) > 0 {
		if r.skip == 0 {
			if !r.readLength(data[0]) {
				return false
			}
			data = data[1:]
			continue
		}
		n := min(r.skip, len(data))
		if r.naming {
			r.name = append(r.name, data[:min(n, 2*maxRedisNameBytes-len(r.name))]...)
		}
		r.skip -= n
		data = data[n:]
		if r.skip == 0 {
			r.endArgument(b)
		}
	}
	return true
}

// readLength takes one byte of a line such as "*2\r\n" or "$3\r\n", and reports whether it belongs there.
func (r *redis) readLength(c byte) bool {
	const maxLength = 1 << 30
	switch {
	case !r.inLine:
		r.inLine, r.length = true, 0
		return c == '*' && r.arguments == 0 || c == '$' && r.arguments > 0
	case isDigit(c) && r.length < maxLength/10:
		r.length = 10*r.length + int(c-'0')
	case c != '\n':
		return c == '\r'
	case r.arguments == 0:
		r.inLine, r.arguments = false, r.length
		r.naming, r.name = true, r.name[:0]
	default:
		r.inLine, r.skip = false, r.length+len("\r\n")
	}
	return true
}

func (r *redis) endArgument(b *batch) {
	r.arguments--
	if !r.naming {
		return
	}
	for i, c := range r.name {
		if 'a' <= c && c <= 'z' {
			r.name[i] = c - 'a' + 'A'
		}
	}
	name := bytes.TrimSuffix(r.name, []byte("\r\n"))
	r.naming = r.arguments > 0 && hasSubcommand(name)
	switch {
	case r.naming, !b.wanted, string(name) == "PING":
	case b.count > 0:
		b.count++
	default:
		b.add(commandName(name))
	}
}

func hasSubcommand(name []byte) bool {
	switch string(name) {
	case "ACL", "CLIENT", "CLUSTER", "COMMAND", "CONFIG", "FUNCTION", "LATENCY", "MEMORY", "MODULE", "OBJECT",
		"PUBSUB", "SCRIPT", "SENTINEL", "SLOWLOG", "XGROUP", "XINFO":
		return true
	}
	return false
}

// commandName is empty for what can't be a command, such as a whole line that was sent as its first word.
func commandName(sent []byte) string {
	name := string(sent)
	if len(name) > maxRedisNameBytes {
		return ""
	}
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ._-"
	command, subcommand, hasTwo := strings.Cut(name, "\r\n")
	if strings.Trim(command, letters) != "" || strings.Trim(subcommand, letters) != "" {
		return ""
	}
	if hasTwo {
		return command + " " + subcommand
	}
	return command
}
