//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/test/rig"
)

// thirdPartyProgram is a program that we didn't write, set up in its own folder.
type thirdPartyProgram struct {
	title  string
	files  map[string]string
	before []string // a command to run first
	target []string // for brunt find
	serve  []string
	check  []string // for go tool pprof -top, in the run's folder
}

// others diagnoses programs that we didn't write, and prints what pprof makes of the same profiles.
func (b *bench) others() error {
	database, err := backend.Postgres()
	if err != nil {
		return err
	}
	defer database.Close()
	listen, err := backend.FreeAddress()
	second, errSecond := backend.FreeAddress()
	text, errText := os.ReadFile("LICENSE")
	if err := errors.Join(err, errSecond, errText); err != nil {
		return err
	}
	programs := []thirdPartyProgram{
		caddyGzipping(listen, second, string(text)),
		etcdReading(listen, second),
		crowdSecDeciding(listen, second, database.Address, 100),
		crowdSecDeciding(listen, second, database.Address, 2),
	}
	for _, program := range programs {
		if !installed(program.serve[0]) {
			continue
		}
		if err := b.diagnoseProgram(program); err != nil {
			return fmt.Errorf("%s: %w", program.title, err)
		}
	}
	return nil
}

func (b *bench) diagnoseProgram(program thirdPartyProgram) error {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	for name, text := range program.files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	commandIn := func(dir string, words ...string) *exec.Cmd {
		command := exec.Command(words[0], words[1:]...)
		command.Dir = dir
		return command
	}
	if program.before != nil {
		if _, err := rig.Measure(commandIn(dir, program.before...)); err != nil {
			return err
		}
	}
	find := []string{
		b.brunt, "find", "--slo", "p99<100ms", "--hold", "3s", "--json", "--store", "runs", "--env", "HOME=" + dir,
	}
	run, err := rig.Judged(commandIn(dir, slices.Concat(find, program.target, []string{"--"}, program.serve)...))
	if err != nil {
		return err
	}
	if run.Capacity == nil {
		return errors.New("no capacity was found")
	}
	fmt.Printf("%s holds %.0f a second.\n", program.title, run.Capacity.Rate)
	for _, finding := range run.Findings {
		fmt.Printf("- `%s`: %s\n", finding.ID, finding.Summary)
	}
	if program.check != nil {
		pprofTop := append([]string{"go", "tool", "pprof", "-top", "-nodecount=5"}, program.check...)
		top, err := rig.Measure(commandIn(filepath.Join(dir, "runs", run.ID), pprofTop...))
		if err != nil {
			return err
		}
		fmt.Printf("```\n%s```\n", top.Stdout)
	}
	fmt.Println()
	return nil
}

func caddyGzipping(listen, admin, text string) thirdPartyProgram {
	host, _, _ := net.SplitHostPort(listen)
	return thirdPartyProgram{
		title: "Caddy, gzipping an 11 kB text",
		files: map[string]string{
			"page.txt": text,
			"Caddyfile": fmt.Sprintf("{\nadmin %s\n}\nhttp://%s {\nbind %s\nencode gzip\nfile_server\n}\n",
				admin, listen, host),
		},
		target: []string{"http://" + listen + "/page.txt", "-H", "Accept-Encoding: gzip"},
		serve:  strings.Fields("caddy run --config Caddyfile"),
		check:  strings.Fields("-cum -show=gzip loaded-cpu.pprof"),
	}
}

func etcdReading(listen, peer string) thirdPartyProgram {
	return thirdPartyProgram{
		title:  "etcd, reading one key over HTTP",
		target: []string{"http://" + listen + "/v3/kv/range", "--body", `{"key":"YQ=="}`},
		serve:  strings.Fields(fmt.Sprintf("etcd --enable-pprof --listen-client-urls http://%[1]s --advertise-client-urls http://%[1]s --listen-peer-urls http://%s", listen, peer)),
		check:  strings.Fields("-sample_index=alloc_space -base loaded-heap-before.pprof loaded-heap-after.pprof"),
	}
}

// crowdSecDeciding configures no online_client, so CrowdSec contacts no other host. Its default is 100 connections.
func crowdSecDeciding(listen, metrics, database string, connections int) thirdPartyProgram {
	databaseHost, databasePort, _ := net.SplitHostPort(database)
	metricsHost, metricsPort, _ := net.SplitHostPort(metrics)
	config := fmt.Sprintf(`common: {log_media: stdout, log_level: warning}
config_paths: {config_dir: ., data_dir: ., hub_dir: .}
db_config: {type: postgresql, host: %s, port: %s, user: postgres, password: none, db_name: postgres, sslmode: disable, max_open_conns: %d}
api: {server: {listen_uri: %q, log_level: warning, profiles_path: profiles.yaml}}
prometheus: {enabled: true, level: full, listen_addr: %s, listen_port: %s}
`, databaseHost, databasePort, connections, listen, metricsHost, metricsPort)
	key := fmt.Sprint("bouncer", connections)
	return thirdPartyProgram{
		title:  fmt.Sprintf("CrowdSec, looking up a decision with max_open_conns: %d", connections),
		files:  map[string]string{"config.yaml": config, "profiles.yaml": "name: none\nfilters: ['false']\n"},
		before: []string{"cscli", "-c", "config.yaml", "bouncers", "add", key, "-k", key},
		target: []string{"http://" + listen + "/v1/decisions?ip=192.0.2.1", "-H", "X-Api-Key: " + key},
		serve:  strings.Fields("crowdsec -c config.yaml -no-cs"),
	}
}
