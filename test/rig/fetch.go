package rig

import (
	"fmt"
	"io"
	"net/http"
	"time"
)

var client = http.Client{Timeout: time.Minute}

// Fetch returns the body of the response to a GET request. Any status other than 200 is an error.
func Fetch(url string) ([]byte, error) {
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
