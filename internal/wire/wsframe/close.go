package wsframe

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// NoCode stands for a Close frame that is empty.
const NoCode = 1005

// Sendable reports whether a Close frame may carry code.
func Sendable(code int) bool {
	return code >= 1000 && code <= 1003 || code >= 1007 && code <= 1014 || code >= 3000 && code <= 4999
}

// ParseClose reads the payload of a Close frame that a Reader gave.
func ParseClose(payload []byte) (code int, reason string, err error) {
	if len(payload) < 2 {
		return NoCode, "", nil
	}
	code = int(binary.BigEndian.Uint16(payload))
	if !Sendable(code) {
		return 0, "", Error("a WebSocket close code is reserved")
	} else if !utf8.Valid(payload[2:]) {
		return 0, "", ErrNotUTF8
	}
	return code, string(payload[2:]), nil
}

// ClosePayload is empty for a code that cannot be sent. It cuts the reason to fit, between characters.
func ClosePayload(code int, reason string) []byte {
	if !Sendable(code) {
		return nil
	}
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxControl-2)], "")
	return append(binary.BigEndian.AppendUint16(nil, uint16(code)), reason...)
}
