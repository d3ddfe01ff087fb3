// Brunt-gateway is a reverse proxy that keeps a service useful in an overload.
package main

import (
	"os"

	"github.com/brunt-dev/brunt/internal/gateway"
)

func main() { os.Exit(gateway.Main(os.Args[1:], os.Stdout, os.Stderr)) }
