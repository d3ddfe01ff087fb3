// Hello answers with a greeting, in several ways, to show what a request costs. See README.md.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

const tuned = "--router=fasthttp --handler=append"

type config struct {
	listen, router, handler string
	log, jwt                bool
	rateLimit               float64
	secret                  []byte
}

func main() { service.Main("hello", run) }

func run(ctx context.Context, arguments []string) error {
	if len(arguments) == 1 && arguments[0] == "token" {
		return printToken()
	}
	c, err := readConfig(arguments)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	log.Printf("Hello (%s, %s) is at http://%s/hello?name=you", c.router, c.handler, listener.Addr())
	return serve(ctx, listener, c, os.Stdout)
}

func readConfig(arguments []string) (c config, err error) {
	flags := service.NewFlags("hello [FLAGS]   serves GET /hello?name=NAME\nhello token     prints a token for --jwt")
	flags.Listen(&c.listen, "127.0.0.1:8080")
	flags.Choice(&c.router, "router", "what serves HTTP", "gin-default", "gin", "mux", "fasthttp")
	flags.Choice(&c.handler, "handler", "how the response is made", "json", "append")
	flags.BoolVar(&c.log, "log", false, "write a line of JSON to stdout for each request")
	flags.BoolVar(&c.jwt, "jwt", false, "require a token that was signed with $HELLO_SECRET")
	flags.Float64Var(&c.rateLimit, "rate-limit", 0, "the `requests` a second that each address may make; 0 for any")
	err = flags.ReadWithPreset(arguments, tuned)
	if err != nil {
		return c, err
	} else if !(c.rateLimit >= 0 && c.rateLimit <= 1e9) {
		return c, service.UsageError("--rate-limit is from 0 to 1e9")
	} else if c.jwt {
		c.secret, err = readSecret()
	}
	return c, err
}

func readSecret() ([]byte, error) {
	secret := os.Getenv("HELLO_SECRET")
	if len(secret) < 32 {
		return nil, service.UsageError("set HELLO_SECRET to 32 random characters or more")
	}
	return []byte(secret), nil
}

func printToken() error {
	secret, err := readSecret()
	if err != nil {
		return err
	}
	token, err := issue(secret, tokenLife)
	if err == nil {
		fmt.Println(token)
	}
	return err
}
