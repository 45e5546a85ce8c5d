package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgincfuzz/pgincfuzz/internal/pg"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

const fullFailsToo = "a restored full backup fails it too, so the fault is not in the chain"

// judgeRestore runs the logical oracle on a restored chain, and reports the symptoms
// that only the chain has. It returns those that its full backup shares.
func (r *run) judgeRestore(ctx context.Context, s *throwaway, point recovery, want truth) ([]oracle.Symptom, error) {
	inspection, err := r.inspect(ctx, s, want)
	if err != nil {
		return nil, err
	}
	r.result.Totals.Restores++
	if err := r.discard(s); err != nil {
		return nil, err
	}
	return r.blameChain(ctx, point, want, inspection.Symptoms)
}

// blameChain reports the symptoms that a chain has and its full backup lacks, and returns the rest.
func (r *run) blameChain(ctx context.Context, point recovery, want truth, symptoms []oracle.Symptom) ([]oracle.Symptom, error) {
	damage := r.backups[point.backup.Taken()].findings
	symptoms = r.judge.Attribute(damage, symptoms)
	symptoms = r.reportTrustedCauses(ctx, point.backup, symptoms)
	if symptoms == nil || point.backup.Taken().Base == nil {
		return symptoms, nil
	}
	own, shared, err := r.consultFull(ctx, point, want, symptoms)
	if err != nil {
		return nil, err
	}
	// Any other output of pg_combinebackup was made anew for the restore.
	wasCompared := point.backup.Idle && point.backup.Parts == nil && point.backup.Options.Copy != model.LinkCopy
	var ofChain, ofReplay []oracle.Symptom
	for _, s := range r.judge.AttributeStart(damage, own) {
		// What replay does can depend on where it starts, and on which pages it has written out by then.
		if s.Files != nil && wasCompared {
			ofReplay = append(ofReplay, s)
		} else {
			ofChain = append(ofChain, s)
		}
	}
	r.reportSymptoms(model.StageRecovery, point.backup.Name, ofReplay, "the files that the check reads were equal to the source's when the chain was taken; its full backup, which replays more WAL, passes")
	r.reportSymptoms(model.StageRestore, point.backup.Name, ofChain, "a restored full backup passes")
	return shared, nil
}

// reportTrustedCauses reports the symptoms for which WAL shows a cause that needs no confirming,
// and returns the rest. That saves the control restores. It needs a chain that has been
// compared with its source, since any other could be at fault itself.
func (r *run) reportTrustedCauses(ctx context.Context, backup *plan.Backup, symptoms []oracle.Symptom) (rest []oracle.Symptom) {
	if r.Trusted == nil || !backup.Taken().Idle {
		return symptoms
	}
	for _, f := range verdict.FindingsOf(model.StageRecovery, symptoms, "the chain was compared with its source when it was taken") {
		if f.Symptoms[0].Files != nil && r.explain(ctx, &f) == nil && f.Wider != nil && r.Trusted(f.Signature) {
			f.Step, f.Backup = r.step, backup.Name
			r.findings = append(r.findings, f)
		} else {
			rest = append(rest, f.Symptoms...)
		}
	}
	return rest
}

// consultFull recovers the chain and its full backup side by side. Blocks that
// differ explain symptoms as after an idle backup. Of the rest, it returns those
// that only the chain has and those that the full backup shares.
func (r *run) consultFull(ctx context.Context, point recovery, want truth, symptoms []oracle.Symptom) (own, shared []oracle.Symptom, err error) {
	full, recovered, err := r.recoverAndStop(ctx, point.ofFull())
	if err != nil {
		return nil, nil, err
	}
	if recovered {
		if symptoms, err = r.explainByBlocks(ctx, point, full, symptoms); err != nil || len(symptoms) == 0 {
			return nil, nil, err
		}
	}
	control, err := r.inspect(ctx, full, want)
	own, shared = verdict.Split(symptoms, control.Symptoms)
	return own, shared, errors.Join(err, r.discard(full))
}

func (r *run) recoverAndStop(ctx context.Context, point recovery) (s *throwaway, recovered bool, err error) {
	if s, err = r.prepareRestore(ctx, point, pg.ArchiveMode); err != nil {
		return nil, false, err
	}
	r.begin("postgres", "recovering")
	recovered = s.Start(ctx, s.settings...) == nil && s.Stop(ctx) == nil
	s.Kill()
	return s, recovered, nil
}

