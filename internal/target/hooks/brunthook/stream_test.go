package brunthook

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	postgresStartup = "\x00\x00\x00\x09\x00\x03\x00\x00\x00"
	postgresSSL     = "\x00\x00\x00\x08\x04\xd2\x16\x2f"
	clientHello     = "\x16\x03\x01\x00\x10\x01"
)

var (
	mysqlSSL       = mysqlPacket(1, "\x00\x0a\x00\x00"+strings.Repeat("\x00", 28))
	mysqlHandshake = mysqlHandshakeWith(0)
)

func mysqlHandshakeWith(capabilities uint32) string {
	flags := binary.LittleEndian.AppendUint32(nil, capabilities|mysqlProtocol41)
	return mysqlPacket(1, string(flags)+strings.Repeat("\x00", 28)+"root\x00")
}

func mysqlPacket(sequence byte, body string) string {
	return string(binary.LittleEndian.AppendUint32(nil, uint32(len(body))|uint32(sequence)<<24)) + body
}

func postgresMessage(kind byte, fields ...string) string {
	body := strings.Join(fields, "\x00") + "\x00"
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))) + body
}

func postgresExecute(name, value string) string {
	return postgresMessage('B', "", name, value) + postgresMessage('E', "")
}

func redisCommand(words ...string) string {
	command := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		command += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return command
}

func newStream(writes ...string) *Stream {
	s := new(Stream)
	s.Start(nil)
	s.number = ""
	for _, data := range writes {
		s.Write([]byte(data))
	}
	return s
}

