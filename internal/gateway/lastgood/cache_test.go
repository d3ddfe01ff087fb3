package lastgood

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func headOf(fields ...string) *message.Head {
	head := &message.Head{Status: 200}
	for i := 0; i < len(fields); i += 2 {
		head.Header.Add(fields[i], fields[i+1])
	}
	return head
}

func (c *Cache) askFor(target string, fields ...string) *Lookup {
	request := headOf(fields...)
	request.Target = target
	return c.Ask(&config.Route{Degrade: config.Degrade{Stale: time.Minute}}, request, "", "")
}

func TestResponsesGoOnceTheyAreTooOldToBeGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(1<<20, nil)
		defer c.Close()
		for i := range 100 {
			c.Keep(c.Consider(c.askFor(fmt.Sprint("/", i)), headOf(), time.Now()))
		}
		time.Sleep(59 * time.Second)
		if c.Find(c.askFor("/1"), time.Now()) == nil || c.local.EstimatedSize() != 100 {
			t.Errorf("only %d lasted their minute", c.local.EstimatedSize())
		}
		c.Keep(c.Consider(c.askFor("/2"), headOf(), time.Now()))
		time.Sleep(10 * time.Second)
		if c.Find(c.askFor("/2"), time.Now()) == nil || c.local.EstimatedSize() != 1 {
			t.Errorf("%d are held; want the one that was renewed", c.local.EstimatedSize())
		}
	})
}

func TestAVariantOutlivesALaterOneWithAShorterLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(1<<20, nil)
		defer c.Close()
		french, german := c.askFor("/", "Accept-Language", "fr"), c.askFor("/", "Accept-Language", "de")
		c.Keep(c.Consider(french, headOf("Cache-Control", "public", "Vary", "Accept-Language"), time.Now()))
		c.Keep(c.Consider(german, headOf("Cache-Control", "public, s-maxage=5", "Vary", "Accept-Language"), time.Now()))
		time.Sleep(30 * time.Second)
		if f, g := c.Find(french, time.Now()), c.Find(german, time.Now()); f == nil || g != nil {
			t.Errorf("found %v and %v; want the first alone", f, g)
		}
	})
}

func TestOnlyAResponseUnderTheSameKeyIsSkippedWhileAnotherIsStored(t *testing.T) {
	c := New(1<<20, nil)
	defer c.Close()
	q := c.askFor("/")
	isKept := func() bool {
		c.Keep(c.Consider(q, headOf(), time.Now()))
		return c.Find(q, time.Now()) != nil
	}
	slot, digest := c.storingSlot(q.caller)
	slot.Store(digest)
	if isKept() {
		t.Error("it was stored beside another under its key")
	}
	slot.Store(digest + 2)
	if !isKept() {
		t.Error("it was skipped for another key")
	}
	slot.Store(0)
	if !isKept() || slot.Load() != 0 {
		t.Error("its key is still marked")
	}
}
