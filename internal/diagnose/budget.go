package diagnose

// Budget is where an average request's time goes inside the service.
type Budget struct {
	Process     string  `json:"process,omitempty"` // if several were observed
	Rate        float64 `json:"rate"`              // zero, as all times are, if requests could not be counted
	MS          float64 `json:"ms"`
	HealthyRate float64 `json:"healthy_rate,omitempty"` // zero without a healthy step
	HealthyMS   float64 `json:"healthy_ms,omitempty"`
	Rows        []Row   `json:"rows"` // largest first

	Routes  []Route       `json:"routes,omitempty"`
	Calls   []Call        `json:"calls,omitempty"`
	Slowest []SlowRequest `json:"slowest,omitempty"`
}

// Row is one kind of time at one line.
type Row struct {
	Kind Kind `json:"kind"`
	Site
	Share     float64 `json:"share"`
	MS        float64 `json:"ms"`
	HealthyMS float64 `json:"healthy_ms"`
}

// Place puts the row in words: "waiting for a lock at store.go:41".
func (r Row) Place() string {
	words := map[Kind]string{
		Running: "running", GC: "collecting garbage", Runnable: "waiting for a CPU", Lock: "waiting for a lock",
		Channel: "waiting for another goroutine", Pool: "waiting for a pooled connection", Network: "waiting on the network",
		Syscall: "in a system call", Sleep: "sleeping",
	}[r.Kind]
	if r.Site == (Site{}) {
		return words
	}
	return words + " at " + r.Site.String()
}

type rowKey struct {
	kind Kind
	site Site
}

// rows splits running time among lines by the CPU profile: a trace knows that a
// goroutine ran, but not where.
func (t *requestTime) rows(cpu cpuUse) (rows ranking[rowKey]) {
	for _, p := range t.parts {
		if p.kind != Running || cpu.onRequests.total == 0 {
			rows.add(rowKey{p.kind, p.site}, p.seconds)
			continue
		}
		for _, e := range cpu.onRequests.entries {
			rows.add(rowKey{Running, e.key}, p.seconds*e.amount/cpu.onRequests.total)
		}
	}
	return rows
}

func (c *evidenceCase) budget() *Budget {
	if c.loaded.total == 0 {
		return nil
	}
	const smallest = 0.01 // of a request's time under either load
	b := &Budget{Routes: c.routes(), Calls: c.callSites(), Slowest: c.slowest()}
	if !c.rateless {
		b.Rate, b.MS = c.Loaded.Rate, c.loaded.total*1e3
	}
	loaded := c.loaded.rows(c.cpu)
	var healthy ranking[rowKey]
	if c.healthy != nil {
		healthy = c.healthy.rows(newCPUUse(c.Healthy, c.healthy.servers))
		b.HealthyRate, b.HealthyMS = c.Healthy.Rate, c.healthy.total*1e3
	}
	for i, e := range loaded.sorted() {
		if before := healthy.of(e.key); i == 0 || e.amount >= smallest*loaded.total || before > smallest*healthy.total {
			b.Rows = append(b.Rows, Row{Kind: e.key.kind, Site: e.key.site, Share: e.amount / loaded.total, MS: b.MS * e.amount / loaded.total, HealthyMS: before * 1e3})
		}
	}
	return b
}
