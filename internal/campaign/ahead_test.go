package campaign

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
)

func TestLookahead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// On the test's own clock, a case takes a second for each letter of its statement.
		caseOf := func(text string) model.Case { return model.Case{Steps: []model.Step{{Action: model.SQL{Text: text}}}} }
		var unused []string
		runs := lookahead{
			run: func(ctx context.Context, c model.Case) (runner.Result, error) {
				text := c.Steps[0].Action.(model.SQL).Text
				select {
				case <-time.After(time.Duration(len(text)) * time.Second):
					return runner.Result{Reason: text}, nil
				case <-ctx.Done():
					return runner.Result{}, ctx.Err()
				}
			},
			unused: func(_ context.Context, _ model.Case, result runner.Result) error {
				unused = append(unused, result.Reason)
				return nil
			},
		}
		start := time.Now()
		for _, turn := range []struct {
			asked, foreseen string
			endsAt          time.Duration
		}{{"aa", "bb", 2}, {"bb", "c", 2}, {"dd", "e", 4}, {"ff", "gggg", 6}} {
			runs.foresee(caseOf(turn.foreseen))
			result, err := runs.result(t.Context(), caseOf(turn.asked))
			if err != nil || result.Reason != turn.asked || time.Since(start) != turn.endsAt*time.Second {
				t.Errorf("%+v: got %q and error %v after %s", turn, result.Reason, err, time.Since(start))
			}
		}
		if err := runs.stop(t.Context()); err != nil || !slices.Equal(unused, []string{"e"}) {
			t.Errorf("the unused runs that ended are %q, with error %v", unused, err)
		}
	})
}

func TestLookaheadGivesALargeCaseTheWholeBudget(t *testing.T) {
	shared := 0
	runs := lookahead{
		run: func(context.Context, model.Case) (result runner.Result, _ error) {
			shared++
			result.Totals.Excuses = map[string]int{string(verdict.OverBudget): 1}
			return result, nil
		},
		runAlone: func(context.Context, model.Case) (runner.Result, error) {
			return runner.Result{Verdict: model.Fail}, nil
		},
	}
	for range 2 {
		if result, err := runs.result(t.Context(), model.Case{}); err != nil || result.Verdict != model.Fail || shared != 1 {
			t.Errorf("got %v and error %v, after %d runs on half of the budget", result.Verdict, err, shared)
		}
	}
}
