package rig

import (
	"fmt"
	"io"
	"net/http"
	"time"
)

var client = http.Client{Timeout: time.Minute}

// Fetch is the body of a page that answers 200.
func Fetch(url string) ([]byte, error) {
	reply, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, reply.Status)
	}
	return io.ReadAll(reply.Body)
}
