// Planned is the service that the benchmark of brunt plan measures. Each path has a different bottleneck: the CPU, the
// connection pool or a row lock. The arguments are the address to listen on and the URL of PostgreSQL.
package main

import (
	"crypto/sha256"
	"database/sql"
	"log"
	"net/http"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
)

const poolSize = 4

func main() {
	db, err := sql.Open("pgx", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	handle := func(path string, hashedBytes int, statement string) {
		data := make([]byte, hashedBytes)
		http.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			sum := sha256.Sum256(data)
			if _, err := db.Exec(statement); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Write(sum[:])
		})
	}
	handle("/cpu", 2<<20, "SELECT total FROM totals")
	handle("/pool", 64<<10, "SELECT pg_sleep(0.015)")
	// The row stays locked while the statement's result is worked out.
	handle("/row", 64<<10, "UPDATE totals SET total = total + 1 RETURNING pg_sleep(0.004)")
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
