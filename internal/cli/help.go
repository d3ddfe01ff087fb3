package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the column at which a flag's help is wrapped.
const helpWidth = 120

// flagGroup is a heading in a command's help, and the names of the flags beneath it.
type flagGroup struct {
	title, flags string
}

// flagGroups has the flags that several commands share. Any other flag is listed first, as the command's own.
var flagGroups = []flagGroup{
	{"Load", "connections threads warmup timeout seed dry-run"},
	{"Judging responses", "slo expect-status allow-degraded abort-on"},
	{"The request", "method header body to methods mark"},
	{"Protocols", "http2 streams stream-window connection-window sse proto proto-path"},
	{"Connecting", "insecure cacert cert key resolve proxy unix-socket source-address no-keepalive"},
	{"Starting the service", "build env cpus memory"},
	{
		"Observing the service",
		"pprof metrics pid src no-observe pprof-header pprof-cacert pprof-cert pprof-key pprof-insecure",
	},
	{"Observing its databases", "postgres mysql redis"},
	{"Load from many machines", "workers nats nats-creds nats-cacert nats-cert nats-key"},
	{"Output", "json store tag report-failures prometheus"},
}

// minGroupedFlags is the fewest flags for which headings are worth their lines.
const minGroupedFlags = 19

func init() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) }

// addGroup adds commands to the root, under a heading of its help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// groupFlagsInHelp changes how the root and every command beneath it list their flags.
func groupFlagsInHelp(root *cobra.Command) {
	const ungrouped = "Flags:\n{{.LocalFlags.FlagUsages"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ungrouped, "{{groupedFlags .Flags", 1))
}

// groupedFlags returns the help of a command's flags, with its headings.
func groupedFlags(all *pflag.FlagSet) string {
	var visible []*pflag.Flag
	all.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			visible = append(visible, flag)
		}
	})
	groups := []flagGroup{{title: "Flags"}}
	if len(visible) >= minGroupedFlags {
		groups = append(groups, flagGroups...)
	}
	sets := make([]pflag.FlagSet, len(groups))
	for _, flag := range visible {
		i := slices.IndexFunc(groups, func(g flagGroup) bool {
			return slices.Contains(strings.Fields(g.flags), flag.Name)
		})
		sets[max(i, 0)].AddFlag(flag)
	}
	var sections []string
	for i, group := range groups {
		if sets[i].HasFlags() {
			sections = append(sections, group.title+":\n"+sets[i].FlagUsagesWrapped(helpWidth))
		}
	}
	return strings.Join(sections, "\n")
}
