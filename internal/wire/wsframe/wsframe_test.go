package wsframe

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func messagesOf(data string, size int) []string { return read(Reader{Limit: 100_000}, data, size) }

func read(r Reader, data string, size int) (all []string) {
	for piece := range slices.Chunk([]byte(data), size) {
		if r.Feed(piece, func(op Opcode, m []byte) bool {
			all = append(all, fmt.Sprintf("%d %s", op, m))
			return true
		}) != nil {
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
		if got := messagesOf(unmasked+unmasked, 1+random.IntN(3000)); unmasked != frame(0x82, string(payload)) ||
			len(got) != 2 || !bytes.Equal([]byte(got[1][2:]), payload) {
			t.Fatalf("%d bytes came back wrong", len(payload))
		}
	}
}

func TestAClientsMessagesInAnyPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 500 {
		text, first := "", byte(Text)
		for range random.IntN(400) {
			text += []string{"a", "é", "€", "😀", "\uFFFD"}[random.IntN(5)]
		}
		payload := []byte(text)
		if packed := Deflated(Text, payload, random.IntN(2) == 0); len(text) > 200 && random.IntN(2) == 0 {
			first, packed[0] = packed[0]&^final, final|byte(Binary)
			payload = []byte(messagesOf(string(packed), 1<<20)[0][2:])
		}
		var sent []byte
		var want []string
		for fragment := range slices.Chunk(payload, 1+random.IntN(300)) {
			at := len(sent)
			sent = AppendMasked(AppendMasked(sent, 0, fragment, random.Uint32()), Ping, []byte("ping"), random.Uint32())
			sent[at], first, want = first, 0, append(want, "9 ping")
		}
		sent = AppendMasked(sent, Opcode(first), nil, random.Uint32())
		if got := read(Reader{Limit: len(text), FromClient: true, Deflate: true}, string(sent),
			1+random.IntN(50)); !slices.Equal(got, append(want, "1 "+text)) {
			t.Fatalf("%q came as %q", text, got)
		}
	}
}

func TestBadTextFailsAtItsFirstWrongByte(t *testing.T) {
	for start, hopeless := range map[string]bool{
		"\xf4": false, "\xf4\x8f\xbf": false, "\xf4\x90": true, "\xed\xa0": true, "a\x80": true, "\xc0": true,
		"é\xe2\x82": false,
	} {
		if got := messagesOf(frame(0x01, start), 1); len(got) > 0 != hopeless {
			t.Errorf("%q: %q", start, got)
		}
	}
}

func TestAPromisedLengthTakesNoMemory(t *testing.T) {
	r := Reader{Limit: 1 << 30}
	if err := r.Feed([]byte("\x82\x7f\x00\x00\x00\x00\x3f\x00\x00\x00abc"), nil); err != nil || r.Idle() || r.Held() > 16 {
		t.Error(err, r.Held())
	}
}

func TestInflating(t *testing.T) {
	const hello, finalHello = "\xf2\x48\xcd\xc9\xc9\x07\x00", "\xf3\x48\xcd\xc9\xc9\x07\x00" // of RFC 7692, 7.2.3
	for packed, want := range map[string]string{
		hello: "1 Hello", finalHello + "\x00": "1 Hello", finalHello + hello: "1 HelloHello", "\x00": "1 ", "": "1 ",
		"\x00\x05\x00\xfa\xffHello\x00": "1 Hello", "\x00\x50\x00\xaf\xffcut": "error", strings.Repeat(finalHello, 40): "error",
	} {
		if got := read(Reader{Limit: math.MaxInt, Deflate: true},
			frame(0xc1, packed), 3); !slices.Equal(got, []string{want}) {
			t.Errorf("%q: %q", packed, got)
		}
	}
}

func TestOffers(t *testing.T) {
	for offer, want := range map[string]int{
		"permessage-deflate": 15, "x-other, Permessage-Deflate ; client_max_window_bits": 15, `permessage-deflate; server_max_window_bits="10"`: 10,
		"permessage-deflate; server_max_window_bits=7, permessage-deflate; server_max_window_bits=8": 8, "": 0, "permessage-deflate; new": 0,
		"permessage-deflate; server_max_window_bits": 0, "permessage-deflate; client_max_window_bits=09": 0,
		"permessage-deflate; server_no_context_takeover; server_no_context_takeover": 0, "permessage-deflate; client_no_context_takeover=1": 0,
	} {
		if answer, bits := AcceptDeflate([]string{offer}); bits != want || (answer == "") != (want == 0) ||
			strings.HasSuffix(answer, fmt.Sprint("=", want)) != (want%15 != 0) {
			t.Errorf("%q: %q, %d", offer, answer, bits)
		}
	}
}

func FuzzOffer(f *testing.F) {
	f.Add("x, permessage-deflate; server_max_window_bits=9; client_max_window_bits")
	f.Fuzz(func(t *testing.T, offer string) {
		answer, bits := AcceptDeflate([]string{offer})
		if again, same := AcceptDeflate([]string{answer}); again != answer || same != bits ||
			strings.ContainsAny(answer, "\r\n\"") {
			t.Errorf("%q: %q", offer, answer)
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add(frame(0x01, "a")+frame(0x89, "")+frame(0x80, strings.Repeat("b", 130)), uint8(1), false)
	f.Add(string(AppendMasked(nil, Text|compressed, []byte("\xf2\x48\xcd\xc9\xc9\x07\x00"), 7)), uint8(2), true)
	f.Fuzz(func(t *testing.T, data string, size uint8, fromClient bool) {
		r := Reader{Limit: 100_000, FromClient: fromClient, Deflate: true}
		if a, b := read(r, data, 1<<30), read(r, data, 1+int(size)); !slices.Equal(a, b) {
			t.Errorf("whole: %q; in pieces: %q", a, b)
		}
	})
}
