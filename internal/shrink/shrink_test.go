package shrink

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

func sql(format string, args ...any) model.SQL { return model.SQL{Text: fmt.Sprintf(format, args...)} }

// caseOf takes actions, and strings for statements.
func caseOf(steps ...any) model.Case {
	var c model.Case
	for _, s := range steps {
		if text, ok := s.(string); ok {
			s = model.SQL{Text: text}
		}
		c.Steps = append(c.Steps, model.Step{Action: s.(model.Action)})
	}
	return c
}

func full() model.Backup        { return model.Backup{} }
func incremental() model.Backup { return model.Backup{Incremental: true} }

// haystack returns n or so steps on four tables, among which hides the bug that planted finds.
func haystack(seed uint64, n int) model.Case {
	rng := rand.New(rand.NewPCG(seed, 1))
	var steps []any
	for t := 1; t <= 4; t++ {
		steps = append(steps, sql("CREATE TABLE t%d (id int PRIMARY KEY, v text) WITH (fillfactor = 70)", t))
	}
	victim, freeze := 1+rng.IntN(4), 5+rng.IntN(n/2)
	needle := map[int]model.SQL{freeze: sql("VACUUM (FREEZE) t%d", victim), freeze + n/5: sql("DELETE FROM t%d WHERE id < 500", victim)}
	for i := 4; len(steps) < n || i <= freeze+n/5; i++ {
		t := 1 + rng.IntN(4)
		switch s, ok := needle[i]; {
		case ok:
			steps = append(steps, s)
		case i == 4:
			steps = append(steps, full())
		case i%(n/7) == 0, i == freeze+1:
			b := model.Backup{Incremental: true, Tar: rng.IntN(3) == 0, Overlap: model.HoldLast}
			steps = append(steps, b, sql("CHECKPOINT"), model.Release{})
		default:
			other := model.Session{Name: "s2"}
			steps = append(steps, [][]any{
				{sql("INSERT INTO t%d SELECT g, 'x' FROM generate_series(1, %d) g", t, i)},
				{sql("UPDATE t%d SET v = 'y' WHERE id = %d", t, i)},
				{sql("CREATE INDEX i%d ON t%d (v)", i, t), sql("REINDEX INDEX i%d", i)},
				{sql("ANALYZE t%d", t)},
				{model.Crash{}},
				{model.SQL{Session: other, Text: "BEGIN"}, model.SQL{Session: other, Text: fmt.Sprintf("TRUNCATE t%d", t)}, model.SQL{Session: other, Text: "COMMIT"}},
			}[rng.IntN(6)]...)
		}
	}
	c := caseOf(append(steps, incremental())...)
	c.Cluster = model.Cluster{Layout: model.Slim, NoChecksums: true, Summaries: model.OldestFirst, Settings: []model.Setting{{Name: "work_mem", Value: "1MB"}}}
	return c
}

// planted stands in for a server on which a table is created, frozen, backed up,
// deleted from and backed up again. A statement on a missing table or index spoils the run.
func planted(c model.Case) bool {
	stage := map[string]int{}
	for _, step := range c.Steps {
		switch a := step.Action.(type) {
		case model.Backup:
			for table, s := range stage {
				if s == 2 || s == 4 && a.Incremental {
					stage[table]++
				}
			}
		case model.SQL:
			for n, name := range serialPattern.FindAllString(a.Text, -1) {
				switch s := stage[name]; {
				case n == 0 && strings.HasPrefix(a.Text, "CREATE"):
					stage[name] = 1
				case s == 0:
					return false
				case s == 1 && strings.Contains(a.Text, "FREEZE"), s == 3 && strings.HasPrefix(a.Text, "DELETE"):
					stage[name]++
				}
			}
		default:
		}
	}
	for _, s := range stage {
		if s == 5 {
			return true
		}
	}
	return false
}

