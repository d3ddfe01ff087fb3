// Tally speaks just enough HTTP by itself, so its server is none that brunt knows.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"sync"
	"time"
)

var (
	mu    sync.Mutex
	total int
)

func count() int {
	mu.Lock() // want
	defer mu.Unlock()
	time.Sleep(time.Millisecond)
	total++
	return total
}

func skipRequest(r *bufio.Reader) error {
	for {
		if line, err := r.ReadSlice('\n'); err != nil || len(line) <= len("\r\n") {
			return err
		}
	}
}

func converse(conn net.Conn) {
	defer conn.Close()
	for requests := bufio.NewReader(conn); skipRequest(requests) == nil; {
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n%9d", count())
	}
}

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go converse(conn)
		}
	}
	log.Fatal(err)
}