func TestStreams(t *testing.T) {
	for name, c := range map[string]struct{ writes, want []string }{
		"HTTP/1":          {[]string{"POST /a HTTP/1.1\r\n\r\n", "body"}, nil},
		"a long URL":      {[]string{"GET /aaaa", "aaa HTTP/1.1\r\n\r\n"}, nil},
		"HTTP/2":          {[]string{"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "frame"}, nil},
		"TLS":             {[]string{clientHello, "record"}, nil},
		"unknown":         {[]string{"get key\r\n", clientHello, "record"}, []string{"call tcp||||1|"}},
		"PostgreSQL, TLS": {[]string{postgresSSL, clientHello, "record"}, nil},
		"MySQL, TLS":      {[]string{mysqlSSL, clientHello, "record"}, nil},
		"PostgreSQL, after TLS was refused": {
			[]string{
				postgresSSL, postgresStartup, postgresMessage('p', "password"), postgresMessage('Q', ";"),
				postgresMessage('Q', "BEGIN; SELECT ';'; COMMIT;"),
				postgresMessage('P', "", "SELECT $1"), postgresExecute("", "a"),
				postgresMessage('P', "", "-- ping") + postgresExecute("", ""),
				postgresMessage('P', "s", "SELECT a") + postgresMessage('C', "Ss") + postgresExecute("s", ""),
			},
			[]string{"call postgres||||3|BEGIN", "call postgres||||1|SELECT ?", "call postgres||||1|"},
		},
		"MySQL": {
			[]string{
				mysqlHandshake, mysqlPacket(3, "\x03password"), mysqlPacket(0, "\x0e"), mysqlPacket(0, "\x03DO 1"),
				mysqlPacket(255, "a file"), mysqlPacket(0, "\x03more of it"), mysqlPacket(1, ""),
			},
			[]string{"call mysql||||1|DO ?"},
		},
		"MySQL, with attributes": {
			[]string{
				mysqlHandshakeWith(mysqlQueryAttributes),
				mysqlPacket(0, "\x03\x00\x01DO 1"), mysqlPacket(0, "\x03\x01\x01value DO 1"),
			},
			[]string{"call mysql||||1|DO ?", "call mysql||||1|"},
		},
		"MySQL, compressed": {
			[]string{mysqlHandshakeWith(mysqlCompress), mysqlPacket(0, "\x03value")}, []string{"call tcp||||1|"},
		},
		"Redis": {
			[]string{
				redisCommand("ping"), redisCommand("auth", "password"), redisCommand("get key"),
				redisCommand("xgroup", "create", "key") + redisCommand("PING") + redisCommand("get", ""),
			},
			[]string{"call redis||||1|AUTH", "call redis||||1|", "call redis||||2|XGROUP CREATE"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			events := record(t)
			newStream(c.writes...)
			if !slices.Equal(*events, c.want) {
				t.Errorf("got %q, want %q", *events, c.want)
			}
		})
	}
}

func TestMySQLStatementsHaveTheIDsThatTheServerChose(t *testing.T) {
	s := newStream(mysqlHandshake)
	for _, prepare := range [][2]string{{"DO a", "\x00id_1"}, {"DO b", "\xffid_1"}, {"DO c", "\x00id_2"}} {
		s.Write([]byte(mysqlPacket(0, "\x16"+prepare[0])))
		for _, c := range []byte(mysqlPacket(1, prepare[1]+"more")) {
			s.Read([]byte{c}, 1)
		}
	}
	events := record(t)
	s.Write([]byte(mysqlPacket(0, "\x17id_1value")))
	if want := []string{"call mysql||||1|DO a"}; !slices.Equal(*events, want) {
		t.Errorf("got %q, want %q", *events, want)
	}
}

func TestAStreamIsIgnoredAfterAFailedWrite(t *testing.T) {
	s := newStream(postgresStartup)
	events := record(t)
	s.Wrote(io.ErrShortWrite)
	s.Write([]byte(postgresMessage('Q', "SELECT 1")))
	if *events != nil {
		t.Errorf("got %q", *events)
	}
}

func TestPreparedStatementsAreBounded(t *testing.T) {
	s := newStream(postgresStartup)
	for i := range 2 * maxPrepared {
		s.Write([]byte(postgresMessage('P', strconv.Itoa(i), "SELECT 1")))
	}
	if n := len(s.protocol.(*postgres).named); n != maxPrepared {
		t.Errorf("%d are kept", n)
	}
}

// However a stream is divided into writes, each statement counts once, and no value is taken for a statement.
func TestNoValueSurvivesOnTheWire(t *testing.T) {
	r := rand.New(rand.NewPCG(20, 2))
	// A value holds messages of each protocol, and may be longer than what is read of a message.
	value := func() string {
		disguised := postgresMessage('Q', "zq") + mysqlPacket(0, "\x03zq") + redisCommand("zq")
		return strings.Repeat(disguised, pick(r, 0, 1, 2, 30, 3000))
	}
	padded := func(d dialect) string {
		return generateSQL(r, d) + "'" + strings.Repeat(secret, pick(r, 0, 1, 30000)) + "'"
	}
	messages := map[string]func() string{
		postgresStartup: func() string {
			name := pick(r, "", "a", "b")
			extended := postgresMessage('P', name, padded(postgreSQL)) + postgresExecute(name, value())
			return postgresMessage('d', value()) + pick(r, postgresMessage('Q', padded(postgreSQL)), extended)
		},
		mysqlHandshake: func() string {
			return mysqlPacket(0, "\x18"+value()) + mysqlPacket(0, pick(r, "\x03"+padded(mySQL), "\x17"+value()))
		},
		redisCommand("PING"): func() string { return redisCommand("set", value(), value()) },
	}
	events := record(t)
	for range 300 {
		*events = nil
		opening := pick(r, postgresStartup, mysqlHandshake, redisCommand("PING"))
		s, want := newStream(opening), 1+r.IntN(5)
		var data []byte
		for range want {
			data = append(data, messages[opening]()...)
		}
		for len(data) > 0 {
			n := min(len(data), 1+r.IntN(pick(r, 3, 50, 5000, 200000)))
			s.Write(data[:n])
			data = data[n:]
		}
		got := 0
		for _, event := range *events {
			fields := strings.Split(event, "|")
			count, _ := strconv.Atoi(fields[4])
			got += count
			if strings.ContainsAny(fields[5], secret+"ZQ") {
				t.Fatalf("a value is in %q", event)
			}
		}
		if got != want {
			t.Fatalf("counted %d of %d: %q", got, want, *events)
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add([]byte(postgresMessage('P', "s", "SELECT 1")+postgresExecute("s", "a")), uint8(3))
	f.Add([]byte(mysqlPacket(0, "\x16DO 1")+mysqlPacket(0, "\x17\x01\x00\x00\x00")), uint8(9))
	f.Add([]byte(redisCommand("client", "list")), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		record(t)
		for _, opening := range []string{"", postgresStartup, mysqlHandshake, redisCommand("PING")} {
			s := newStream(opening)
			for chunk := range slices.Chunk(data, 1+int(size)) {
				s.Write(chunk)
				s.Read(chunk, len(chunk))
			}
		}
	})
}

func TestAWriteOutsideATraceAllocatesNothing(t *testing.T) {
	for opening, message := range map[string]string{
		postgresStartup:      postgresMessage('P', "", "SELECT 1") + postgresExecute("", "a"),
		mysqlHandshake:       mysqlPacket(0, "\x03DO 1"),
		redisCommand("PING"): redisCommand("get", "key"),
		clientHello:          "record",
	} {
		s, data := newStream(opening), []byte(message)
		if n := testing.AllocsPerRun(10, func() { s.Write(data) }); n != 0 {
			t.Errorf("%q: %v allocations", message, n)
		}
	}
}
