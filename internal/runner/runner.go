// Package runner performs the plan of one case on real servers. It calls the
// oracles, records what happens, and has package verdict judge it.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/pgincfuzz/pgincfuzz/internal/feedback"
	"github.com/pgincfuzz/pgincfuzz/internal/pg"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
)

// DefaultTimeout is how long a step may wait, with nothing running, before that is a hang.
const DefaultTimeout = 30 * time.Second

// A Runner runs cases on one installation, any number at once.
type Runner struct {
	Env     *pg.Env
	Timeout time.Duration // zero for DefaultTimeout
	Budget  int64         // the most bytes that one case may take up; zero for no limit
	Without []Oracle
	Log     zerolog.Logger
}

// Options say how to run one case.
type Options struct {
	// Thorough asks for the thorough checks, and for evidence that names steps.
	Thorough bool
	// Trusted reports the signatures that need no confirming against an audited reference backup.
	Trusted func(model.Signature) bool
	// Until ends the run at the first finding with this signature.
	Until *model.Signature
	// NoEnding leaves out the checks that come after the last step.
	NoEnding bool

	Reach bool // count WAL record types, and how files travelled
	Fine  bool // with Reach, note the states that feedback steers by
	Keep  bool // leave the clusters and backups behind
}

// A Result is what came of one case.
type Result struct {
	Verdict    model.Verdict
	Reason     string           // why it is invalid or inconclusive, or why it ended early after a finding
	Findings   []oracle.Finding // one for each signature
	Suspects   []Suspect
	Fine       []feedback.State
	UpgradedTo []model.Version // the other builds that the case went on with
	Totals     results.Totals
	Logs       map[string]string // of the servers, unless it passed
	Kept       string            // the folder left behind, if asked for
}

// Finding returns the first finding that has a signature, or nil.
func (r Result) Finding(signature model.Signature) *oracle.Finding {
	for i := range r.Findings {
		if r.Findings[i].Has(signature) {
			return &r.Findings[i]
		}
	}
	return nil
}

// Run runs a case and judges it. It returns an error only if ctx ends first, or the installation changes.
func (rn *Runner) Run(ctx context.Context, c model.Case, opt Options) (Result, error) {
	return rn.execute(ctx, c, opt, (*run).steps)
}

// execute gives a case a sandbox and a first server, and turns what body does there into a result.
func (rn *Runner) execute(ctx context.Context, c model.Case, opt Options, body func(*run, context.Context) error) (Result, error) {
	r := newRun(rn, c, opt)
	r.caller = ctx
	if excuse := r.prepare(); excuse != nil {
		return r.conclude(excuse), context.Cause(ctx)
	}
	watched, stop := r.watch(ctx)
	err := r.performAll(watched, r.plan.Setup)
	if err == nil {
		err = body(r, watched)
	}
	if cause := context.Cause(watched); cause != nil {
		err = cause
	}
	stop()
	r.killBackup()
	var result Result
	if ctx.Err() == nil {
		result = r.conclude(r.end(err))
	}
	r.dropSessions()
	if opt.Keep && ctx.Err() == nil {
		result.Kept, err = r.box.Keep()
	} else {
		err = r.box.Close()
	}
	if err != nil {
		rn.Log.Warn().Err(err).Msg("cleaning up after a case")
	}
	// What a mixture of two builds does says nothing about either, even if it passes.
	if err := rn.Env.Changed(); err != nil {
		return Result{}, err
	}
	return result, context.Cause(ctx)
}

// prepare plans the case and makes its sandbox.
func (r *run) prepare() *verdict.Unjudged {
	var err error
	if r.plan, err = plan.Compile(r.c); err != nil {
		return &verdict.Unjudged{Verdict: model.Invalid, Excuse: verdict.BadCase, Err: err}
	}
	if err := errors.Join(r.Env.Unsupported(r.c), r.findUpgrades(r.caller)); err != nil {
		return &verdict.Unjudged{Verdict: model.Invalid, Excuse: verdict.Unsupported, Err: err}
	}
	if r.box, err = r.Env.NewSandbox(); err != nil {
		return &verdict.Unjudged{Verdict: model.Inconclusive, Excuse: verdict.ToolsOwnWork, Err: err}
	}
	return nil
}

// conclude keeps findings that were made before any trouble: they stand on their own evidence.
func (r *run) conclude(excuse *verdict.Unjudged) Result {
	findings := r.ownFindings()
	r.judge.Count(verdict.SpoiledTable, len(r.allFindings())-len(findings))
	findings = verdict.Distinct(findings)
	if excuse != nil && excuse.Verdict == model.Invalid && r.spoiled.Any() {
		r.judge.Count(verdict.SpoiledTable, 1)
		excuse = nil
	}
	if findings != nil && r.primary != nil && r.result.Totals.Reach.Records == nil {
		// A known bug claims a finding only if the case wrote the records that it needs.
		r.flushIfAlive(r.caller)
		r.countRecords(r.caller)
	}
	result := r.result
	result.Findings, result.Verdict = findings, model.Pass
	if r.Fine && r.primary != nil {
		result.Fine = r.fineStates()
	}
	if excuse != nil {
		r.judge.Count(excuse.Excuse, 1)
		result.Verdict, result.Reason = excuse.Verdict, excuse.Error()
		result.Totals.Reasons = map[string]int{fmt.Sprintf("%s: %s", excuse.Verdict, verdict.Gist(excuse)): 1}
	}
	if findings != nil {
		result.Verdict = model.Fail
	}
	result.Totals.Cases, result.Totals.Verdicts = 1, map[model.Verdict]int{result.Verdict: 1}
	if result.Verdict != model.Pass && r.box != nil {
		result.Logs = map[string]string{}
		for _, s := range r.box.Servers() {
			result.Logs[s.Name+".log"] = s.Log()
		}
	}
	return result
}

// An Oracle is a part of the checks that needs something a build may lack.
type Oracle string

// Each is named for the extension or program that it needs.
const (
	Amcheck      Oracle = "amcheck"
	Visibility   Oracle = "pg_visibility"
	WALInspect   Oracle = "pg_walinspect"
	PgAmcheck    Oracle = "pg_amcheck"
	Dumpall      Oracle = "pg_dumpall"
	VerifyBackup Oracle = "pg_verifybackup"
)

// Oracles lists those that can be turned off.
func Oracles() []Oracle {
	return []Oracle{Amcheck, Visibility, WALInspect, PgAmcheck, Dumpall, VerifyBackup}
}

// Uses reports whether an oracle is turned on.
func (rn *Runner) Uses(o Oracle) bool {
	return !slices.Contains(rn.Without, o) && (o != PgAmcheck || rn.Uses(Amcheck))
}

// Lacks reports whether the installation lacks what an oracle needs.
func (rn *Runner) Lacks(o Oracle) bool {
	return !slices.Contains(rn.Env.Build.Extensions, string(o)) && !rn.Env.Has(string(o))
}

// Ready returns an error for each oracle that is turned on and cannot run.
func (rn *Runner) Ready() (err error) {
	for _, o := range Oracles() {
		if rn.Uses(o) && rn.Lacks(o) {
			err = errors.Join(err, fmt.Errorf(
				"PostgreSQL in %s has no %s: install its contrib package (from source: make install-world-bin), or go without that oracle with --without %[2]s", rn.Env.Bin, o))
		}
	}
	return err
}
