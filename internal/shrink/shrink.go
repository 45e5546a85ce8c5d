// Package shrink reduces a failing case to a small one that fails in the same
// way. It works on the case's text and directives alone, so it serves
// hand-written cases as well as generated ones, and it does no I/O.
//
// Every run of a candidate starts servers, so the cost that matters is the
// number of runs. The passes that remove the most per run go first.
package shrink

import (
	"context"
	"errors"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// A Test runs a case and reports whether it shows the signature being reduced.
// An error stops the reduction.
type Test func(ctx context.Context, c model.Case) (bool, error)

// Options are the optional parts of a reduction.
type Options struct {
	// Improved is called with each smaller case. A case that turns out to fail
	// too rarely is given up, so the Result, not the last call, has the last word.
	Improved func(model.Case)
	// Foresee, if set, is told before each run which case is likely to be tested after it.
	Foresee func(model.Case)
	// Relation, if set, is the one that the failure is about. The others are dropped first.
	Relation string
	// Words stand in for Relation where that is not known. A table is kept if one of them is the access method of an index on it.
	Words []string
}

// A Result is the smallest case found.
type Result struct {
	Case model.Case
	Rate model.Rate // over every run of Case, which holds it too
	Runs int        // of all candidates
}

// ErrNotReproduced means that the case never failed, so there is nothing to reduce.
var ErrNotReproduced = errors.New("the case did not fail in any run")

// Reduce shrinks a case for as long as test holds. The context is its budget:
// when that ends, Reduce returns the best case so far and no error. It returns
// the best case so far beside an error from test, too.
func Reduce(ctx context.Context, c model.Case, test Test, opt Options) (Result, error) {
	planned, err := plan.Compile(c)
	if err != nil {
		return Result{Case: c}, err
	}
	r := &reducer{
		ctx: ctx, test: test, improved: opt.Improved, foresee: opt.Foresee,
		best: pinNames(c, planned), tallies: map[digest]*model.Rate{}, statements: statements{},
	}
	r.dropUnrelated(opt)
	if r.reproduce() {
		r.reduce()
	} else if !r.stopped() {
		r.err = ErrNotReproduced
	}
	r.best.Rate = *r.tally(r.best)
	return Result{r.best, r.best.Rate, r.runs}, r.err
}

func (r *reducer) reduce() {
	r.useSlimLayout()
	r.dropManyObjects()
	r.dropEvents()
	r.cutTail()
	r.cutHead()
	r.dropObjects()
	r.dropChunks()
	r.simplifyDirectives()
	r.polish()

	// The rate is measured last, and only then may it show that the case is
	// flaky, and that candidates were given up on too soon.
	wasFlaky := r.flaky
	wentBack := r.measure(finalRuns)
	if wentBack || r.flaky != wasFlaky {
		r.useSlimLayout()
		r.polish()
		r.measure(finalRuns)
	}
}

// polish takes a case that is already small to a local minimum.
func (r *reducer) polish() {
	r.reduceOneByOne()
	before := r.changes
	r.simplifySQL()
	if r.changes != before {
		// A statement may have been needed only by a clause that has now gone.
		r.dropSingles()
	}
	r.lowerNumbers()
	r.dropSummaryOrder()
	r.rename()
	r.useStockLayout()
}

// reduceOneByOne repeats the passes that make one change at a time until none helps.
func (r *reducer) reduceOneByOne() {
	for before := -1; before != r.changes && !r.stopped(); {
		r.measure(checkRuns)
		before = r.changes
		if r.flaky {
			r.dropChunks()
		}
		r.missChance = finalMissChance
		r.dropSingles()
		if r.flaky || r.changes != before {
			r.simplifyDirectives()
		}
		r.missChance = roughMissChance
	}
}
