package runner

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/backupcheck"
	"github.com/pgincfuzz/pgincfuzz/internal/pg"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
)

// A backup is a planned one that has come to exist.
type backup struct {
	folder   string
	taken    oracle.Backup // zero for the output of a combine step
	read     *backupcheck.Backup
	findings []oracle.Finding
	sound    []soundFile // one for each finding, or none
}

// A runningBackup is pg_basebackup running beside the steps.
type runningBackup struct {
	planned             *plan.Backup
	hold                *pg.Hold
	parking             parking
	heldAcrossPromotion bool
	cancel              context.CancelFunc
	done                chan struct{}
	err                 error // valid once done is closed
}

func (b *runningBackup) hasEnded() bool { return isClosed(b.done) }

func (b *runningBackup) isHeld() bool {
	if b.hasEnded() {
		return false
	}
	parked, err := b.hold.Parked()
	return parked && err == nil
}

// lacksBase reports whether an incremental backup's base was refused, so that it is passed over.
func (r *run) lacksBase(planned *plan.Backup) bool {
	return planned.Base != nil && r.backups[planned.Base] == nil
}

func (r *run) baseFolder(planned *plan.Backup) string {
	if planned.Base == nil {
		return ""
	}
	return r.backups[planned.Base].folder
}

func (r *run) takeBackup(ctx context.Context, planned *plan.Backup) error {
	if r.lacksBase(planned) {
		return nil
	}
	r.begin("pg_basebackup", "taking a backup")
	if err := errors.Join(r.listBeforeBackup(planned), r.servers[planned.Server].Order(ctx, planned.Options, r.firstUserFile)); err != nil {
		return err
	}
	err := r.box.Backup(ctx, r.servers[planned.Server].Server, planned.Name, planned.Options, r.baseFolder(planned))
	if verdict.StreamerDied(err) {
		again := r.box.Backup(ctx, r.servers[planned.Server].Server, r.folder("again"), planned.Options, r.baseFolder(planned))
		if verdict.StreamerDied(again) {
			return verdict.StreamerDiedTwice()
		}
	}
	return r.adopt(ctx, verdict.Request{Backup: planned}, err)
}

// adopt records and checks a backup that has ended.
func (r *run) adopt(ctx context.Context, request verdict.Request, outcome error) error {
	request.Program = "pg_basebackup"
	planned := request.Backup
	if exists, err := r.judgeAnswer(request, outcome); !exists {
		return err
	}
	taken, labelErr := oracle.ReadBackup(r.box.Path(planned.Name))
	if planned.Base != nil {
		var err error
		if taken.Summaries, err = r.servers[planned.Server].Summaries(); err != nil {
			return err
		}
		taken.Summaries = withExpired(taken.Summaries, r.listedBefore[planned])
		r.useKeptSummaries(taken.Summaries)
	}
	r.backups[planned] = &backup{folder: planned.Name, taken: taken}
	// An idle full backup is read when it is compared with its server, and checked then.
	if planned.Idle && planned.Base == nil && labelErr == nil {
		return nil
	}
	return r.checkTaken(ctx, planned, nil)
}

// judgeAnswer has a program's answer judged, and reports whether there is now a backup.
func (r *run) judgeAnswer(request verdict.Request, outcome error) (exists bool, err error) {
	if outcome == nil && request.Backup.Expected() != plan.Refuse {
		return true, nil
	}
	failure, complained := verdict.Complaint(outcome)
	if outcome != nil && (!complained || r.trouble(outcome) != nil) {
		return false, outcome
	}
	if request.WAL, err = r.wal(); err != nil {
		return false, err
	}
	if complained {
		err := r.judge.Refused(request, failure)
		if err == nil {
			r.result.Totals.ExpectedRefusals++
		}
		return false, err
	}
	if base := request.Backup.Base; base != nil {
		taken := r.backups[base.Taken()].taken
		timeline, _ := request.WAL.History.Find(taken.Timeline)
		request.BaseSwitch = timeline.End
		if request.BaseEnd, err = taken.End(); err != nil {
			return false, err
		}
	}
	// Later steps were planned without this backup, so it is not kept even if it was rightly accepted.
	if f := r.judge.Accepted(request); f != nil {
		r.report(*f)
	}
	return false, nil
}

func (r *run) startBackup(ctx context.Context, planned *plan.Backup) (err error) {
	if r.lacksBase(planned) {
		return nil
	}
	r.begin("pg_basebackup", "taking a backup")
	source, base := r.servers[planned.Server].Server, r.baseFolder(planned)
	b := &runningBackup{planned: planned, done: make(chan struct{})}
	if err := errors.Join(r.listBeforeBackup(planned), source.Order(ctx, planned.Options, r.firstUserFile)); err != nil {
		return err
	}
	if planned.Options.Overlap != model.Free && r.Env.Build.Holds {
		if b.hold, err = r.prepareHold(ctx, source, planned.Options); err != nil {
			return err
		}
	}
	var running context.Context
	running, b.cancel = context.WithCancel(ctx)
	r.running = b
	go func() {
		defer close(b.done)
		b.err = r.box.Backup(running, source, planned.Name, planned.Options, base)
	}()
	err = pg.Until(ctx, func() (bool, error) {
		if b.hasEnded() {
			return true, nil
		}
		if b.hold != nil {
			return b.hold.Parked()
		}
		files, _ := os.ReadDir(r.box.Path(planned.Name)) // it may not exist yet
		return slices.ContainsFunc(files, func(file os.DirEntry) bool { return file.Name()[0] == 'b' }), nil
	})
	if err != nil {
		return err
	}
	return r.park(ctx, b)
}

func (r *run) finishBackup(ctx context.Context, sectors model.Sectors) error {
	b := r.running
	if b == nil {
		return nil
	}
	tornPages, err := r.tearPrimary(ctx, sectors)
	if err != nil {
		return errors.Join(err, r.mendPrimary(tornPages))
	}
	r.noteChangesDuringHold(b)
	r.begin("pg_basebackup", "finishing a backup")
	b.hold.Release()
	<-b.done
	b.cancel()
	b.hold.Close()
	r.running = nil
	if err := r.mendPrimary(tornPages); err != nil {
		return err
	}
	if err := r.adopt(ctx, verdict.Request{Backup: b.planned, HoldLasted: b.heldAcrossPromotion}, b.err); err != nil || r.backups[b.planned] == nil {
		return err
	}
	r.noteTornRead(r.backups[b.planned], tornPages)
	taken := r.backups[b.planned].taken
	end, err := taken.End()
	r.repeated = append(r.repeated, verdict.Stretch{From: taken.Start, To: end})
	return err
}

func (r *run) killBackup() {
	if b := r.running; b != nil {
		b.cancel()
		<-b.done
		b.hold.Close()
		r.running = nil
	}
}
