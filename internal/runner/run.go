package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/pgincfuzz/pgincfuzz/internal/feedback"
	"github.com/pgincfuzz/pgincfuzz/internal/pg"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// run is what has come of one case so far. The plan says which server does what;
// this holds the real things behind the plan's, and what they were seen to do.
type run struct {
	*Runner
	Options
	c      model.Case
	plan   *plan.Plan
	box    *pg.Sandbox
	caller context.Context // unlike the steps' context, the watchdog does not end it
	judge  *verdict.Judge
	result Result

	step     int
	doing    atomic.Pointer[activity]
	stepLSNs []pagecmp.LSN // where each step began, in a thorough run
	sessions map[string]*pgx.Conn
	started  map[string]*startedStatement // by session

	servers  map[*plan.Server]*server
	primary  *server                          // the one that last reported itself out of recovery
	examined []*pg.Server                     // those made only to be checked
	dead     *pg.Server                       // the first that was seen to have died
	targets  map[*plan.Target][]model.Setting // how to recover to each

	// What the primaries have said of themselves.
	timeline      uint32
	flushed       pagecmp.LSN // the end of WAL when last asked
	firstLSN      pagecmp.LSN
	firstUserFile uint32 // rewritten catalogs of the template have lower numbers
	segmentSize   int
	unloggedHints bool
	autovacuum    bool
	noPageImages  bool
	lastRecovery  int               // the last step at which a server replayed WAL, or -1
	lastMinimal   int               // the last step at which one ran with wal_level=minimal, or -1
	repeated      []verdict.Stretch // WAL that was replayed over files which already had its effects

	truth       truth // for the next server to be checked
	targetTruth truth
	former      formerPrimary
	refused     []oracle.Write // the writes that the source refused when it was last checked
	methods     ownMethods
	failures    []Failure

	backups      map[*plan.Backup]*backup // those that exist
	running      *runningBackup
	combined     *combined        // the output of the last check
	findings     []oracle.Finding // other than those of backups
	spoiled      verdict.Spoiled
	diagnosed    map[damageDigest][]oracle.Finding
	fine         map[feedback.State]bool
	aged         map[string]string         // the paths of the summaries that have been made old, and of their copies
	listedBefore map[*plan.Backup][]string // the aged summaries that were there as each backup began
	folders      int
}

// errEnough ends a case early, with nothing wrong but its findings.
var errEnough = errors.New("the case need not go on")

func newRun(rn *Runner, c model.Case, opt Options) *run {
	r := &run{
		Runner: rn, Options: opt, c: c, judge: verdict.NewJudge(c), step: -1, lastRecovery: -1, lastMinimal: -1,
		sessions: map[string]*pgx.Conn{}, started: map[string]*startedStatement{}, servers: map[*plan.Server]*server{},
		targets: map[*plan.Target][]model.Setting{}, backups: map[*plan.Backup]*backup{}, fine: map[feedback.State]bool{},
		diagnosed: map[damageDigest][]oracle.Finding{}, aged: map[string]string{},
	}
	r.result.Totals.Checks, r.result.Totals.Masks, r.result.Totals.Excuses = map[oracle.Check]int{}, map[string]int{}, r.judge.Excuses
	r.result.Totals.Indexes, r.result.Totals.Unchecked, r.result.Totals.StatementErrors = map[string]int{}, map[string]int{}, map[string]int{}
	if plan.MayAddMethods(c) {
		r.methods.byFile = map[pagecmp.Locator]pagecmp.Method{}
	}
	return r
}

// reached notes that the case has been seen in a state.
func (r *run) reached(state results.State) {
	if r.result.Totals.Reach.States == nil {
		r.result.Totals.Reach.States = map[results.State]int{}
	}
	r.result.Totals.Reach.States[state] = 1
}

// folder names a new folder in the sandbox. The dot keeps it apart from backups, whose names have none.
func (r *run) folder(role string) string {
	r.folders++
	return fmt.Sprintf("%s.%d", role, r.folders)
}

