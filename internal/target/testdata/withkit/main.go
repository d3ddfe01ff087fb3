// This service reports one of its two pools itself, and another pool under the name that the hooks would use.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"log"
	"net/http"
	"os"

	"github.com/brunt-dev/brunt/kit/probe"
)

type noDatabase struct{}

func (noDatabase) Connect(context.Context) (driver.Conn, error) { return nil, errors.New("none") }
func (noDatabase) Driver() driver.Driver                        { return nil }

func main() {
	other := sql.OpenDB(noDatabase{})
	other.SetMaxOpenConns(3)
	orders := sql.OpenDB(noDatabase{})
	orders.SetMaxOpenConns(5)
	probe.RegisterDB("orders", orders)
	probe.RegisterPool("db", func() probe.PoolStats { return probe.PoolStats{Size: 7, Discarded: 9} })
	log.Fatal(http.ListenAndServe(os.Getenv("ADDRESS"), nil))
}
