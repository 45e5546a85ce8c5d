package campaign

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/internal/export"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/internal/shrink"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// A Reduction shrinks one finding on real servers, and finishes its record.
type Reduction struct {
	Runner *runner.Runner
	// Budget is for all of it: shrinking, measuring the rate, the last diagnosis and checking the script.
	Budget     time.Duration
	Trusted    func(model.Signature) bool
	NoScript   bool
	Ahead      bool                                                   // run two candidates at once
	Objections []string                                               // see Judged; they stay in the evidence as the finding is replaced
	Improved   func(results.Example) error                            // gets each smaller example
	Ran        func(context.Context, model.Case, runner.Result) error // gets each run of a candidate, for its other findings
}

// How many runs measure a case's rate, and how many it gets to show its finding once more.
const finalRuns = 5

// Run returns the best example even with an error. Running out of Budget is none: the
// example is then not Shrunk, or lacks what there was no time to add.
func (r Reduction) Run(ctx context.Context, e results.Example) (results.Example, error) {
	limited, cancel := context.WithTimeout(ctx, r.Budget)
	defer cancel()
	// A fifth is kept for finishing the record of whatever has been reached.
	reducing, stopReducing := context.WithTimeout(ctx, r.Budget-r.Budget/5)
	defer stopReducing()
	thorough := false
	err := r.reduce(reducing, &e, thorough)
	if errors.Is(err, shrink.ErrNotReproduced) {
		thorough = true // some findings show only in those checks
		err = r.reduce(reducing, &e, thorough)
	}
	e.Shrunk = err == nil && reducing.Err() == nil
	if err == nil {
		err = r.measureRate(limited, &e, thorough)
	}
	if err == nil {
		err = r.diagnose(limited, &e)
	}
	if isCancellation(limited, err) {
		err = nil
	}
	if err == nil && !r.NoScript {
		r.addScript(limited, &e)
	}
	return e, cmp.Or(err, context.Cause(ctx))
}

func (r Reduction) options(signature model.Signature, thorough bool) runner.Options {
	trusted := func(s model.Signature) bool { return s == signature || r.Trusted != nil && r.Trusted(s) }
	return runner.Options{Thorough: thorough, Trusted: trusted, Until: &signature}
}

// reduce accepts only the example's own signature: a wider one would let it drift to another bug.
func (r Reduction) reduce(ctx context.Context, e *results.Example, thorough bool) error {
	signature := e.Finding.Signature
	var lastFailure runner.Result
	var saveErr error
	options := r.options(signature, thorough)
	options.NoEnding = showsInBackup(*e)
	runs := r.lookahead(options)
	test := func(ctx context.Context, c model.Case) (bool, error) {
		result, err := runs.result(ctx, c)
		failed := result.Finding(signature) != nil
		if failed {
			lastFailure = result
		}
		if err == nil {
			err = r.Ran(ctx, c, result)
		}
		return failed, cmp.Or(err, saveErr)
	}
	improved := func(c model.Case) {
		e.Case, e.Script, e.ScriptReproduces = asFinding(c, e.Finding), "", false
		r.takeFinding(e, lastFailure)
		saveErr = r.Improved(*e)
	}
	reduced, err := shrink.Reduce(ctx, e.Case, test, shrink.Options{
		Improved: improved, Foresee: runs.foresee, Relation: e.Finding.Relation(), Words: strings.Split(signature.Fault, "-"),
	})
	if reduced.Case.Steps != nil {
		e.Case = asFinding(reduced.Case, e.Finding)
	}
	return cmp.Or(err, runs.stop(ctx))
}

// showsInBackup reports whether the checks of an idle backup made a finding, with no server that had replayed WAL.
// The final restore, which is most of what a small case costs, then has nothing to add to a candidate.
func showsInBackup(e results.Example) bool {
	planned, err := plan.Compile(e.Case)
	if err != nil || e.Finding.Step >= len(planned.Steps) {
		return false
	}
	backup := planned.Steps[e.Finding.Step].Backup
	if backup == nil || backup.Step != e.Finding.Step || !backup.Idle || backup.Name != e.Finding.Backup {
		return false
	}
	switch e.Finding.Signature.Stage {
	case model.StageSummary, model.StageIncremental, model.StageBackup, model.StageCombine, model.StageRefusal, model.StageAcceptance:
		return true
	case model.StageWAL:
		return !backup.Options.FromStandby
	}
	return false
}

// takeFinding replaces what an example says of its finding by what a run of its case showed.
func (r Reduction) takeFinding(e *results.Example, result runner.Result) {
	e.Finding, e.Logs = *result.Finding(e.Finding.Signature), result.Logs
	e.Finding.Evidence = slices.Concat(e.Finding.Evidence, r.Objections)
	e.Evidence = corpus.EvidenceOf(e.Case, result.Totals.Reach.Records)
	e.Also = nil
	for _, f := range withoutSignature(result.Findings, e.Finding.Signature) {
		e.Also = append(e.Also, f.Signature)
	}
}

// measureRate adds the runs that shrinking had no time for.
func (r Reduction) measureRate(ctx context.Context, e *results.Example, thorough bool) error {
	defer func() { e.Case = asFinding(e.Case, e.Finding) }() // a first rate line moves the steps down
	for rate := &e.Case.Rate; rate.Runs < finalRuns; rate.Runs++ {
		result, err := r.Runner.Run(ctx, e.Case, r.options(e.Finding.Signature, thorough))
		if err != nil {
			return err
		}
		if result.Finding(e.Finding.Signature) != nil {
			rate.Hits++
		}
	}
	return nil
}

// diagnose runs the thorough checks, which add what SQL shows and which steps wrote what.
func (r Reduction) diagnose(ctx context.Context, e *results.Example) error {
	for range finalRuns {
		result, err := r.Runner.Run(ctx, e.Case, runner.Options{Thorough: true, Reach: true})
		if err != nil {
			return err
		}
		if result.Finding(e.Finding.Signature) != nil {
			r.takeFinding(e, result)
			return r.Ran(ctx, e.Case, result)
		}
	}
	return nil
}

// addScript writes the shell script and, if there is time, runs it to see whether it reproduces.
func (r Reduction) addScript(ctx context.Context, e *results.Example) {
	const tries = 2
	var err error
	e.ScriptReproduces = false
	e.Script, err = export.Shell(e.Case)
	if err != nil {
		r.Runner.Log.Warn().Err(err).Msg("exporting a finding")
		return
	}
	for try := 0; try < tries && !e.ScriptReproduces && err == nil && ctx.Err() == nil; try++ {
		var status int
		status, err = r.Runner.Env.RunScript(ctx, e.Script)
		e.ScriptReproduces = status == 1
	}
	if !e.ScriptReproduces && ctx.Err() == nil {
		r.Runner.Log.Warn().Err(err).Msg("the exported script did not reproduce the finding; the case does")
	}
}
