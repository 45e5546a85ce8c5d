package feedback

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgincfuzz/pgincfuzz/gen"
)

func newGuide(config gen.Config, pool Pool) *Guide {
	seed := int64(0)
	return NewGuide(config, pool, func() int64 {
		seed++
		return seed
	})
}

func next(t *testing.T, g *Guide) Choice {
	t.Helper()
	choice, err := g.Next()
	if err != nil {
		t.Fatal(err)
	}
	return choice
}

func TestUniteIgnoresOrderAndRepeats(t *testing.T) {
	entries := rapid.Custom(func(t *rapid.T) Entry {
		entry := Entry{Count: rapid.IntRange(1, 3).Draw(t, "count")}
		if rapid.Bool().Draw(t, "kept") {
			entry.Keeper = &Keeper{gen.Recipe{Seed: rapid.Int64Range(0, 3).Draw(t, "seed")}, rapid.Int64Range(1, 2).Draw(t, "time")}
		}
		return entry
	})
	states := rapid.MapOf(rapid.SampledFrom([]State{"a", "b", "c"}), entries)
	pools := rapid.Map(states, func(m map[State]Entry) Pool { return Pool{time.Unix(int64(len(m)), 0), m} })
	for seed := range 200 {
		a, b, c := pools.Example(3*seed), pools.Example(3*seed+1), pools.Example(3*seed+2)
		if diff := cmp.Diff(Unite(Unite(a, b), c), Unite(Unite(c, Unite(b, a)), Unite(a, c))); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestPoolIsBounded(t *testing.T) {
	g := newGuide(gen.Config{}, Pool{})
	var states []State
	for i := range MaxStates + 100 {
		states = append(states, State(fmt.Sprint(i)))
	}
	g.Learn(next(t, g), states, time.Second)
	united := Unite(g.Pool(), Pool{States: map[State]Entry{"another": {Count: 1}}})
	if len(g.Pool().States) != MaxStates || len(united.States) != MaxStates {
		t.Errorf("the pool has %d states, and %d once it is united", len(g.Pool().States), len(united.States))
	}
}

// play runs cases that take as long as their kind typically does, and returns each kind's part of the time in percent.
func play(t *testing.T, g *Guide, reach func(gen.Kind, int) []State) map[gen.Kind]float64 {
	t.Helper()
	spent, total := map[gen.Kind]float64{}, 0.0
	for n := range 120 {
		choice := next(t, g)
		seconds := float64(choice.account.Cost) / 10
		g.Learn(choice, reach(choice.account.Kind, n), time.Duration(seconds*float64(time.Second)))
		spent[choice.account.Kind] += seconds
		total += seconds
	}
	for kind := range spent {
		spent[kind] *= 100 / total
	}
	return spent
}

func TestTimeGoesToTheKindsThatYield(t *testing.T) {
	even := play(t, newGuide(gen.Config{}, Pool{}), func(gen.Kind, int) []State { return nil })
	tilted := play(t, newGuide(gen.Config{}, Pool{}), func(kind gen.Kind, n int) []State {
		if kind != gen.Lean {
			return nil
		}
		return []State{State(fmt.Sprint(n))}
	})
	for _, share := range (gen.Config{}).Shares() {
		if math.Abs(even[share.Kind]-float64(share.Percent)) > 3 || tilted[share.Kind] < float64(share.Percent)/3 {
			t.Errorf("%s has %d%%, and got %.0f%% with no yield and %.0f%% beside a kind that yields", share.Kind, share.Percent, even[share.Kind], tilted[share.Kind])
		}
	}
	if tilted[gen.Lean] < 1.3*even[gen.Lean] {
		t.Errorf("yield took lean cases from %.0f%% to %.0f%%", even[gen.Lean], tilted[gen.Lean])
	}
}

func TestMutationsGoToTheKeeperOfARareStateOfAnEarlierPool(t *testing.T) {
	config := gen.Config{Profile: gen.Probe}
	g := newGuide(config, Pool{States: map[State]Entry{
		"rare":   {1, &Keeper{Recipe: gen.Recipe{Seed: -1}}},
		"common": {5000, &Keeper{Recipe: gen.Recipe{Seed: -2}}},
	}})
	parents := map[int64]int{}
	for range drySpell + 40 {
		choice := next(t, g)
		if choice.recipe.Redrawn != nil {
			parents[choice.recipe.Seed]++
		}
		g.Learn(choice, nil, time.Second)
	}
	if parents[-1] < 3 || len(parents) != 1 {
		t.Errorf("mutations by their parent's seed: %v", parents)
	}
}

func TestNothingIsMutatedWhileFreshCasesReachNewStates(t *testing.T) {
	g := newGuide(gen.Config{Profile: gen.Probe}, Pool{})
	for n := range 40 {
		choice := next(t, g)
		if choice.recipe.Redrawn != nil {
			t.Fatalf("case %d is a mutant", n)
		}
		g.Learn(choice, []State{State(fmt.Sprint(n))}, time.Second)
	}
}
