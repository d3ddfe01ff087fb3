package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/demo"
)

const (
	handlersDir = "test/accuracy/handlers"
	servicesDir = "test/accuracy/services"
)

// handlerCases builds the program in handlersDir, which serves net/http/pprof, and returns a case for each handler.
func handlerCases(scratch string) (cases []testCase, err error) {
	program := filepath.Join(scratch, "handlers")
	build := exec.Command("go", "-C", handlersDir, "build", "-trimpath", "-o", program)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	list, err := exec.Command(program).Output()
	for line := range strings.Lines(string(list)) {
		name, finding, _ := strings.Cut(strings.TrimSpace(line), " ")
		cases = append(cases, testCase{
			set:     "handlers",
			name:    name,
			finding: finding,
			lines:   markedLines(handlersDir, "want "+name),
			start:   func() ([]string, func(), error) { return startHandler(program, name, finding) },
		})
	}
	return cases, err
}

// startHandler serves one handler, and returns the arguments for brunt find.
func startHandler(program, name, finding string) (arguments []string, stop func(), err error) {
	command := exec.Command(program, name)
	address, stop, err := demo.Start(command)
	if err != nil {
		return nil, nil, err
	}
	arguments = []string{"http://" + address + "/work"}
	if runtime.GOOS == "linux" {
		arguments = append(arguments, "--pid", strconv.Itoa(command.Process.Pid))
	}
	// At this rate, a healthy handler has capacity to spare, and a leaking one does not exhaust the machine.
	if finding == "" || strings.HasSuffix(finding, "-leak") {
		arguments = append(arguments, "--max-rate", "1000")
	}
	return arguments, stop, nil
}

// serviceCase is a service's case.json.
type serviceCase struct {
	Finding, Path, Method, Body string
	Env                         map[string]string
	MaxRate                     float64 `json:"max_rate"`
	Flags                       []string
}

// serviceCases returns a case for each program in servicesDir/SET/NAME. Brunt builds those itself, with the probe.
func serviceCases(backends *dependencies) (cases []testCase, err error) {
	files, _ := filepath.Glob(servicesDir + "/*/*/case.json")
	for _, file := range files {
		var c serviceCase
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &c)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		dir := filepath.Dir(file)
		start := func() ([]string, func(), error) {
			environment, err := backends.start()
			if err != nil {
				return nil, nil, err
			}
			return c.arguments(dir, environment), func() {}, nil
		}
		cases = append(cases, testCase{
			set:     filepath.Base(filepath.Dir(dir)),
			name:    filepath.Base(dir),
			finding: c.Finding,
			lines:   markedLines(dir, "want"),
			start:   start,
		})
	}
	return cases, nil
}

func (c serviceCase) arguments(dir string, environment []string) []string {
	address := freeAddress()
	arguments := []string{"http://" + address + c.Path, "-X", cmp.Or(c.Method, "GET"), "--build", dir}
	arguments = append(arguments, c.Flags...)
	if c.Body != "" {
		arguments = append(arguments, "--body", c.Body)
	}
	if c.MaxRate > 0 {
		arguments = append(arguments, "--max-rate", fmt.Sprint(c.MaxRate))
	}
	for _, setting := range environment {
		arguments = append(arguments, "--env", setting)
	}
	for name, value := range c.Env {
		arguments = append(arguments, "--env", name+"="+value)
	}
	return append(arguments, "--", address)
}