// explainByBlocks compares the chain with its recovered full backup, and returns
// the symptoms that no difference explains. A chain that cannot recover is compared as far as it got.
func (r *run) explainByBlocks(ctx context.Context, point recovery, full *throwaway, symptoms []oracle.Symptom) ([]oracle.Symptom, error) {
	s, _, err := r.recoverAndStop(ctx, point)
	if err != nil {
		return nil, err
	}
	chain := r.chain(point.backup, s.Name, full.Name)
	chain.Replayed, chain.Moved = true, true
	_, findings, err := r.differ(ctx, chain)
	findings = r.name(ctx, findings)
	symptoms = r.judge.AttributeStart(findings, r.judge.Attribute(findings, symptoms))
	r.findings = append(r.findings, findings...)
	failedAt, died := verdict.FailedRedo(s.Log())
	if err := errors.Join(err, r.discard(s)); err != nil || !died || len(symptoms) == 0 || stopsAt(point, failedAt) {
		return symptoms, err
	}
	return r.explainBeforeDeath(ctx, point, failedAt, symptoms)
}

func stopsAt(point recovery, at pagecmp.LSN) bool {
	return slices.Contains(point.target, before(at)[0])
}

// explainBeforeDeath compares the two again at the record on which the chain's replay died. Later WAL may have removed the page that killed it.
func (r *run) explainBeforeDeath(ctx context.Context, point recovery, at pagecmp.LSN, symptoms []oracle.Symptom) ([]oracle.Symptom, error) {
	point.target = slices.Concat(point.target, before(at))
	full, recovered, err := r.recoverAndStop(ctx, point.ofFull())
	if err != nil {
		return nil, err
	}
	if recovered {
		symptoms, err = r.explainByBlocks(ctx, point, full, symptoms)
	}
	return symptoms, errors.Join(err, r.discard(full))
}

// consultSource tells whether recovery is to blame for the symptoms of a restored
// full backup, or pages that never reached WAL, or a source that was already corrupt.
func (r *run) consultSource(ctx context.Context, point recovery, want truth, symptoms []oracle.Symptom) error {
	symptoms, err := r.explainByWALOmissions(ctx, point, want.end, symptoms)
	if err != nil || symptoms == nil {
		return err
	}
	control, err := r.checkSource(ctx)
	if err != nil {
		return err
	}
	own, _ := verdict.Split(symptoms, control)
	r.reportSymptoms(model.StageRecovery, point.backup.Name, own, fullFailsToo)
	return nil
}

// checkSource runs the checks that need no truth on the primary, which the case
// must have done with, and reports its failures. It also returns those that were excused.
func (r *run) checkSource(ctx context.Context) ([]oracle.Symptom, error) {
	inspection, err := r.examineSource(ctx)
	isOfMapFile := func(s oracle.Symptom) bool { return s.Check == oracle.CheckMapEnd }
	// Autovacuum can truncate a table between the checkpoint and the reading of that file.
	if err == nil && r.autovacuum && slices.ContainsFunc(inspection.Symptoms, isOfMapFile) {
		var again oracle.Inspection
		again, err = r.examineSource(ctx)
		inspection.Symptoms = r.judge.Lasting(inspection.Symptoms, again.Symptoms)
	}
	if err == nil && inspection.Symptoms != nil {
		err = r.trouble(nil)
	}
	if err != nil {
		return nil, err
	}
	r.refused = inspection.Refused
	for _, f := range r.judge.OfSource(inspection.Symptoms) {
		r.report(f)
	}
	return inspection.Symptoms, nil
}

func (r *run) examineSource(ctx context.Context) (oracle.Inspection, error) {
	// One check reads the visibility map's file.
	if _, err := r.primary.Exec(ctx, "CHECKPOINT"); err != nil {
		return oracle.Inspection{}, err
	}
	return r.examine(ctx, r.primary.Server, truth{})
}

// confirmCorruption ends the case with the logical oracle, which can say what is damaged where a statement's error cannot.
func (r *run) confirmCorruption(ctx context.Context, suspicion *verdict.Suspicious) error {
	if err := errors.Join(r.trouble(suspicion), r.closeSessions(ctx, true)); err != nil {
		return err
	}
	found := len(r.findings)
	_, err := r.checkSource(ctx)
	if err != nil {
		return suspicion.Unconfirmed(r.primary.checked, err)
	}
	if len(r.findings) > found {
		return errEnough
	}
	retry := func(failed model.SQL) error {
		return r.retryAfterReindex(ctx, failed, pgx.Identifier{suspicion.SchemaName, suspicion.TableName})
	}
	if f := suspicion.OfStaleEntry(r.c.Steps[:r.step+1], retry); f != nil {
		return &verdict.Found{Finding: *f}
	}
	return suspicion.Unconfirmed(r.primary.checked, nil)
}

func (r *run) reportSymptoms(stage model.Stage, backup string, symptoms []oracle.Symptom, evidence string) {
	for _, f := range verdict.FindingsOf(stage, symptoms, evidence) {
		f.Backup = backup
		r.report(f)
	}
}
