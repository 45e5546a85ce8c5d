package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/internal/campaign"
	"github.com/pgincfuzz/pgincfuzz/internal/report"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
)

type shrinkFlags struct {
	servers   serverFlags
	spec, out string
	known     []string
	budget    time.Duration
}

func (a *app) shrinkCommand() *cobra.Command {
	var f shrinkFlags
	cmd := &cobra.Command{
		Use:   "shrink CASE",
		Short: "Reduce a failing case to a minimal one",
		Long: `Reduce a case, generated or hand-written, for as long as it fails with the same signature.
The best case so far is always on disk. Exits 0 once it is written, and 3 if the case does not fail.

Given a finding in a results folder and no --out, it carries on the campaign's work: it
uses the build that found it, and also brings the finding's own files up to date.`,
		Example: "  pgincfuzz shrink big.sql --pg 18.4 --out small.sql",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.shrink(cmd.Context(), &f, args[0]) },
	}
	f.servers.add(cmd)
	addKnown(cmd, &f.known)
	addPG(cmd, &f.spec, pgHelp, "")
	cmd.Flags().StringVar(&f.out, "out", "", "where to write the result (default: CASE with .min.sql)")
	cmd.Flags().DurationVar(&f.budget, "time", 5*time.Minute, "stop with the best case so far after this long")
	cmd.Flags().BoolVar(&a.json, "json", false, "print the summary as JSON, and nothing else on stdout")
	return cmd
}

func (a *app) shrink(ctx context.Context, f *shrinkFlags, arg string) error {
	entry, err := loadCase(arg)
	if err != nil {
		return err
	}
	known, err := loadKnown(f.known)
	if err != nil {
		return err
	}
	if f.budget <= 0 {
		return usagef("--time must be positive")
	}
	folder, stored := results.Holding(entry.Name)
	if f.out != "" {
		folder = nil // the user has said where the result goes
	} else {
		f.out = strings.TrimSuffix(entry.Name, ".sql") + ".min.sql"
	}
	if err := prepareFile("--out", f.out); err != nil {
		return err
	}
	return a.with(ctx, &f.servers, f.servers.orBuildOf(f.spec, stored), roomFor(entry), func(rn *runner.Runner) error {
		job := campaign.Shrink{Runner: rn, Known: known, Budget: f.budget, Ahead: runtime.GOMAXPROCS(0) > 1}
		update := func(results.Example) error { return nil }
		if folder != nil && stored.IsFrom(campaign.BuildOf(rn)) {
			store, err := results.Open(folder.Dir)
			if err != nil {
				return err
			}
			job.Script = true
			update = func(e results.Example) error { return campaign.CarryOn(store, stored.Example, e) }
		}
		return a.runShrink(ctx, job, entry, f.out, update)
	})
}

// runShrink writes each best example to out, after handing it to update.
func (a *app) runShrink(ctx context.Context, job campaign.Shrink, entry corpus.Entry, out string, update func(results.Example) error) error {
	var others []results.Stored
	job.Save = func(e results.Example) error {
		a.progress(fmt.Sprintf("shrinking: %d steps, from %d", len(e.Case.Steps), len(entry.Case.Steps)))
		// An update replaces the finding's whole folder, so what goes beside the case is written after it.
		err := errors.Join(update(e), corpus.Save(out, e.Case))
		for _, other := range others {
			err = errors.Join(err, corpus.Save(other.CasePath, other.Case))
		}
		return err
	}
	job.Other = func(e results.Example) error {
		path := fmt.Sprintf("%s.other%d.sql", strings.TrimSuffix(out, ".sql"), len(others)+1)
		a.log.Warn().Msgf("another new finding, %s, is saved as %s", e.Finding.Signature, path)
		others = append(others, results.Stored{Example: e, CasePath: path})
		return corpus.Save(path, e.Case)
	}
	best, run, err := job.Run(ctx, entry.Case)
	a.screen.status("")
	record := results.Campaign{Runs: []results.Run{run}}
	if best.Case.Steps != nil {
		record.Examples = append([]results.Stored{{Example: best, CasePath: out}}, others...)
		a.printFinding(campaign.OutcomeOf(best, out))
		fmt.Fprintf(a.out(), "%s: %d steps, from %d; it failed in %d of %d runs\n", out, len(best.Case.Steps), len(entry.Case.Steps), best.Case.Rate.Hits, best.Case.Rate.Runs)
		if !best.Shrunk {
			fmt.Fprintln(a.out(), "It is not fully shrunk: shrink it again to go on.")
		}
	}
	if a.json {
		err = errors.Join(err, report.JSON(os.Stdout, record.Summary(0)))
	}
	return err
}
