package verdict

import (
	"context"
	"errors"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// Evidence is what a case leaves behind to tell the cause of a finding from.
type Evidence struct {
	WAL      pgformat.WAL
	From, To pagecmp.LSN  // the case's WAL, as far as it was flushed
	Steps    []model.Step // up to the one at which the finding was made
	Logs     string       // of all the servers
	// FirstUserFile is the lowest file number that the case can have made.
	FirstUserFile uint32
	// Unreachable is the database, if any, whose backend answered a connection with a PANIC.
	Unreachable string
	// DatabaseOID asks the primary for a database's OID. It returns 0 if there is no answer.
	DatabaseOID func(ctx context.Context, name string) uint32
	// Retry starts a server that died in recovery again, with debug messages, and returns their log.
	Retry func(context.Context) string
	// Resummarize lets the summarizer that failed try again once replay has left a
	// timeline, and reports whether it gets past that timeline.
	Resummarize func(context.Context, pgformat.Timeline) (bool, error)
	// AMOf names the access method of one of the primary's files by its pages.
	AMOf func(path string) pagecmp.AM
	// SentWithoutInit reports whether one of the case's backups holds a relation's file, and not its init fork.
	SentWithoutInit func(path string) bool
	// BackedUp reports whether one of the case's backups holds a WAL segment.
	BackedUp func(segment string) bool
	// Repeated holds the stretches of WAL that some server replayed over files which already had their effects.
	Repeated []Stretch
}

// A Stretch is the WAL from one LSN up to another.
type Stretch = pgformat.Stretch

// Explain sharpens a finding that has only symptoms, where the evidence shows
// their cause. A symptom is too wide a signature for a known bug to claim.
func (e Evidence) Explain(ctx context.Context, f *oracle.Finding) error {
	if f.Damage != nil {
		return nil
	}
	if err := e.explainLateInitFork(ctx, f); err != nil {
		return err
	}
	stage, subject := f.Signature.Stage, f.Signature.Subject
	switch {
	case subject == "pg_basebackup":
		e.explainLateSlot(f)
		e.explainUnfetchedSegment(f)
		return nil
	case subject == "walsummarizer":
		return errors.Join(e.explainShortSegment(ctx, f), e.explainMissingSegment(ctx, f))
	case subject == "postgres" && stage != model.StageHang, stage == model.StageRecovery && subject == string(oracle.CheckStart):
		e.explainPreparedTrap(f)
		return errors.Join(e.explainRedo(ctx, f), e.explainUnrestoredPrepare(ctx, f), e.explainTornBucket(ctx, f), e.explainTornVisible(ctx, f),
			e.explainTruncatedMap(ctx, f), e.explainFileCopy(ctx, f), e.explainUnloggedPage(ctx, f))
	case f.Symptoms == nil:
		return nil
	case stage == model.StageRecovery:
		return errors.Join(e.explainSequence(ctx, f), e.explainInitFork(ctx, f), e.explainUnloggedCreation(ctx, f), e.explainFileCopy(ctx, f),
			e.explainStaleCache(ctx, f), e.explainLostPrepared(ctx, f), e.explainRolledBackHeap(ctx, f), e.explainUnflaggedChange(ctx, f))
	case stage == model.StageRestore && subject == string(oracle.CheckStart):
		// A backup can read a page as torn as a power loss leaves one.
		return errors.Join(e.explainTornBucket(ctx, f), e.explainTornVisible(ctx, f))
	case stage == model.StageRestore:
		return e.explainLostPrepared(ctx, f)
	case stage == model.StageSource:
		return errors.Join(e.explainStaleCache(ctx, f), e.explainRolledBackHeap(ctx, f))
	}
	return nil
}

// records returns the case's records that pass some filters of pg_waldump.
func (e Evidence) records(ctx context.Context, filters ...string) (all []pgformat.Record, _ error) {
	err := e.WAL.Scan(ctx, e.From, e.To, func(r pgformat.Record) { all = append(all, r) }, filters...)
	return all, err
}
