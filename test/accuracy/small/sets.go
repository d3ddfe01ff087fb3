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
	smallDir    = "test/accuracy/handlers"
	servicesDir = "test/accuracy/services"
)

// smallCases is the handlers of one program, which has net/http/pprof.
func smallCases(scratch string) (cases []testCase, err error) {
	program := filepath.Join(scratch, "handlers")
	if output, err := exec.Command("go", "-C", smallDir, "build", "-trimpath",
		"-o", program).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	list, err := exec.Command(program).Output()
	for line := range strings.Lines(string(list)) {
		name, finding, _ := strings.Cut(strings.TrimSpace(line), " ")
		cases = append(cases, testCase{"handlers", name, finding, markedLines(smallDir, "want "+
			name), func() ([]string, func(), error) {
			command := exec.Command(program, name)
			address, stop, err := demo.Start(command)
			if err != nil {
				return nil, nil, err
			}
			arguments := []string{"http://" + address + "/work"}
			if runtime.GOOS == "linux" {
				arguments = append(arguments, "--pid", strconv.Itoa(command.Process.Pid))
			}
			// A healthy one has room to spare at this rate, and a leaking one won't exhaust the machine.
			if finding == "" || strings.HasSuffix(finding, "-leak") {
				arguments = append(arguments, "--max-rate", "1000")
			}
			return arguments, stop, nil
		}})
	}
	return cases, err
}

// serviceCase is a service's case.json.
type serviceCase struct {
	Finding, Path, Method, Body string
	Env                         map[string]string
	MaxRate                     float64 `json:"max_rate"`
	Flags                       []string
}

// wholeServices is the programs in SET/NAME, which brunt builds with the probe.
func wholeServices(backends *dependencies) (cases []testCase, err error) {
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
		cases = append(cases, testCase{filepath.Base(filepath.Dir(dir)), filepath.Base(dir), c.Finding, markedLines(dir, "want"), func() ([]string, func(), error) {
			environment, err := backends.start()
			if err != nil {
				return nil, nil, err
			}
			return c.arguments(dir, environment), func() {}, nil
		}})
	}
	return cases, nil
}

func (c serviceCase) arguments(dir string, environment []string) []string {
	address := freeAddress()
	arguments := append([]string{"http://" + address + c.Path, "-X", cmp.Or(c.Method, "GET"), "--build", dir},
		c.Flags...)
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
