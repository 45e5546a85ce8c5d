package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// compareStandby compares a standby that has caught up with its primary.
func (r *run) compareStandby(ctx context.Context, standby *server) error {
	r.begin("postgres", "making a restartpoint")
	if _, err := standby.Exec(ctx, "CHECKPOINT"); err != nil {
		return err
	}
	findings, err := r.compareReplica(ctx, standby.Name, r.primary.Name, standby.planned.Base, r.flushed)
	if err != nil || findings == nil {
		return err
	}
	redo, err := r.lsn(ctx, r.primary.Server, "redo_lsn FROM pg_control_checkpoint()")
	if err != nil {
		return err
	}
	since, err := r.recordsSince(ctx, redo)
	if err != nil {
		return err
	}
	findings = r.name(ctx, r.judge.Undisturbed(findings, since))
	r.findings = append(r.findings, findings...)
	if spoilsServer(findings) {
		return r.setAside(ctx, findings)
	}
	return nil
}

// spoilsServer reports whether all later checks would find a server's damage again under other names.
// Those of a visibility map can tell its causes apart.
func spoilsServer(damage []oracle.Finding) bool {
	return slices.ContainsFunc(damage, func(f oracle.Finding) bool {
		return f.Damage == nil || f.Damage.Fork != pagecmp.VM || f.Symptoms != nil
	})
}

// comparePromoted compares a copy of a promoted standby with the primary that it took over from.
func (r *run) comparePromoted(ctx context.Context, copied string, former *server) ([]oracle.Finding, error) {
	wal, err := r.wal()
	if err != nil {
		return nil, err
	}
	switchPoint := wal.History[len(wal.History)-1].Begin
	findings, err := r.compareReplica(ctx, copied, former.Name, r.primary.planned.Base, switchPoint)
	if err != nil || findings == nil {
		return nil, err
	}
	since, err := r.recordsSince(ctx, switchPoint)
	if err != nil {
		return nil, err
	}
	// The standby had received all the WAL up to caughtUp, so what it did not replay of that excuses nothing.
	err = r.former.wal.Scan(ctx, r.former.caughtUp, r.former.end, func(record pgformat.Record) { since = append(since, record) })
	if err != nil {
		return nil, err
	}
	return r.name(ctx, r.judge.Undisturbed(findings, since)), nil
}

// explainByWALOmissions looks for changes to the source that WAL leaves out, and
// returns the symptoms of a restore, up to an LSN, that those do not explain.
func (r *run) explainByWALOmissions(ctx context.Context, point recovery, end pagecmp.LSN, symptoms []oracle.Symptom) ([]oracle.Symptom, error) {
	s, recovered, err := r.recoverAndStop(ctx, point.ofFull())
	if err != nil || !recovered {
		return symptoms, err
	}
	if _, err := r.primary.Exec(ctx, "CHECKPOINT"); err != nil {
		return nil, err
	}
	findings, err := r.compareReplica(ctx, s.Name, r.primary.Name, point.ofFull().backup, end)
	if err := errors.Join(err, r.discard(s)); err != nil {
		return nil, err
	}
	// The source has been read since, so its other pages may rightly be newer.
	findings = slices.DeleteFunc(findings, func(f oracle.Finding) bool { return f.Signature.Stage != model.StageWAL })
	if len(findings) == 0 {
		return symptoms, nil
	}
	since, err := r.recordsSince(ctx, end)
	if err != nil {
		return nil, err
	}
	findings = r.judge.NotWrittenByChecks(findings, since)
	symptoms = r.judge.AttributeToReplay(findings, symptoms)
	r.findings = append(r.findings, r.name(ctx, slices.DeleteFunc(findings, func(f oracle.Finding) bool { return f.Symptoms == nil }))...)
	return symptoms, nil
}

// compareReplica compares two folders that stand at one LSN. The first was made from a backup, which may be nil.
func (r *run) compareReplica(ctx context.Context, replayed, original string, base *plan.Backup, end pagecmp.LSN) ([]oracle.Finding, error) {
	r.begin("postgres", "comparing two servers")
	wal, err := r.wal()
	if err != nil {
		return nil, err
	}
	replica := oracle.Replica{
		Replayed: r.box.Path(replayed), Original: r.box.Path(original), WAL: wal, From: r.firstLSN, To: end, Repeated: r.repeated, Connect: r.primary.Connect,
	}
	replica.Geometry, replica.UnloggedHints, replica.NoPageImages = r.geometry(), r.unloggedHints, r.noPageImages
	replica.Methods, replica.FirstUserFile = r.methods.byFile, r.firstUserFile
	if base != nil {
		for _, b := range base.Lineage() {
			replica.Backups = append(replica.Backups, r.backups[b].taken)
		}
	}
	if r.Thorough {
		replica.StepAt = r.stepAt
	}
	report, findings, err := replica.Compare(ctx)
	findings = r.withoutUnfinishedIndexes(ctx, findings, replica.Replayed, replica.Original)
	if err == nil && findings != nil {
		err = r.trouble(nil)
	}
	if err != nil {
		return nil, err
	}
	r.result.Totals.Checks[oracle.CheckReplica]++
	r.countMasks(report)
	return findings, nil
}

// recordsSince returns what the primary has written since an LSN.
func (r *run) recordsSince(ctx context.Context, from pagecmp.LSN) (records []pgformat.Record, _ error) {
	end, err := r.flushWAL(ctx)
	if err != nil {
		return nil, err
	}
	wal, err := r.wal()
	if err != nil {
		return nil, err
	}
	err = wal.Scan(ctx, from, end, func(record pgformat.Record) { records = append(records, record) })
	return records, err
}
