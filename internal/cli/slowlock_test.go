package cli

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// jammed is a service under traffic of its own. It serves its probe over TLS,
// and writes the files that a client needs.
func jammed() {
	var mu sync.Mutex
	mux := http.NewServeMux()
	mux.HandleFunc("GET /jam/{id}", func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		time.Sleep(5 * time.Millisecond)
	})
	service := httptest.NewServer(probe.Middleware(mux))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	var sent atomic.Int64
	for range 30 {
		go func() {
			for {
				r, _ := http.NewRequest("GET", service.URL+"/jam/7", nil)
				r.Header.Set("traceparent", fmt.Sprintf("00-%032x-00f067aa0ba902b7-01", sent.Add(1)))
				if response, err := client.Do(r); err == nil {
					response.Body.Close()
				}
			}
		}()
	}

	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	host, _, _ := net.SplitHostPort(os.Args[1])
	pair, certificate, key := selfSigned(host)
	ours := x509.NewCertPool()
	ours.AppendCertsFromPEM(certificate)
	os.WriteFile("client.pem", append(key, certificate...), 0o600)
	os.WriteFile("ca.tmp", certificate, 0o600)
	os.Rename("ca.tmp", "ca.pem")
	pages := probe.Handler(probe.Options{})
	log.SetOutput(io.Discard)
	http.Serve(tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: ours,
	}),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer opensesame" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			pages.ServeHTTP(w, r)
		}))
}

func selfSigned(ip string) (pair tls.Certificate, certificate, key []byte) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(ip)}}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	secret, _ := x509.MarshalPKCS8PrivateKey(private)
	certificate, key = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})
	pair, _ = tls.X509KeyPair(certificate, key)
	return pair, certificate, key
}
