package main

import "github.com/brunt-dev/brunt/kit/hub/natsrelay/testdata/node"

func main() { node.Run() }