// steps performs the plan from its first step to its final checks.
func (r *run) steps(ctx context.Context) error {
	r.result.Totals.Reach.BackupCases = 1
	for r.step = 0; r.step < len(r.plan.Steps); r.step++ {
		if r.Thorough {
			lsn, err := r.lsn(ctx, r.primary.Server, "pg_current_wal_insert_lsn()")
			if err != nil {
				return err
			}
			r.stepLSNs = append(r.stepLSNs, lsn)
		}
		err := r.performStep(ctx, r.plan.Steps[r.step])
		if unusable, ok := errors.AsType[unusableError](err); ok {
			return r.endWith(ctx, unusable.backup)
		}
		if err != nil {
			return err
		}
		if r.Until != nil && r.found(*r.Until) {
			return errEnough
		}
	}
	if r.NoEnding {
		return nil
	}
	return r.performAll(ctx, r.plan.Ending(r.step))
}

// performStep performs a step again if something wrote to the source of its backup meanwhile.
func (r *run) performStep(ctx context.Context, step plan.Step) error {
	// The causes of findings are read from WAL, so the archive gets each segment before the server can remove it.
	if step.MayRemoveWAL && !r.c.Cluster.Archives {
		if err := r.primary.Archive(); err != nil {
			return err
		}
	}
	const tries = 3
	for try := 1; ; try++ {
		err := r.performAll(ctx, step.Actions)
		disturbed, retake := errors.AsType[windowError](err)
		if !retake {
			return err
		}
		if try == tries {
			return verdict.Inconclusive(verdict.NeverIdle, disturbed)
		}
		r.Log.Debug().Msg("taking a backup again: " + disturbed.Error())
		r.result.Totals.Retakes++
		r.judge.Count(verdict.SourceWasWritten, 1)
		delete(r.backups, step.Backup)
		if err := r.box.Remove(step.Backup.Name); err != nil {
			return err
		}
		if step.Backup.Options.Flags.Has(model.KeepSlot) {
			if err := r.exec(ctx, step.Backup.Server, "dropping a slot", "SELECT pg_drop_replication_slot('"+model.SlotOf(step.Backup.Name)+"')"); err != nil {
				return err
			}
		}
	}
}

func (r *run) performAll(ctx context.Context, actions []plan.Action) error {
	for _, action := range actions {
		r.noteOverlap(action)
		r.noteMethods(ctx, action)
		if err := r.perform(ctx, action); err != nil {
			return err
		}
	}
	return nil
}

// endWith makes the final checks before the present step, on the given backup if that exists.
func (r *run) endWith(ctx context.Context, first *plan.Backup) error {
	actions := r.plan.Ending(r.step)
	for i, action := range actions {
		if restore, ok := action.(plan.CheckRestore); ok {
			restore.Candidates = slices.Insert(restore.Candidates, 0, first)
			actions[i] = restore
		}
	}
	return r.performAll(ctx, actions)
}

// describeStep names a step as a person would find it in the case.
func (r *run) describeStep(i int) string {
	if i < 0 || i >= len(r.c.Steps) {
		return "the case's set-up or final check"
	}
	text := fmt.Sprintf("step %d", i+1)
	if line := r.c.Steps[i].Line; line > 0 {
		text += fmt.Sprintf(" (line %d)", line)
	}
	if sql, ok := r.c.Steps[i].Action.(model.SQL); ok {
		text += fmt.Sprintf(": %.100s", strings.Join(strings.Fields(sql.Text), " "))
	}
	return text
}

// stepAt finds the step that wrote an LSN. Positions fall back at a timeline
// switch, so what an abandoned timeline wrote is passed over.
func (r *run) stepAt(lsn pagecmp.LSN) string {
	starts := slices.Clone(r.stepLSNs)
	for i := len(starts) - 2; i >= 0; i-- {
		starts[i] = min(starts[i], starts[i+1])
	}
	return r.describeStep(sort.Search(len(starts), func(i int) bool { return starts[i] > lsn }) - 1)
}
