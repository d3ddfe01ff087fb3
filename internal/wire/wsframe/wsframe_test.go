package wsframe

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func messagesOf(data string, size int) (all []string) {
	r := Reader{Limit: 100_000}
	for piece := range slices.Chunk([]byte(data), size) {
		if r.Feed(piece, func(op Opcode, m []byte) bool { all = append(all, fmt.Sprintf("%d %s", op, m)); return true }) != nil {
			return append(all, "error")
		}
		clear(piece)
	}
	return all
}

// frame is one as a server sends it.
func frame(first byte, payload string) string {
	switch n := len(payload); {
	case n < 126:
		return string([]byte{first, byte(n)}) + payload
	case n < 1<<16:
		return string(binary.BigEndian.AppendUint16([]byte{first, 126}, uint16(n))) + payload
	}
	return string(binary.BigEndian.AppendUint64([]byte{first, 127}, uint64(len(payload)))) + payload
}

func TestFrames(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"a ping between fragments": {frame(0x01, "\xc3") + frame(0x89, "p") + frame(0x80, "\xa9"), "9 p|1 é"},
		"an empty first fragment":  {frame(0x02, "") + frame(0x80, "\xff") + frame(0x88, ""), "2 \xff|8 "},
		"text that is no UTF-8":    {frame(0x81, "\xff"), "error"},
		"a stray continuation":     {frame(0x80, "a"), "error"},
		"a message in a message":   {frame(0x01, "a") + frame(0x81, "b"), "error"},
		"a fragmented ping":        {frame(0x09, ""), "error"},
		"half a close code":        {frame(0x88, "a"), "error"},
		"compressed":               {frame(0xc1, "a"), "error"},
		"masked":                   {"\x81\x80abcd", "error"},
		"beyond any length":        {"\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff", "error"},
		"too large in fragments":   {frame(0x02, strings.Repeat("a", 60_000)) + frame(0x00, strings.Repeat("a", 60_000)), "error"},
	} {
		for _, size := range []int{1, 3, 1 << 20} {
			if got := strings.Join(messagesOf(c.data, size), "|"); got != c.want {
				t.Errorf("%s, in pieces of %d: %.50q", name, size, got)
			}
		}
	}
}

func TestEveryLengthBothWays(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 300 {
		payload, key := make([]byte, []int{0, 120, 65_530}[random.IntN(3)]+random.IntN(12)), random.Uint32()
		for i := range payload {
			payload[i] = byte(i * 7)
		}
		sent := AppendMasked(nil, Binary, payload, key)
		at := len(sent) - len(payload)
		for i := range payload {
			sent[at+i] ^= sent[at-4+i%4]
		}
		sent[1] ^= masked
		unmasked := string(slices.Delete(sent, at-4, at))
		if got := messagesOf(unmasked+unmasked, 1+random.IntN(3000)); unmasked != frame(0x82, string(payload)) || len(got) != 2 || !bytes.Equal([]byte(got[1][2:]), payload) {
			t.Fatalf("%d bytes came back wrong", len(payload))
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(frame(0x01, "a")+frame(0x89, "")+frame(0x80, strings.Repeat("b", 130)), uint8(1))
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		if a, b := messagesOf(data, 1<<30), messagesOf(data, 1+int(size)); !slices.Equal(a, b) {
			t.Errorf("whole: %q; in pieces: %q", a, b)
		}
	})
}
