package main

import (
	"bytes"
	"container/list"
	"encoding/json"
)

const (
	maxHistory      = 50 // messages in a topic
	maxHistoryBytes = 64 << 20
	entryOverhead   = 256 // with a share of its topic's
)

// history is topics' recent messages, in memory. It knows what it has lost, so that a returning client can be told.
type history struct {
	topics    map[string]*backlog
	all       *list.List // of *entry, the oldest first
	spare     int        // bytes
	lostUntil int64      // of any topic
}

type backlog struct {
	topic     string
	entries   []*list.Element
	lostUntil int64
}

type entry struct {
	of   *backlog
	data []byte
	at   int64
}

func newHistory(bytes int, began int64) history {
	return history{topics: map[string]*backlog{}, all: list.New(), spare: bytes, lostUntil: began}
}

func (h *history) add(topic string, data []byte, at int64) {
	b := h.topics[topic]
	if b == nil {
		b = &backlog{topic: topic}
		h.topics[topic] = b
	}
	b.entries = append(b.entries, h.all.PushBack(&entry{b, bytes.Clone(data), at}))
	h.spare -= len(data) + entryOverhead
	if len(b.entries) > maxHistory {
		h.dropOldest(b)
	}
	for h.spare < 0 {
		h.dropOldest(h.all.Front().Value.(*entry).of)
	}
}

func (h *history) dropOldest(b *backlog) {
	oldest := h.all.Remove(b.entries[0]).(*entry)
	b.entries[0], b.entries, b.lostUntil = nil, b.entries[1:], oldest.at
	h.spare += len(oldest.data) + entryOverhead
	if len(b.entries) == 0 {
		delete(h.topics, b.topic)
		h.lose(oldest.at)
	}
}

// lose notes that any topic may lack messages from before then.
func (h *history) lose(until int64) { h.lostUntil = max(h.lostUntil, until) }

// recent is the messages from since on. None that came after lostUntil is lacking.
func (h *history) recent(topic string, since int64) (messages []json.RawMessage, lostUntil int64) {
	b := h.topics[topic]
	if b == nil {
		return nil, h.lostUntil
	}
	for _, e := range b.entries {
		if kept := e.Value.(*entry); kept.at >= since {
			messages = append(messages, kept.data)
		}
	}
	return messages, max(h.lostUntil, b.lostUntil)
}
