package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/scenario/importer"
	"github.com/brunt-dev/brunt/internal/scenario/recorder"
)

// recordFlags are the flags of brunt record.
type recordFlags struct {
	listen, to, file string
	hosts            []string
	insecure         bool
	certificates     certificateFlags
}

func recordCommand() *cobra.Command {
	var f recordFlags
	command := &cobra.Command{
		Use:   "record --to URL",
		Short: "Write a scenario from what a browser or a test suite sends",
		Long: `Pass requests on to a site, and write them as a scenario when you press Ctrl-C.
Open the address that it listens on in a browser, or point a test suite there.

Tokens and ids that one response gave and a later request sent become variables,
and a login becomes the setup. Credentials are moved to environment variables.`,
		Example: `  brunt record --listen 127.0.0.1:8000 --to http://127.0.0.1:8080 -o journey.yaml`,
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return f.record(command) },
	}
	flags := command.Flags()
	flags.StringVar(&f.to, "to", "", "the `URL` of the site")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8000", "the loopback `address` or port to listen on")
	flags.StringVarP(&f.file, "output", "o", "", "the `file` to write (default: stdout)")
	flags.StringArrayVar(&f.hosts, "host", nil,
		"another `host` to record, for a client that uses this as its HTTP proxy; repeatable")
	flags.BoolVarP(&f.insecure, "insecure", "k", false, "skip TLS certificate verification")
	f.certificates.register(flags, "", "")
	flags.SortFlags = false
	return command
}

func (f *recordFlags) config(command *cobra.Command) (config recorder.Config, err error) {
	config.To, err = parseTo(f.to)
	if err != nil || !strings.HasPrefix(config.To.Scheme, "http") {
		return config, errors.New("name the site with --to, as in --to http://127.0.0.1:8080")
	}
	certificates, err := f.certificates.read()
	config.Hosts = f.hosts
	config.TLS = &tls.Config{
		InsecureSkipVerify: f.insecure,
		RootCAs:            certificates.authorities,
		Certificates:       certificates.own,
	}
	var saying sync.Mutex
	config.Say = func(line string) {
		saying.Lock()
		defer saying.Unlock()
		command.PrintErrln(report.Clean(line))
	}
	return config, err
}

// listenOnLoopback refuses any other address, since whoever reached the recorder would reach the site through it.
func listenOnLoopback(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !resolved.IP.IsLoopback() {
		return nil, errors.New("--listen is a port or a loopback address, such as 127.0.0.1:8000")
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, couldNotRun(err)
	}
	return listener, nil
}

func (f *recordFlags) record(command *cobra.Command) error {
	config, err := f.config(command)
	if err != nil {
		return err
	}
	// A recording would be lost if this were found out at its end.
	if _, err := os.Stat(filepath.Dir(f.file)); err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	listener, err := listenOnLoopback(f.listen)
	if err != nil {
		return err
	}
	handler := recorder.New(config)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	config.Say(fmt.Sprintf("Recording at http://%s%s for %s://%s. Press Ctrl-C when you are done.",
		listener.Addr(), config.To.EscapedPath(), config.To.Scheme, config.To.Host))
	go server.Serve(listener)
	<-command.Context().Done()

	// Requests that are under way get a moment to end.
	grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	server.Shutdown(grace)
	server.Close()
	exchanges, notes := handler.Exchanges()
	result, err := importer.Recording(exchanges, importer.Options{Hosts: f.hosts, Site: config.To})
	if err != nil {
		return couldNotRun(errors.New(strings.Join(append([]string{err.Error() + "."}, notes...), " ")))
	}
	result.Notes = append(result.Notes, notes...)
	if err := writeScenario(command, f.file, result); err != nil {
		command.OutOrStdout().Write(result.YAML)
		return err
	}
	return nil
}
