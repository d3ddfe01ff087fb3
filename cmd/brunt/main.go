// Brunt finds how much load a service can bear, and what stops it there.
package main

import "github.com/brunt-dev/brunt/internal/cli"

func main() { cli.Process() }
