package service

import (
	"bytes"
	"sync"
	"time"
)

const (
	imageCount    = 4000
	thumbnailSize = 2 << 10
	imageSize     = 48 << 10
)

// Images serves product pictures, from memory if they have been loaded.
type Images struct {
	loaded sync.Map
}

// Thumbnail returns the small version of a product's picture, which is the start of the progressive original.
func (m *Images) Thumbnail(id int64) []byte {
	if image, ok := m.loaded.Load(id); ok {
		return image.([]byte)[:thumbnailSize]
	}
	return render(id, thumbnailSize)
}

// Load reads every picture into memory, spreading the work over a period.
func (m *Images) Load(period time.Duration) {
	start := time.Now()
	for id := int64(1); id <= imageCount; id++ {
		m.loaded.Store(id, render(id, imageSize))
		due := start.Add(period * time.Duration(id) / imageCount)
		time.Sleep(time.Until(due))
	}
}

// render stands in for an object store.
func render(id int64, size int) []byte {
	return bytes.Repeat([]byte{byte(id), byte(id >> 8)}, size/2)
}
