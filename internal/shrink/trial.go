package shrink

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"sort"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// How many times a case is run to learn how often it fails.
const (
	firstRuns = 2 // the original, which costs the most to run
	checkRuns = 4
	finalRuns = 5
	maxTries  = 12 // for one failure
)

// The chance that we accept of passing over a good candidate of a flaky case.
// Later passes make up for what the rough ones miss.
const (
	roughMissChance = 0.15
	finalMissChance = 0.01
)

type digest [sha256.Size]byte

type reducer struct {
	ctx      context.Context
	test     Test
	improved func(model.Case)
	foresee  func(model.Case)
	err      error
	runs     int

	best       model.Case
	changes    int                    // how many times best has been replaced
	tallies    map[digest]*model.Rate // every run so far
	statements statements
	// fallback, if set, builds the candidate that comes next if the one being tried is refused.
	fallback func() model.Case

	flaky      bool
	chance     float64 // of a failure, when best was last measured
	missChance float64
	// accepted holds the case that was last measured, then each one accepted since.
	accepted []model.Case
	// confirmEach is set once a lucky run has let in a case that rarely fails.
	confirmEach bool
}

func (r *reducer) stopped() bool { return r.err != nil || r.ctx.Err() != nil }

// digestOf identifies a case by all that affects a run.
func digestOf(c model.Case) digest {
	h := sha256.New()
	fmt.Fprintf(h, "%v %q %q %q %q %q", [...]bool{c.IgnoreErrors, c.Cluster.NoChecksums},
		c.Cluster.Layout, c.Cluster.Summaries, c.Cluster.Initdb, c.Cluster.Settings, c.Cluster.Tablespaces)
	fmt.Fprintf(h, "%q", c.Checks)
	for _, step := range c.Steps {
		fmt.Fprintf(h, "%#v", step.Action)
	}
	return digest(h.Sum(nil))
}

func (r *reducer) tally(c model.Case) *model.Rate {
	key := digestOf(c)
	if r.tallies[key] == nil {
		r.tallies[key] = &model.Rate{}
	}
	return r.tallies[key]
}

// runWhile runs a case for as long as more asks, counting its earlier runs too.
func (r *reducer) runWhile(c model.Case, more func(model.Rate) bool) model.Rate {
	tally := r.tally(c)
	for more(*tally) && !r.stopped() {
		r.announceNext(c, more)
		hit, err := r.test(r.ctx, c)
		r.runs++
		switch {
		case hit && err == nil:
			tally.Hits++
			tally.Runs++
		case r.ctx.Err() != nil: // a run that was cut short says nothing
		case err != nil:
			r.err = fmt.Errorf("run a candidate: %w", err)
		default:
			tally.Runs++
		}
	}
	return *tally
}

// announceNext names the case that is likely to follow a run of c. Most candidates are refused.
func (r *reducer) announceNext(c model.Case, more func(model.Rate) bool) {
	if r.foresee == nil {
		return
	}
	tally := r.tally(c)
	if more(model.Rate{Hits: tally.Hits + 1, Runs: tally.Runs + 1}) || r.flaky && more(model.Rate{Hits: tally.Hits, Runs: tally.Runs + 1}) {
		r.foresee(c)
		return
	}
	if r.fallback == nil {
		return
	}
	next := asCandidate(r.fallback())
	if _, err := plan.Compile(next); err == nil && r.tally(next).Runs == 0 && digestOf(next) != digestOf(c) {
		r.foresee(next)
	}
}

func (r *reducer) reproduce() bool {
	if r.runWhile(r.best, func(t model.Rate) bool { return t.Hits == 0 && t.Runs < maxTries }).Hits == 0 {
		return false
	}
	r.missChance = roughMissChance
	r.measure(firstRuns)
	return true
}

// sample runs a case n times in all, or twice that if the failure is flaky.
func (r *reducer) sample(c model.Case, n int) model.Rate {
	return r.runWhile(c, func(t model.Rate) bool {
		return t.Runs < n || t.Runs < 2*n && (r.flaky || t.Hits < t.Runs)
	})
}

// measure learns how often the best case fails. If that has collapsed, it goes
// back to the last case that failed well, and reports so.
func (r *reducer) measure(n int) (wentBack bool) {
	rate := r.sample(r.best, n)
	collapsed := func(t model.Rate) bool { return chanceOf(t) < r.chance/3 }
	if !r.confirmEach && len(r.accepted) > 1 && collapsed(rate) {
		// Going back is costly, so make sure that this is not bad luck.
		rate = r.runWhile(r.best, func(t model.Rate) bool { return collapsed(t) && t.Runs < 2*maxTries })
	}
	if !r.confirmEach && len(r.accepted) > 1 && collapsed(rate) && !r.stopped() {
		good := sort.Search(len(r.accepted)-2, func(i int) bool { return !r.failsAsOften(r.accepted[i+1]) })
		r.best = r.accepted[good]
		r.confirmEach, wentBack = true, true
		r.changes++
		rate = r.sample(r.best, n)
	}
	r.flaky = r.flaky || rate.Hits < rate.Runs
	r.chance, r.accepted = chanceOf(rate), []model.Case{r.best}
	return wentBack
}

func chanceOf(rate model.Rate) float64 { return float64(rate.Hits) / float64(max(rate.Runs, 1)) }

// failsAsOften reports whether a case fails about as often as the one last measured.
func (r *reducer) failsAsOften(c model.Case) bool {
	const hits = 3
	limit := int(finalRuns / max(r.chance, 0.2))
	return r.runWhile(c, func(t model.Rate) bool { return t.Hits < hits && t.Runs < limit }).Hits >= hits
}

// tries is how many runs a candidate gets to fail once.
func (r *reducer) tries() int {
	if !r.flaky {
		return 1
	}
	// A short sample overstates how often a flaky case fails, so the chance is capped.
	miss := 1 - min(max(r.chance, 0.05), 0.7)
	return min(int(math.Ceil(math.Log(r.missChance)/math.Log(miss))), maxTries)
}

// fails reports whether a candidate can be run and shows the failure.
func (r *reducer) fails(c model.Case) bool {
	if _, err := plan.Compile(c); err != nil {
		return false
	}
	tries := r.tries()
	rate := r.runWhile(c, func(t model.Rate) bool { return t.Hits == 0 && t.Runs < tries })
	return rate.Hits > 0 && (!r.confirmEach || r.failsAsOften(c))
}

// asCandidate takes a case over, and drops the rate and line numbers that were true of the one it was made from.
func asCandidate(c model.Case) model.Case {
	c.Rate = model.Rate{}
	for i := range c.Steps {
		c.Steps[i].Line = 0
	}
	return c
}

// tryBefore is try, where the candidate that follows a refusal is known.
func (r *reducer) tryBefore(c model.Case, fallback func() model.Case) bool {
	r.fallback = fallback
	defer func() { r.fallback = nil }()
	return r.try(c)
}

// try makes a candidate the best case if it fails. The reducer takes it over.
func (r *reducer) try(c model.Case) bool {
	if r.stopped() {
		return false
	}
	if digestOf(c) == digestOf(r.best) {
		return true
	}
	c = asCandidate(c)
	if !r.fails(c) {
		return false
	}
	r.best, r.accepted = c, append(r.accepted, c)
	r.changes++
	if r.improved != nil {
		r.improved(c.Clone())
	}
	return true
}
