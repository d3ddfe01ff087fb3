package main

import (
	"crypto/tls"
	"net/http"
	"sync/atomic"
)

var connectionServices = map[string]service{
	"verifier":  {"tls-handshakes", verifier},
	"forgetful": {"connection-leak", forgetful},
}

func verifier() http.HandlerFunc {
	url := "https://" + startBackend(1000, 0, "tls")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	return func(w http.ResponseWriter, _ *http.Request) {
		reply, err := client.Head(url) // want verifier
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		reply.Body.Close()
	}
}

// forgetful returns early now and then, without closing its rows.
func forgetful() http.HandlerFunc {
	db := openDatabase(100, 0)
	db.SetMaxOpenConns(10)
	db.SetMaxIdleConns(10)
	var served atomic.Int64
	return func(http.ResponseWriter, *http.Request) {
		rows, err := db.Query("select name from members") // want forgetful
		if err != nil || served.Add(1)%50 == 0 {
			return
		}
		rows.Close()
	}
}
