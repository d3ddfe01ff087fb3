package store

import (
	"math"
	"strconv"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// SetLoad fills in the figures and timeline from r.
func (run *Run) SetLoad(r *load.Result) {
	f := Figures{
		Model:        "closed",
		Seconds:      round(r.Window.Seconds()),
		Requests:     r.Counts,
		Rate:         Rate{Achieved: round(r.SentRate()), OK: round(r.OKRate())},
		Latency:      LatencyOf(r.Outcomes().Latency),
		OKLatency:    LatencyOf(&r.OKLatency),
		Service:      LatencyOf(&r.Service),
		Status:       map[string]uint64{},
		Errors:       map[string]uint64{},
		ErrorDetails: map[string]string{},
		Degraded:     r.Degraded,
		Bytes:        Bytes{BodyIn: r.BodyBytes},
		Connections:  Connections{Opened: r.Opened, Cap: r.Connections, Resent: r.Resent},
		Generator:    Generator{Threads: r.Loops, Cores: round(r.CPU), Busy: round(r.Busy), Lag: LatencyOf(&r.Lag)},
	}
	if r.Plan.Open() {
		f.Model, f.Rate.Asked = "open", new(r.Plan.Rate)
	}
	if run.Unit == "flows" || run.Unit == "connections" {
		f.Flows, f.Rate.Flows = new(r.Flows), new(round(r.FlowRate()))
	}
	if r.Streams != (load.Streams{}) {
		f.Streams = new(r.Streams)
	}
	for code, n := range r.GRPC {
		if n > 0 && f.GRPCStatus == nil {
			f.GRPCStatus = map[string]uint64{}
		}
		if n > 0 {
			f.GRPCStatus[load.GRPCNames[code]] = n
		}
	}
	ifAny := func(h *stats.Histogram) *Latency {
		if h.Count() == 0 {
			return nil
		}
		return new(LatencyOf(h))
	}
	c := &f.Connections
	f.Delivery = ifAny(&r.Delivery)
	c.Connect = ifAny(&r.Connect)
	c.Handshake = ifAny(&r.Handshake)
	if c.Handshake != nil {
		c.Resumed = new(round(float64(r.Resumed) / float64(r.Handshake.Count())))
	}
	if r.Responses() > 0 {
		c.Reused = new(round(max(1-float64(r.Opened)/float64(r.Sent), 0)))
	}
	for status, n := range &r.Status {
		if status != 0 && n > 0 {
			f.Status[strconv.Itoa(status)] = n
		}
	}
	for cause, n := range r.Errors {
		if name := load.Cause(cause).String(); n > 0 {
			f.Errors[name], f.ErrorDetails[name] = n, r.Details[cause]
		}
	}
	counted, predicted, holds := r.Little()
	f.Little = Little{round(counted), round(predicted), holds}

	run.setWorkers(r)
	run.Figures, run.Timeline = f, make([]Interval, len(r.Timeline))
	for i, in := range r.Timeline {
		run.Timeline[i] = Interval{
			End:         round(in.End.Seconds()),
			OK:          in.OK,
			Errors:      in.NotOK,
			Outstanding: in.Outstanding,
			Histogram:   in.Latency,
		}
	}
}

func round(x float64) float64 { return math.Round(x*1e6) / 1e6 }
