package cli

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/importer"
	"github.com/brunt-dev/brunt/internal/shell"
)

func importCommand() *cobra.Command {
	var options importer.Options
	var file, to, methods string
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Write a scenario from a curl command, a HAR, a Postman collection, OpenAPI or a log",
		Long: `Write a scenario for a curl or hey command, a HAR, a Postman collection, an OpenAPI or
Swagger file, a .http file, vegeta targets or an access log. Credentials are moved to
environment variables. Nothing is sent.

FILE may be - for the standard input, or the command itself.`,
		Example: `  brunt import session.har -o journey.yaml
  brunt import -- curl -H 'Authorization: Bearer abc' http://127.0.0.1:8080/matches
  brunt import shop.postman_collection.json --environment staging.postman_environment.json
  brunt import access.log.gz --to http://127.0.0.1:8080`,
		RunE: func(command *cobra.Command, arguments []string) (err error) {
			if len(arguments) == 0 {
				return errors.New("name a file, or a command after --, as in: brunt import session.har")
			}
			options.Methods = parseMethods(methods)
			if to != "" {
				options.To, err = parseTo(to)
				if err != nil {
					return err
				}
			}
			from, _ := os.Stat(arguments[0])
			if onto, err := os.Stat(file); err == nil && os.SameFile(from, onto) {
				return errors.New("-o names the file that is being imported")
			}
			result, err := importUntilInterrupted(command.Context(), arguments, options)
			if err != nil {
				return exit{exitUsage, err}
			}
			return writeScenario(command, file, result)
		},
	}
	set := command.Flags()
	set.StringVarP(&file, "output", "o", "", "the `file` to write (default: stdout)")
	set.StringVar(&to, "to", "", "the `URL` that every request goes to")
	set.StringArrayVar(&options.Hosts, "host", nil,
		"keep requests to this `host`, such as a login provider, and do not send them to --to; repeatable")
	set.StringVar(&options.Environment, "environment", "",
		"a `file` of variables, for a Postman collection or a .http file")
	set.StringVar(&methods, "methods", safeMethods, methodsHelp)
	return command
}

// writeScenario writes to stdout if there is no file, and tells the user what they must know of the scenario.
func writeScenario(command *cobra.Command, file string, result *importer.Result) (err error) {
	if file == "" || file == "-" {
		_, err = command.OutOrStdout().Write(result.YAML)
	} else {
		err = replaceFile(file, result.YAML, 0o644)
	}
	if err != nil {
		return couldNotRun(err)
	}
	for _, note := range result.Notes {
		command.PrintErrln(report.Clean(note))
	}
	if len(result.Variables) > 0 {
		command.PrintErrln("The scenario needs these environment variables: " + strings.Join(result.Variables, ", ") +
			".")
	}
	return nil
}

// importUntilInterrupted abandons the import when ctx ends. That is safe, since an import only reads.
func importUntilInterrupted(
	ctx context.Context, arguments []string, options importer.Options,
) (*importer.Result, error) {
	var result *importer.Result
	failure := make(chan error, 1)
	go func() {
		var err error
		result, err = importArguments(arguments, options)
		failure <- err
	}()
	select {
	case err := <-failure:
		return result, err
	case <-ctx.Done():
		return nil, errors.New("the import was interrupted, and nothing was written")
	}
}

func importArguments(arguments []string, options importer.Options) (*importer.Result, error) {
	text := arguments[0]
	if len(arguments) > 1 && text != "curl" && text != "hey" {
		return nil, errors.New("import takes one file, or one command")
	}
	for _, word := range arguments[1:] {
		text += " " + shell.Quote(word)
	}
	if _, missing := os.Stat(text); missing != nil &&
		(strings.HasPrefix(text, "curl ") || strings.HasPrefix(text, "hey ")) {
		return importer.Text("the command", []byte(text), options)
	}
	return importer.File(text, options)
}

func parseTo(text string) (*url.URL, error) {
	u, err := scenario.ParseURL(text)
	if err != nil {
		return nil, errors.New("--to is a URL, such as http://127.0.0.1:8080")
	}
	return u, nil
}
