// Customs works out import duty from the tariff schedule on disk.
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/valyala/fasthttp"
)

const (
	codes      = 10000
	auditEvery = 16
)

// A schedule is two bytes for each tariff code: its rate in basis points.
type schedule struct {
	path    string
	rates   []byte
	lookups atomic.Uint64
}

func publish(path string) (*schedule, error) {
	var rates []byte
	for code := range codes {
		rates = binary.BigEndian.AppendUint16(rates, uint16(code*37%1800))
	}
	return &schedule{path: path, rates: rates}, os.WriteFile(path, rates, 0o600)
}

// audit checks a rate in memory against the published one.
func (s *schedule) audit(code int, rate uint16) error {
	fd, err := syscall.Open(s.path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) // want
	if err != nil {
		return err
	}
	var cell [2]byte
	if _, err := syscall.Pread(fd, cell[:], int64(2*code)); err != nil {
		syscall.Close(fd)
		return err
	}
	if binary.BigEndian.Uint16(cell[:]) == rate {
		return nil
	}
	syscall.Close(fd)
	return fmt.Errorf("the rate of %04d has changed", code)
}

func (s *schedule) rate(code int) (int, error) {
	rate := binary.BigEndian.Uint16(s.rates[2*code:])
	if s.lookups.Add(1)%auditEvery == 0 {
		return int(rate), s.audit(code, rate)
	}
	return int(rate), nil
}

func (s *schedule) duty(ctx *fasthttp.RequestCtx) {
	code, err := ctx.QueryArgs().GetUint("code")
	if err != nil || code >= codes {
		ctx.Error("unknown tariff code", fasthttp.StatusBadRequest)
		return
	}
	rate, err := s.rate(code)
	if err != nil {
		ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
		return
	}
	ctx.SetContentType("application/json")
	fmt.Fprintf(ctx, `{"code":%d,"duty_cents":%d}`, code, ctx.QueryArgs().GetUintOrZero("cents")*rate/10000)
}

func main() {
	s, err := publish(filepath.Join(os.TempDir(), "customs-tariff.bin"))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(fasthttp.ListenAndServe(os.Args[1], func(ctx *fasthttp.RequestCtx) {
		switch string(ctx.Path()) {
		case "/duty":
			s.duty(ctx)
		default:
			ctx.NotFound()
		}
	}))
}
