package campaign

import (
	"bytes"
	"context"
	"errors"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/internal/runner"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// A lookahead runs the candidates of a reduction, and beside each the one that is foreseen to follow it.
type lookahead struct {
	run      func(context.Context, model.Case) (runner.Result, error)
	runAlone func(context.Context, model.Case) (runner.Result, error) // with the disk budget of both
	alone    bool                                                     // nothing is run early
	// unused gets a run that ended, and that nobody then asked for.
	unused func(context.Context, model.Case, runner.Result) error

	foreseen *model.Case
	early    *earlyRun
}

// An earlyRun was started before it was asked for.
type earlyRun struct {
	c      model.Case
	cancel context.CancelFunc
	done   chan struct{}
	result runner.Result // valid once done is closed
	err    error
}

func (r Reduction) lookahead(options runner.Options) *lookahead {
	half := *r.Runner
	half.Budget /= 2
	return &lookahead{
		run:      func(ctx context.Context, c model.Case) (runner.Result, error) { return half.Run(ctx, c, options) },
		runAlone: func(ctx context.Context, c model.Case) (runner.Result, error) { return r.Runner.Run(ctx, c, options) },
		alone:    !r.Ahead, unused: r.Ran,
	}
}

func (l *lookahead) foresee(c model.Case) { l.foreseen = &c }

// result runs a case. Once one has outgrown half of the disk budget, they run one at a time.
func (l *lookahead) result(ctx context.Context, c model.Case) (runner.Result, error) {
	if !l.alone {
		result, err := l.besideNext(ctx, c)
		if err != nil || result.Totals.Excuses[string(verdict.OverBudget)] == 0 {
			return result, err
		}
		l.alone = true
		if err := l.stop(ctx); err != nil {
			return runner.Result{}, err
		}
	}
	return l.runAlone(ctx, c)
}

// besideNext runs a case, unless that is under way, and starts the one that has been foreseen.
func (l *lookahead) besideNext(ctx context.Context, c model.Case) (runner.Result, error) {
	early := l.early
	if early != nil && !bytes.Equal(corpus.Format(early.c), corpus.Format(c)) {
		early = nil
		if err := l.stop(ctx); err != nil {
			return runner.Result{}, err
		}
	}
	l.early = nil
	if l.foreseen != nil {
		l.early, l.foreseen = l.start(ctx, l.foreseen.Clone()), nil
	}
	if early == nil {
		return l.run(ctx, c)
	}
	<-early.done
	return early.result, early.err
}

func (l *lookahead) start(ctx context.Context, c model.Case) *earlyRun {
	ctx, cancel := context.WithCancel(ctx)
	early := &earlyRun{c: c, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(early.done)
		defer cancel()
		early.result, early.err = l.run(ctx, c)
	}()
	return early
}

// stop ends the run that nobody has asked for, and waits until its servers are gone.
func (l *lookahead) stop(ctx context.Context) error {
	early := l.early
	if early == nil {
		return nil
	}
	l.early = nil
	early.cancel()
	<-early.done
	switch {
	case errors.Is(early.err, context.Canceled), isCancellation(ctx, early.err):
		return nil
	case early.err != nil:
		return early.err
	}
	if err := l.unused(ctx, early.c, early.result); !isCancellation(ctx, err) {
		return err
	}
	return nil
}
