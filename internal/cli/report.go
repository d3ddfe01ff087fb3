package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
)

const runNames = `A run is named by its id, by the start or the end of its id, by its folder, or as latest or previous.`

const pageFile = "report.html"

var formatOfExtension = map[string]string{
	".html": "html",
	".htm":  "html",
	".md":   "md",
	".xml":  "junit",
	".csv":  "csv",
	".json": "json",
	".txt":  "text",
}

// reportFlags say which report to write, and where.
type reportFlags struct {
	outputFlags
	format, file, against, table string
}

func reportCommand() *cobra.Command {
	var flags reportFlags
	command := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write a stored run as HTML, Markdown, JUnit or CSV",
		Long: `Write a report of a stored run, by default the latest. With no flags, that is one
HTML file in the run's folder, which works offline.

` + runNames,
		Example: `  brunt report
  brunt report latest --against previous -o change.html
  brunt report k3f9 -o junit.xml
  brunt report k3f9 --format csv --table timeline`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			intoFolder := flags.format == "" && flags.file == "" && !flags.json
			if err := flags.settleFormat(); err != nil {
				return err
			}
			entry, err := flags.load(append(arguments, "latest")[0])
			if err != nil {
				return err
			}
			// Into memory first, so that a failure leaves no half of a file.
			var text bytes.Buffer
			if err := flags.write(command, &text, entry); err != nil {
				return err
			}
			if intoFolder {
				flags.file = filepath.Join(entry.Dir, pageFile)
			}
			if flags.file == "" || flags.file == "-" {
				_, err = text.WriteTo(command.OutOrStdout())
			} else if err = replaceFile(flags.file, text.Bytes(), 0o600); err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), report.Clean(flags.file))
			} else if intoFolder {
				err = fmt.Errorf("%w; -o writes it elsewhere", err)
			}
			if err != nil {
				return couldNotRun(err)
			}
			return nil
		},
	}
	set := command.Flags()
	set.StringVarP(&flags.file, "output", "o", "", "the `file` to write; its extension gives the format")
	set.StringVar(&flags.format, "format", "", "html, md, junit, csv, json or text; to stdout unless there is -o")
	set.StringVar(&flags.against, "against", "", "for html: an earlier `run` to show the difference from")
	set.StringVar(&flags.table, "table", "",
		"for csv: "+strings.Join(report.Tables, ", ")+" (default: by the run's command)")
	flags.registerStore(set)
	set.SortFlags = false
	command.MarkFlagsMutuallyExclusive("format", "json")
	return command
}

func (f *reportFlags) settleFormat() error {
	switch {
	case f.json:
		f.format = "json"
	case f.file == "" || f.file == "-":
		f.format = cmp.Or(f.format, "html")
	default:
		f.format = cmp.Or(f.format, formatOfExtension[strings.ToLower(filepath.Ext(f.file))])
	}
	f.format = strings.ToLower(f.format)
	if f.format == "markdown" {
		f.format = "md"
	}
	switch {
	case !slices.Contains([]string{"html", "md", "junit", "csv", "json", "text"}, f.format):
		return errors.New("--format is html, md, junit, csv, json or text")
	case f.against != "" && f.format != "html":
		return errors.New("--against is for html; `brunt compare` prints two runs side by side")
	case f.table != "" && (f.format != "csv" || !slices.Contains(report.Tables, f.table)):
		return errors.New("--table is for --format csv, and is one of " + strings.Join(report.Tables, ", "))
	}
	return nil
}

func (f *reportFlags) write(command *cobra.Command, w io.Writer, entry store.Entry) (err error) {
	switch run := entry.Run; f.format {
	case "md":
		_, err = io.WriteString(w, report.Markdown(run))
	case "junit":
		err = report.JUnit(w, run)
	case "csv":
		err = report.CSV(w, run, f.table)
	case "json":
		err = run.Encode(w)
	case "text":
		err = report.Summary(w, run, entry.Dir)
	default:
		var earlier *report.Profiled
		if f.against != "" {
			other, err := f.load(f.against)
			if err != nil {
				return err
			}
			earlier = new(withProfiles(command, other))
		}
		err = writePage(command, w, entry, earlier)
	}
	if err != nil {
		return exit{exitUsage, err}
	}
	return nil
}

// writePage shows side A of a run of ab as the earlier one, if there is no other.
func writePage(command *cobra.Command, w io.Writer, entry store.Entry, earlier *report.Profiled) error {
	if entry.AB != nil && earlier == nil {
		if profiles, err := experiment.ProfilesOfA(command.Context(), entry.Dir); err == nil {
			earlier = &report.Profiled{Run: entry.Run, Profiles: profiles}
		}
	}
	return report.HTML(w, withProfiles(command, entry), earlier)
}

// savePage writes the page into the run's folder, and returns its path.
func savePage(command *cobra.Command, entry store.Entry) (string, error) {
	var page bytes.Buffer
	if err := writePage(command, &page, entry, nil); err != nil {
		return "", err
	}
	path := filepath.Join(entry.Dir, pageFile)
	return path, replaceFile(path, page.Bytes(), 0o600)
}

// withProfiles does without them if they can't be read.
func withProfiles(command *cobra.Command, entry store.Entry) report.Profiled {
	profiles, err := experiment.Profiles(command.Context(), entry.Dir)
	if err != nil {
		fmt.Fprintf(command.ErrOrStderr(), "Warning: there are no flame graphs: %s.\n", report.Clean(err.Error()))
	}
	return report.Profiled{Run: entry.Run, Profiles: profiles}
}
