package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/hub/natsrelay"
)

// A node reports a room soon after it changes, and all its rooms now and then. One that has died is forgotten.
const (
	reportChanges = 50 * time.Millisecond
	reportAll     = 10 * time.Second
	forgetAfter   = 3 * reportAll
)

// joinCluster comes before any user does.
func (c *chat) joinCluster(address string) (leave func(), err error) {
	conn, err := nats.Connect(address, nats.NoEcho(), nats.MaxReconnects(-1), nats.ReconnectWait(500*time.Millisecond), nats.FlusherTimeout(2*time.Second),
		nats.PingInterval(5*time.Second), nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Print("NATS is away: ", err)
				c.admitGap() // now, since a user may move to another node before we know
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Print("NATS is back.") }))
	if _, quotesIt := errors.AsType[*url.Error](err); quotesIt { // with any password
		return nil, errors.New("--nats takes a URL such as nats://127.0.0.1:4222")
	} else if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", err)
	}
	for i := range c.shards {
		c.shards[i].changed = map[string]bool{}
	}
	relay, err := natsrelay.Start(conn, natsrelay.Options{
		Subject: "brunt.chat",
		Deliver: func(topic string, _ hub.Kind, data []byte) error { return c.deliver(topic, data) },
		OnGap:   c.admitGap,
	})
	if err != nil {
		conn.Close()
		return nil, err
	}
	c.doubt = time.Second
	c.publish = func(topic string, data []byte) error { return relay.Publish(topic, hub.Text, data) }
	c.lacksRosters.Store(true)

	var reporter sync.WaitGroup
	leaving := make(chan struct{})
	reporter.Go(func() { c.keepReporting(leaving) })
	return func() {
		close(leaving)
		reporter.Wait()
		relay.Stop()
		conn.Close()
	}, nil
}

func (c *chat) keepReporting(leaving <-chan struct{}) {
	defer c.reportChanged()
	for changes, all := time.Tick(reportChanges), time.Tick(reportAll); ; {
		select {
		case <-leaving:
			return
		case <-changes:
			c.reportChanged()
		case at := <-all:
			c.review(at.Add(-forgetAfter))
		}
	}
}

// note has a room reported, if there is a cluster. s is locked.
func (s *shard) note(room string) {
	if s.changed != nil {
		s.changed[room] = true
	}
}

func (c *chat) eachShard(do func(*shard)) {
	for i := range c.shards {
		c.shards[i].mu.Lock()
		do(&c.shards[i])
		c.shards[i].mu.Unlock()
	}
}

func (c *chat) reportChanged() {
	if c.lacksRosters.Swap(false) {
		c.report("", roster{}) // which asks the others for all of theirs
	}
	rosters := map[string]roster{}
	c.eachShard(func(s *shard) {
		for room := range s.changed {
			rosters[room] = (roster{})
			if s.rooms[room] != nil {
				rosters[room] = s.rooms[room].local()
			}
		}
		clear(s.changed)
	})
	for room, r := range rosters {
		c.report(room, r)
	}
}

// report may be lost, and is made good by the next review.
func (c *chat) report(room string, r roster) {
	data, _ := json.Marshal(report{Node: c.node, roster: r})
	c.publish(toNodes+separator+room, data)
}

// review has all our rooms reported, and forgets others' reports from before the cutoff.
func (c *chat) review(cutoff time.Time) {
	c.eachShard(func(s *shard) {
		for room, p := range s.rooms {
			if len(p.here) > 0 {
				s.note(room)
			}
			if len(p.elsewhere) > 0 {
				c.changePresence(s, room, func(p *presence) {
					maps.DeleteFunc(p.elsewhere, func(_ string, r report) bool { return r.heard.Before(cutoff) })
				})
			}
		}
	})
}

func (c *chat) hearNode(room string, data []byte) error {
	r := report{heard: time.Now()}
	if err := json.Unmarshal(data, &r); err != nil || r.Node == c.node {
		return err
	} else if room == "" {
		c.review(time.Time{})
		return nil
	}
	s := c.lock(room)
	defer s.mu.Unlock()
	c.changePresence(s, room, func(p *presence) { p.hear(r) })
	return nil
}

// admitGap can't know of which rooms any lost messages were, so it tells all.
func (c *chat) admitGap() {
	c.eachShard(func(s *shard) { s.history.lose(now()) })
	c.sockets.broadcast(event{Type: "gap"}.encode())
	c.lacksRosters.Store(true)
}
