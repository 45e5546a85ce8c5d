package shrink

import (
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// manyObjects is the number from which a case's tables cost more to run than its events.
const manyObjects = 6

func (r *reducer) roots(g *graph) []int {
	return where(r.best, func(i int, _ model.Action) bool { return g.isRoot(i) })
}

// dropUnrelated deletes, in one run, every object of a wide case that has nothing to do with the failure.
func (r *reducer) dropUnrelated(hints Options) {
	e := r.editor()
	if len(r.roots(e.graph)) < manyObjects {
		return
	}
	suspects := r.creatorsOf(hints.Relation)
	if suspects == nil {
		suspects = r.indexesUsing(hints.Words)
	}
	related := e.graph.relatives(suspects)
	unrelated := slices.DeleteFunc(r.roots(e.graph), func(i int) bool { return related[i] })
	// What names no object at all is seldom needed either, but for checkpoints and the ends of transactions.
	loose := where(r.best, func(i int, a model.Action) bool {
		sql, isSQL := a.(model.SQL)
		return isSQL && !related[i] && !e.graph.closes[i] && !r.statements.of(sql.Text).movesWAL
	})
	if !e.try(deleteSteps(loose...)) {
		e.try(deleteSteps(unrelated...))
	}
}

// creatorsOf returns the steps that make a relation. PostgreSQL names a key's index or a column's sequence after its table.
func (r *reducer) creatorsOf(relation string) []int {
	name := relation[strings.LastIndex(relation, ".")+1:]
	return where(r.best, func(_ int, a model.Action) bool {
		sql, isSQL := a.(model.SQL)
		created := r.statements.of(sql.Text).creates
		return isSQL && created != "" && (name == created || strings.HasPrefix(name, created+"_"))
	})
}

// indexesUsing returns the steps that make an index with any of some access methods.
func (r *reducer) indexesUsing(methods []string) []int {
	return where(r.best, func(_ int, a model.Action) bool {
		sql, _ := a.(model.SQL)
		s := r.statements.of(sql.Text)
		for i := range s.tokens {
			if s.creates != "" && s.at(i) == "using" && slices.Contains(methods, s.at(i+1)) {
				return true
			}
		}
		return false
	})
}

// relatives marks some steps, the objects that they stand on, all steps that name those, and what these need in turn.
func (g *graph) relatives(steps []int) []bool {
	marked := make([]bool, len(g.needs))
	for _, i := range steps {
		marked[i] = true
	}
	markNeeded := func() {
		for i, needs := range slices.Backward(g.needs) {
			for _, earlier := range needs {
				marked[earlier] = marked[earlier] || marked[i]
			}
		}
	}
	markNeeded()
	for i, needs := range g.needs {
		marked[i] = marked[i] || slices.ContainsFunc(needs, func(earlier int) bool { return marked[earlier] })
	}
	markNeeded()
	// A statement of a transaction keeps the BEGIN before it, and so the end too.
	for i, begin := range g.inside {
		if marked[i] && begin >= 0 {
			marked[begin] = true
		}
	}
	return marked
}

// dropManyObjects comes before all else in a case that still has many.
func (r *reducer) dropManyObjects() {
	if len(r.roots(r.graph())) >= manyObjects {
		r.dropObjects()
	}
}

// dropObjects deletes tables and other independent objects, each with every
// step that names it.
func (r *reducer) dropObjects() {
	e := r.editor()
	if roots := r.roots(e.graph); len(roots) > 1 {
		e.sweep(deleteEach(roots), len(roots)/2)
	}
}
