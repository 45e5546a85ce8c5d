package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// Shrink reduces one case outside a campaign.
type Shrink struct {
	Runner *runner.Runner
	Known  corpus.KnownBugs
	Budget time.Duration
	Ahead  bool                        // run two candidates at once
	Script bool                        // also export the result, and check the script
	Save   func(results.Example) error // gets each best example so far
	Other  func(results.Example) error // gets each other new signature that turns up
}

// Run returns an example with no steps if the case never failed.
func (s Shrink) Run(ctx context.Context, c model.Case) (results.Example, results.Run, error) {
	build, known := BuildOf(s.Runner), NewKnownBugs(s.Runner, s.Known)
	t := newTally(build, "shrink")
	first, err := s.reproduce(ctx, c, known, t)
	if err != nil {
		return results.Example{}, t.snapshot(true), err
	}
	chosen := chooseFinding(c, known.Judge(ctx, c, first))
	t.sight(chosen)
	best := newExample(build, c, chosen, first.Logs)
	saveOthers := func(ctx context.Context, c model.Case, result runner.Result) (err error) {
		result.Findings = withoutSignature(result.Findings, chosen.Signature)
		for _, f := range known.Judge(ctx, c, result) {
			if f.Known == "" && !t.seenSignature(f.Signature) {
				t.sight(f)
				err = errors.Join(err, s.Other(newExample(build, c, f, result.Logs)))
			}
		}
		return err
	}
	if err := errors.Join(s.Save(best), saveOthers(ctx, c, first)); err != nil {
		return best, t.snapshot(true), err
	}
	reduction := Reduction{
		Runner: s.Runner, Budget: s.Budget - t.elapsed(), NoScript: !s.Script, Ahead: s.Ahead, Objections: chosen.Objections, Improved: s.Save,
		Trusted: func(signature model.Signature) bool { return t.seenSignature(signature) || known.expects(signature) },
		Ran: func(ctx context.Context, c model.Case, result runner.Result) error {
			t.add(result.Totals)
			return saveOthers(ctx, c, result)
		},
	}
	best, err = reduction.Run(ctx, best)
	return best, t.snapshot(true), errors.Join(err, s.Save(best))
}

// CarryOn replaces a stored example by what shrinking it further has given, if that is the same finding.
func CarryOn(store *results.Store, stored, shrunk results.Example) error {
	if shrunk.Finding.Signature != stored.Finding.Signature {
		return nil
	}
	shrunk.Original, shrunk.Known, shrunk.Build = stored.Original, stored.Known, stored.Build
	return SaveExample(store, shrunk)
}

// chooseFinding prefers a signature that the case lists, then a new one.
func chooseFinding(c model.Case, findings []Judged) Judged {
	rank := func(f Judged) int {
		switch {
		case slices.Contains(c.Signatures, f.Signature):
			return 0
		case corpus.Lists(c, f.Finding):
			return 1
		case f.Known == "":
			return 2
		}
		return 3
	}
	return slices.MinFunc(findings, func(a, b Judged) int { return cmp.Compare(rank(a), rank(b)) })
}

// reproduce gives a flaky case several chances to show a signature that it lists, and
// failing that returns a run in which it showed any.
func (s Shrink) reproduce(ctx context.Context, c model.Case, known *KnownBugs, t *tally) (runner.Result, error) {
	const tries = 10
	options := runner.Options{Reach: true, Trusted: known.expects}
	if len(c.Signatures) > 0 {
		options.Until = &c.Signatures[0]
	}
	var last, failure runner.Result
	runs := 0
	for runs < tries && (runs == 0 || t.elapsed() < s.Budget) && last.Verdict != model.Invalid {
		runs++
		var err error
		options.Thorough = runs%2 == 0
		last, err = s.Runner.Run(ctx, c, options)
		t.add(last.Totals)
		if err != nil || showsOwnFinding(c, last) {
			return last, err
		}
		if last.Verdict == model.Fail {
			failure = last
		}
	}
	switch {
	case failure.Verdict == model.Fail:
		return failure, nil
	case last.Verdict == model.Pass:
		return last, fmt.Errorf("the case did not fail in %d runs on PostgreSQL %s, so there is nothing to shrink", runs, s.Runner.Env.Release)
	}
	return last, fmt.Errorf("the case is %s: %s", last.Verdict, last.Reason)
}