// reduce also checks that every candidate can be planned and that the input is left alone.
func reduce(t *testing.T, c model.Case, fails func(model.Case) bool) Result {
	t.Helper()
	before, runs := digestOf(c), 0
	result, err := Reduce(t.Context(), c, func(_ context.Context, c model.Case) (bool, error) {
		runs++
		_, err := plan.Compile(c)
		return err == nil && fails(c), err
	}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if digestOf(c) != before || result.Runs != runs {
		t.Fatalf("the input changed, or %d runs were reported as %d", runs, result.Runs)
	}
	return result
}

func TestManyCandidatesAreForeseen(t *testing.T) {
	var runs, foreseen int
	for seed := range uint64(10) {
		var announced, expected digest
		test := func(_ context.Context, c model.Case) (bool, error) {
			runs++
			if digestOf(c) == expected {
				foreseen++
			}
			expected, announced = announced, digest{}
			return planted(c), nil
		}
		result, err := Reduce(t.Context(), haystack(seed, 84), test, Options{Foresee: func(c model.Case) { announced = digestOf(c) }})
		if diff := cmp.Diff(reduce(t, haystack(seed, 84), planted), result); err != nil || diff != "" {
			t.Fatalf("seed %d: foreseeing changed the result, with error %v:\n%s", seed, err, diff)
		}
	}
	if foreseen*5 < runs*2 {
		t.Errorf("only %d of %d runs were foreseen", foreseen, runs)
	}
}

func TestReachesTheMinimumCheaply(t *testing.T) {
	want := caseOf("CREATE TABLE t1 (id int)", "VACUUM (FREEZE) t1", full(), "DELETE FROM t1", incremental())
	want.Rate = model.Rate{Hits: 5, Runs: 5}
	var runs []int
	for seed := range uint64(30) {
		result := reduce(t, haystack(seed, 84), planted)
		if diff := cmp.Diff(want, result.Case); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
		runs = append(runs, result.Runs)
	}
	slices.Sort(runs)
	t.Logf("runs: %v", runs)
	if median, worst := runs[len(runs)/2], slices.Max(runs); median > 60 || worst > 80 {
		t.Errorf("median %d runs and at worst %d, want at most 60 and 80", median, worst)
	}
}

func TestFlakyFailures(t *testing.T) {
	for _, tt := range []struct {
		chance  float64
		maxRuns int
	}{{0.7, 150}, {0.4, 280}} {
		var runs []int
		for seed := range uint64(30) {
			rng := rand.New(rand.NewPCG(seed, 2))
			result := reduce(t, haystack(seed, 84), func(c model.Case) bool { return planted(c) && rng.Float64() < tt.chance })
			if len(result.Case.Steps) != 5 || result.Rate.Runs < finalRuns {
				t.Errorf("chance %v, seed %d: %d steps at a rate of %v", tt.chance, seed, len(result.Case.Steps), result.Rate)
			}
			runs = append(runs, result.Runs)
		}
		slices.Sort(runs)
		t.Logf("chance %v, runs: %v", tt.chance, runs)
		if median := runs[len(runs)/2]; median > tt.maxRuns {
			t.Errorf("chance %v: median %d runs, want at most %d", tt.chance, median, tt.maxRuns)
		}
	}
}

func TestKeepsWhatMakesTheFailureReliable(t *testing.T) {
	c := caseOf("SELECT 1", full(), "CHECKPOINT", "SELECT 2", incremental())
	lucky := 0
	result := reduce(t, c, func(c model.Case) bool {
		if contains(c, sql("CHECKPOINT")) {
			return true
		}
		lucky++
		return lucky == 1
	})
	if !contains(result.Case, sql("CHECKPOINT")) || result.Rate.Hits != result.Rate.Runs {
		t.Errorf("got %v at a rate of %v", result.Case.Steps, result.Rate)
	}
}

func contains(c model.Case, actions ...model.Action) bool {
	for _, step := range c.Steps {
		if len(actions) > 0 && cmp.Equal(step.Action, actions[0]) {
			actions = actions[1:]
		}
	}
	return len(actions) == 0
}

func TestLongCasesCostFewMoreRuns(t *testing.T) {
	result := reduce(t, haystack(1, 8400), planted)
	if len(result.Case.Steps) != 5 || result.Runs > 110 {
		t.Errorf("%d steps after %d runs", len(result.Case.Steps), result.Runs)
	}
}

func TestKeepsNeededDirectives(t *testing.T) {
	start, target := model.Standby{Op: model.StartStandby}, model.Target{Kind: model.LSNTarget}
	c := caseOf("SELECT 1", model.Backup{Name: "a", Tar: true, Compress: "gzip"}, incremental(), model.Crash{},
		model.Standby{Op: model.StartStandby, Base: "b2"}, model.Backup{Incremental: true, FromStandby: true, Overlap: model.Free},
		model.Abort{}, model.Combine{Parts: []string{"a", "b2"}}, target, "SELECT 2", model.Promote{},
		model.Restart{Settings: []model.Setting{{Name: "a", Value: "1"}}}, model.Backup{Incremental: true, Base: "a", WAL: model.FetchWAL}, model.Restore{})
	c.IgnoreErrors = true
	c.Cluster = model.Cluster{
		NoChecksums: true, Summaries: model.NewestFirst, Tablespaces: []string{"ts1"}, Initdb: []string{"-g"},
		Settings: []model.Setting{{Name: "a", Value: "1"}, {Name: "b", Value: "2"}},
	}
	want := caseOf(full(), start, target, model.Promote{}, incremental())
	want.Cluster = model.Cluster{NoChecksums: true, Summaries: model.NewestFirst, Settings: c.Cluster.Settings[1:]}
	want.Rate = model.Rate{Hits: 5, Runs: 5}
	got := reduce(t, c, func(c model.Case) bool {
		last := where(c, func(_ int, a model.Action) bool { b, _ := a.(model.Backup); return b.Incremental })
		return last != nil && contains(model.Case{Steps: c.Steps[:last[0]]}, target, model.Promote{}) &&
			c.Cluster.NoChecksums && c.Cluster.Summaries != model.OldestFirst && slices.Contains(c.Cluster.Settings, want.Cluster.Settings[0])
	})
	if diff := cmp.Diff(want, got.Case); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStockLayoutIsRunOnlyFirstAndLast(t *testing.T) {
	c := haystack(3, 84)
	c.Cluster.Layout = model.Stock
	stock := 0
	result := reduce(t, c, func(c model.Case) bool {
		if c.Cluster.Layout == model.Stock {
			stock++
		}
		return planted(c)
	})
	if result.Case.Cluster.Layout != model.Stock || stock != firstRuns+finalRuns {
		t.Errorf("layout %q after %d runs on the stock one", result.Case.Cluster.Layout, stock)
	}
}

func TestStopping(t *testing.T) {
	errBroken := errors.New("broken")
	for _, want := range []error{nil, errBroken} {
		for last := 1; last < 40; last++ {
			ctx, cancel := context.WithCancel(t.Context())
			best, runs := haystack(1, 84), 0
			result, err := Reduce(ctx, best, func(ctx context.Context, c model.Case) (bool, error) {
				runs++
				if runs < last {
					return planted(c), nil
				} else if want != nil {
					return false, want
				}
				cancel()
				return false, ctx.Err()
			}, Options{Improved: func(c model.Case) { best = c }})
			cancel()
			if !errors.Is(err, want) || runs != last || digestOf(result.Case) != digestOf(best) || result.Rate.Hits != result.Rate.Runs {
				t.Fatalf("stop at run %d: error %v after %d runs, rate %v", last, err, runs, result.Rate)
			}
		}
	}
}

func TestNotReproduced(t *testing.T) {
	result, err := Reduce(t.Context(), caseOf(full()), func(context.Context, model.Case) (bool, error) { return false, nil }, Options{})
	if !errors.Is(err, ErrNotReproduced) || result.Rate != (model.Rate{Runs: maxTries}) {
		t.Errorf("error %v, rate %v", err, result.Rate)
	}
}
