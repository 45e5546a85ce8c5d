package shrink

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// An edit changes a copy of the case that its pass started from. It deletes a
// step by setting its Action to nil, so that the indexes of other edits hold.
type edit func(draft *model.Case)

func deleteSteps(indexes ...int) edit {
	return func(draft *model.Case) {
		for _, i := range indexes {
			draft.Steps[i].Action = nil
		}
	}
}

// change edits the step at an index, if it is still there and is an A.
func change[A model.Action](i int, f func(*A)) edit {
	return func(draft *model.Case) {
		if action, ok := draft.Steps[i].Action.(A); ok {
			f(&action)
			draft.Steps[i].Action = action
		}
	}
}

func together(edits []edit) edit {
	return func(draft *model.Case) {
		for _, e := range edits {
			e(draft)
		}
	}
}

// An editor tries edits of one case and accumulates those that are accepted.
type editor struct {
	r        *reducer
	graph    *graph
	original model.Case
	draft    model.Case
}

func (r *reducer) editor() *editor { return &editor{r, r.graph(), r.best, r.best.Clone()} }

func (e *editor) apply(edits []edit) (draft, candidate model.Case) {
	draft = e.draft.Clone()
	together(edits)(&draft)
	return draft, repair(e.graph.prune(draft, e.original))
}

func (e *editor) try(edits ...edit) bool { return e.tryBefore(edits, nil) }

// tryBefore tries some edits, given those that will be tried if they are refused.
func (e *editor) tryBefore(edits, fallback []edit) bool {
	if e.r.stopped() {
		return false
	}
	draft, candidate := e.apply(edits)
	accepted := e.r.tryBefore(candidate, func() model.Case {
		_, next := e.apply(fallback)
		return next
	})
	if accepted {
		e.draft = draft
	}
	return accepted
}

// sweep applies as many edits as it can, by adaptive group testing. It tries
// them a group at a time, starting with the given size. A group that is refused
// is bisected to its first bad edit, and groups grow where bad edits are rare,
// so k bad edits among n cost about k*log2(n/k) runs.
func (e *editor) sweep(edits []edit, size int) {
	size = max(size, 1)
	for len(edits) > 0 && !e.r.stopped() {
		n := min(size, len(edits))
		fallback := edits[:middle(0, n-1)]
		if n == 1 {
			fallback = edits[1:min(2, len(edits))]
		}
		if e.tryBefore(edits[:n], fallback) {
			edits, size = edits[n:], n+(n+1)/2
			continue
		}
		good := e.longestPrefix(edits[:n-1])
		edits, size = edits[good+1:], (n+good+2)/3
	}
}

// middle returns the length of the prefix to try, where one of length good is accepted and none past most can be.
func middle(good, most int) int { return min((good+most)/2+1, most) }

// longestPrefix applies as many leading edits as it can, and returns how many.
func (e *editor) longestPrefix(edits []edit) (good int) {
	for most := len(edits); good < most; {
		n := middle(good, most)
		if e.tryBefore(edits[:n], edits[:middle(good, n-1)]) {
			good = n
		} else {
			most = n - 1
		}
	}
	return good
}

// oneByOne is for edits that are each likely to be refused.
func (e *editor) oneByOne(edits []edit) {
	for i, streak := 0, 0; i < len(edits) && !e.r.stopped(); i++ {
		// Two successes in a row suggest a stretch that an earlier pass missed.
		if n := min(streak, len(edits)-i); n > 1 && e.tryBefore(edits[i:i+n], edits[i:i+1]) {
			i, streak = i+n-1, streak+n
		} else if e.tryBefore(edits[i:i+1], edits[i+1:min(i+2, len(edits))]) {
			streak = min(streak, 1) + 1
		} else {
			streak = 0
		}
	}
}

// where returns the indexes of the steps that satisfy ok, the last first: a
// step can go once those that depend on it have.
func where(c model.Case, ok func(i int, action model.Action) bool) []int {
	var indexes []int
	for i, step := range slices.Backward(c.Steps) {
		if ok(i, step.Action) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func deleteEach(indexes []int) []edit {
	edits := make([]edit, len(indexes))
	for n, i := range indexes {
		edits[n] = deleteSteps(i)
	}
	return edits
}

func is[A model.Action](action model.Action) bool {
	_, ok := action.(A)
	return ok
}
