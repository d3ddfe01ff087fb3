// Throttled does a little honest work, in a container with a fifth of a core.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"os"
)

func main() {
	document := make([]byte, 16<<10)
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x", sha256.Sum256(document))
	})))
}
