package chaos

import (
	"fmt"
	"slices"
	"time"
)

// ProxySet is a scenario's proxies, running. A nil one has none.
type ProxySet struct {
	Routes  []Route
	proxies []*Proxy
}

// StartProxies starts each route once, however often it is given.
func StartProxies(routes []Route, seed uint64) (*ProxySet, error) {
	r := new(ProxySet)
	for i, route := range routes {
		if slices.Contains(r.Routes, route) {
			continue
		}
		p, err := Start(route, seed+uint64(i))
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("the proxy %s: %w", route.Name, err)
		}
		r.Routes, r.proxies = append(r.Routes, route), append(r.proxies, p)
	}
	return r, nil
}

// Close stops the proxies.
func (r *ProxySet) Close() {
	for _, p := range r.proxies {
		p.Close()
	}
}

// Behind is where a connection to address ends up: there, unless a proxy listens at it.
func (r *ProxySet) Behind(address string) string {
	if r != nil {
		for _, p := range r.proxies {
			if p.ListensAt(address) {
				return p.route.To
			}
		}
	}
	return address
}

// Playback is phases being played.
type Playback struct {
	set          *ProxySet
	phases       []Phase
	origin       chan time.Time
	quit, played chan struct{}
	counts       [][]Counts // as each phase began
}

// Play puts each phase's faults in force at its time, once Begin has been called. Call End afterwards.
func (r *ProxySet) Play(phases []Phase) *Playback {
	p := &Playback{
		set:    r,
		phases: phases,
		origin: make(chan time.Time, 1),
		quit:   make(chan struct{}),
		played: make(chan struct{}),
	}
	go p.play()
	return p
}

// Begin gives the time that the phases count from. It may be called once.
func (p *Playback) Begin(origin time.Time) { p.origin <- origin }

func (p *Playback) play() {
	defer close(p.played)
	select {
	case origin := <-p.origin:
		for _, phase := range p.phases {
			if !sleep(time.Until(origin.Add(phase.From)), p.quit, nil) {
				return
			}
			p.enter(phase)
		}
	case <-p.quit:
	}
}

func (p *Playback) enter(phase Phase) {
	var counts []Counts
	for _, proxy := range p.set.proxies {
		var all Fault
		for _, s := range phase.Windows {
			s.Reconnect = s.Reconnect && s.At == phase.From
			if s.Proxy == proxy.route.Name {
				all = all.With(s.Fault)
			}
		}
		counts = append(counts, proxy.Counts())
		proxy.Set(all)
	}
	p.counts = append(p.counts, counts)
}

// End lifts the faults. It returns what passed through each proxy in each phase that began. It may be called again.
func (p *Playback) End() (byPhase [][]Counts) {
	select {
	case <-p.quit:
	default:
		close(p.quit)
		<-p.played
		p.enter(Phase{})
	}
	for i, from := range p.counts[:len(p.counts)-1] {
		within := make([]Counts, len(from))
		for j := range from {
			within[j] = p.counts[i+1][j].Since(from[j])
		}
		byPhase = append(byPhase, within)
	}
	return byPhase
}
