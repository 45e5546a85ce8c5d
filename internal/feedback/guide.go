package feedback

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/pgincfuzz/pgincfuzz/gen"
	"github.com/pgincfuzz/pgincfuzz/model"
)

const (
	// Fresh cases find more than mutants while they still reach new states. So a kind's
	// cases are mutants only after so many fresh ones in a row have reached none.
	drySpell        = 20
	mutationPercent = 25
	// A kind's share of the time stays within this factor of the one that it starts with.
	shareRange = 4.0 / 3
	// Each case leaves this much of the weight of its kind's earlier ones.
	memory = 0.9
)

// A Guide chooses a campaign's cases. Any number of goroutines can use it.
type Guide struct {
	config   gen.Config
	nextSeed func() int64

	mu     sync.Mutex
	random *rand.Rand
	pool   Pool
	kinds  []*account
	kindOf map[int64]gen.Kind // by a recipe's seed
}

// An account is what one kind of case has cost and yielded.
type account struct {
	gen.Share
	dry     int     // fresh cases since the last that reached a new state
	spent   float64 // seconds over its share, which it is charged by the time that a case starts
	typical float64 // seconds of one case
	// Of its recent cases.
	gain, seconds float64
}

// A Choice is a case to run.
type Choice struct {
	Case model.Case

	recipe  gen.Recipe
	account *account
	charged float64 // seconds
}

// NewGuide starts from a pool, which may be empty. Its seeds come from nextSeed, which it calls one at a time.
func NewGuide(config gen.Config, pool Pool, nextSeed func() int64) *Guide {
	g := &Guide{config: config, nextSeed: nextSeed, pool: Unite(pool, Pool{}), kindOf: map[int64]gen.Kind{}}
	for _, share := range config.Shares() {
		g.kinds = append(g.kinds, &account{Share: share, typical: float64(share.Cost) / 10})
	}
	return g
}

// Pool returns a copy of what has been reached.
func (g *Guide) Pool() Pool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Pool{time.Now().UTC(), maps.Clone(g.pool.States)}
}

// Next chooses a case of the kind that is furthest behind its share.
func (g *Guide) Next() (Choice, error) {
	choice := g.takeTurn()
	var err error
	choice.Case, err = choice.recipe.Case(g.config)
	return choice, err
}

// takeTurn charges a kind for a typical case, so that other workers turn to other kinds, and chooses a recipe.
func (g *Guide) takeTurn() Choice {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := g.kinds[0]
	for _, other := range g.kinds {
		if other.spent+other.typical/g.share(other)/2 < a.spent+a.typical/g.share(a)/2 {
			a = other
		}
	}
	a.spent += a.typical / g.share(a)
	if g.random == nil {
		g.random = rand.New(rand.NewPCG(uint64(g.nextSeed()), 0))
	}
	return Choice{recipe: g.recipeFor(a), account: a, charged: a.typical}
}

func (g *Guide) recipeFor(a *account) gen.Recipe {
	if a.dry >= drySpell && g.random.IntN(100) < mutationPercent {
		if parent := g.rareKeeper(a.Kind); parent != nil {
			return parent.Mutate(g.nextSeed())
		}
	}
	for {
		if recipe := (gen.Recipe{Seed: g.nextSeed()}); recipe.Kind(g.config) == a.Kind {
			return recipe
		}
	}
}

// share raises or lowers a kind's share by how its yield compares with that of all kinds.
func (g *Guide) share(a *account) float64 {
	var gain, seconds float64
	for _, other := range g.kinds {
		gain, seconds = gain+other.gain, seconds+other.seconds
	}
	factor := 1.0
	if gain > 0 && a.seconds > 0 {
		factor = a.gain / a.seconds / (gain / seconds)
	}
	return float64(a.Percent) * min(max(factor, 1/shareRange), shareRange)
}

// weight says how much one more case in a state is worth.
func weight(count int) float64 { return 1 / float64((count+1)*(count+1)) }

// rareKeeper draws a state, the rarer the likelier, and returns its case. That counts as
// reaching it, so a state that no mutation reaches again does not draw them for ever.
func (g *Guide) rareKeeper(kind gen.Kind) *Keeper {
	var chosen State
	total := 0.0
	for _, state := range slices.Sorted(maps.Keys(g.pool.States)) {
		entry := g.pool.States[state]
		if entry.Keeper == nil || g.kind(entry.Keeper.Recipe) != kind {
			continue
		}
		total += weight(entry.Count)
		if g.random.Float64()*total < weight(entry.Count) {
			chosen = state
		}
	}
	if total == 0 {
		return nil
	}
	g.count(chosen, nil)
	return g.pool.States[chosen].Keeper
}

func (g *Guide) kind(recipe gen.Recipe) gen.Kind {
	if _, known := g.kindOf[recipe.Seed]; !known {
		g.kindOf[recipe.Seed] = recipe.Kind(g.config)
	}
	return g.kindOf[recipe.Seed]
}

// count reports whether the state is new.
func (g *Guide) count(state State, keeper *Keeper) bool {
	entry, known := g.pool.States[state]
	if !known && len(g.pool.States) >= MaxStates {
		return false
	}
	g.pool.States[state] = Entry{entry.Count + 1, quicker(entry.Keeper, keeper)}
	return !known
}

// Learn takes in the states that a run of the choice reached, and how long it took.
func (g *Guide) Learn(choice Choice, reached []State, took time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	keeper, fresh := &Keeper{choice.recipe, took.Milliseconds()}, 0
	for _, state := range reached {
		if g.count(state, keeper) {
			fresh++
		}
	}
	a := choice.account
	if isMutant := choice.recipe.Redrawn != nil; !isMutant && fresh == 0 {
		a.dry++
	} else if !isMutant {
		a.dry = 0
	}
	// One hang must not starve its kind.
	seconds := min(took.Seconds(), 10*a.typical)
	a.spent += (seconds - choice.charged) / g.share(a)
	a.typical = memory*a.typical + (1-memory)*seconds
	// New states come in bunches that have one cause.
	a.gain, a.seconds = memory*a.gain+math.Log2(float64(1+fresh)), memory*a.seconds+seconds
}
