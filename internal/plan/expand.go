package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/sqltext"
	"github.com/pgincfuzz/pgincfuzz/model"
)

var errNoStandby = errors.New("there is no standby: add --@ standby start before this line")

// expand gives each directive its meaning. An expansion checks all that can
// make the step invalid before it changes the builder.
func (b *Builder) expand(action model.Action) error {
	switch a := action.(type) {
	case model.SQL:
		if a.Mode == model.OnStandby {
			return b.readStandby(a)
		}
		b.statement(a)
	case model.Wait:
		return b.wait(a.Session)
	case model.Terminate:
		return b.terminate(a.Session)
	case model.Backup:
		return b.backup(a)
	case model.Release:
		return b.endBackup(false, a.Torn)
	case model.Abort:
		return b.endBackup(true, "")
	case model.Combine:
		return b.combine(a)
	case model.Restart:
		return b.restart(a.Settings)
	case model.Upgrade:
		return b.restart(nil, UseBuild{a.To})
	case model.Damage:
		return b.damage(a.Kind)
	case model.AgeSummaries:
		b.lastAged = b.stepIndex()
		b.emit(AgeSummaries{b.state.Primary})
	case model.Crash:
		b.crash(a.Torn)
	case model.Standby:
		return b.standby(a)
	case model.Target:
		return b.target(a.Kind)
	case model.Promote:
		return b.promote()
	case model.Restore:
		return b.restore(a.Base)
	}
	return nil
}

// onlyMovesWAL reports whether a statement is one with which a case places a target on a boundary.
func onlyMovesWAL(statement string) bool {
	var words []string
	for token := range sqltext.Scan(statement) {
		words = append(words, token.Text)
	}
	return slices.Equal(words, []string{"checkpoint"}) || slices.Equal(words, []string{"select", "pg_switch_wal", "(", ")"})
}

func (b *Builder) statement(sql model.SQL) {
	if b.targetUnread && !onlyMovesWAL(sql.Text) {
		b.noteTarget()
	}
	b.settingsAltered = b.settingsAltered || altersBackups(sql.Text)
	b.sessionsUsed[sql.Session.Name] = true
	b.send(sql)
}

func (b *Builder) backup(options model.Backup) error {
	backup, err := b.Preview(options)
	if err != nil {
		return err
	}
	if err := b.register(backup, options.Name); err != nil {
		return err
	}
	primary, standby := b.state.Primary, b.state.Standby
	if options.FromStandby {
		if b.state.Stalled() {
			b.catchUp()
		} else {
			b.compareStandby()
		}
		if options.Incremental {
			b.emit(AwaitSummaries{Primary: primary, Standby: standby})
		}
	}
	if options.Incremental && b.order != model.NaturalOrder {
		b.emit(OrderSummaries{Server: backup.Server, Order: b.order, IsPrimary: !options.FromStandby})
	}
	if options.Overlap != model.Quiet {
		b.state.Running = backup
		b.emit(StartBackup{backup})
		return nil
	}
	b.emit(TakeBackup{backup})
	if backup.Idle {
		b.emit(CheckBackup{backup})
	}
	if backup.Idle && !options.FromStandby && backup.Expected() == Accept {
		b.compareRecovered()
	}
	return nil
}

func (b *Builder) endBackup(abort bool, torn model.Sectors) error {
	running := b.state.Running
	if running == nil {
		return errors.New("no backup is running: give the one before hold=first, hold=middle, hold=last or free")
	}
	if err := checkTornRead(running, torn); err != nil {
		return err
	}
	if abort {
		b.killBackupOf(running.Server)
	}
	if !running.Killed {
		if running.Server == b.state.Standby {
			b.catchUp()
		}
		b.emit(FinishBackup{Backup: running, Torn: torn})
	}
	if running.Usable() {
		b.state.Uncompared = running
	}
	running.End = b.stepIndex()
	b.step.Backup, b.state.Running = running, nil
	return nil
}

func (b *Builder) combine(c model.Combine) error {
	combined := &Backup{}
	for _, name := range c.Parts {
		part, err := b.resolve(name, b.stepIndex())
		if err != nil {
			return err
		}
		combined.Parts = append(combined.Parts, part)
	}
	if combined.Parts == nil {
		last, err := b.resolve("", b.stepIndex())
		if err != nil {
			return err
		}
		combined.Parts = last.Chain()
	}
	addChainRefusals(combined)
	taken := combined.Parts[len(combined.Parts)-1].Taken()
	combined.taken = taken
	combined.Server, combined.Timeline, combined.Abandoned = taken.Server, taken.Timeline, taken.Abandoned
	if err := b.register(combined, c.Name); err != nil {
		return err
	}
	b.emit(Combine{combined})
	return nil
}

// damage needs a request that would be accepted without the harm.
func (b *Builder) damage(kind model.DamageKind) error {
	request, err := b.Preview(model.Backup{Incremental: kind != model.BadPage})
	switch {
	case err != nil:
		return err
	case kind == model.BadPage && !b.checksums:
		return errors.New("a damaged page shows only with checksums: remove --@ checksums off")
	case kind.IsOfChain() && request.Base.Base == nil:
		return errors.New("there is no chain to damage: add --@ backup incremental before this line")
	case !kind.IsOfChain() && request.Expected() != Accept:
		return fmt.Errorf("a backup may be refused here anyway, since %s: move this line", request.Refusals[0].Reason)
	}
	b.step.Backup = request.Base
	b.emit(TryDamaged{Kind: kind, Primary: b.state.Primary, Backup: request.Base})
	return nil
}

// restart also does some actions while the primary is down.
func (b *Builder) restart(settings []model.Setting, meanwhile ...Action) error {
	primary := b.state.Primary
	for _, s := range settings {
		if b.state.Standby != nil && standbyMustMatch.MatchString(s.Name) {
			return fmt.Errorf("a standby stops replaying when its primary raises %s: set that before --@ standby start", s.Name)
		}
	}
	before := b.servers[primary.Number].config
	after := before.with(settings)
	if (before.breaksWAL() || after.breaksWAL()) && (b.state.Standby != nil || b.state.Target != nil) {
		return errors.New("a standby or a target needs WAL that these settings do not keep: move this restart")
	}
	b.servers[primary.Number].config = after
	b.recordConfig()
	kept := slices.DeleteFunc(slices.Clone(b.state.Settings), func(old model.Setting) bool {
		return slices.ContainsFunc(settings, func(s model.Setting) bool { return s.Name == old.Name })
	})
	b.state.Settings = slices.Concat(kept, settings)
	b.noteTarget()
	b.killBackupOf(primary)
	b.emit(Stop{primary})
	b.emit(meanwhile...)
	if len(settings) > 0 {
		b.emit(Configure{Server: primary, Settings: settings})
	}
	b.emit(Start{primary})
	return nil
}

func (b *Builder) crash(torn model.Sectors) {
	primary := b.state.Primary
	if b.freshPromotion >= 0 {
		// A crash before a promoted server's first checkpoint is a state of its own.
		// To keep it, that server is checked without one, and so only through SQL.
		promotion := &b.plan.Steps[b.freshPromotion]
		promotion.Actions = append(promotion.Actions[:len(promotion.Actions)-2], CheckServer{Server: primary})
	}
	b.noteTarget()
	b.killBackupOf(primary)
	tear := b.powerLoss(torn)
	b.emit(ReadTruth{Primary: primary, Standby: b.state.Standby, Tear: tear})
	b.emit(Kill{Server: primary, Tear: tear}, Start{primary}, CheckServer{Server: primary})
}

func (b *Builder) standby(step model.Standby) error {
	if step.Op == model.StartStandby {
		return b.startStandby(step.Base)
	}
	standby := b.state.Standby
	if standby == nil {
		return errNoStandby
	}
	if step.Op == model.CompareStandby {
		if b.state.Stalled() {
			return errors.New("replay is paused or at a target, so the standby cannot be compared: remove this line")
		}
		b.compareStandby()
		return nil
	}
	if b.state.Target != nil && (step.Op == model.PauseStandby || step.Op == model.ResumeStandby) {
		return errors.New("replay has stopped at the target, so it cannot pause or resume: remove this line")
	}
	b.catchUp()
	b.state.Paused = step.Op == model.PauseStandby
	switch step.Op {
	case model.PauseStandby:
		b.emit(PauseReplay{standby})
	case model.ResumeStandby:
		b.emit(ResumeReplay{standby})
	case model.CrashStandby:
		b.killBackupOf(standby)
		b.emit(Kill{Server: standby}, b.followPrimary())
	default:
		b.killBackupOf(standby)
		b.emit(Stop{standby}, b.followPrimary())
	}
	return nil
}

func (b *Builder) compareStandby() {
	b.emit(Checkpoint{b.state.Primary})
	b.catchUp()
	b.emit(CompareStandby{Primary: b.state.Primary, Standby: b.state.Standby})
}

func (b *Builder) startStandby(base string) error {
	if b.state.Standby != nil {
		return errors.New("a standby is already running: promote it first")
	}
	if b.state.Target != nil {
		return errors.New("a standby must start before the target: move this line above it")
	}
	standby, err := b.newServer(FromStandby, base, b.stepIndex())
	if err != nil {
		return err
	}
	b.state.Standby = standby
	b.emit(CreateServer{standby}, b.followPrimary())
	return nil
}

func (b *Builder) followPrimary() StartStandby {
	return StartStandby{Primary: b.state.Primary, Standby: b.state.Standby, Target: b.state.Target}
}

// target stops the standby before it chooses the point, since a running backup
// or autovacuum may write more WAL, which the standby must not yet have replayed.
func (b *Builder) target(kind model.TargetKind) error {
	if b.state.Target != nil {
		return errors.New("there is already a target: promote or restore before setting another")
	}
	standby := b.state.Standby
	if standby != nil {
		b.catchUp()
		b.killBackupOf(standby)
		b.emit(Stop{standby})
	}
	b.state.Target, b.state.Paused = &Target{Kind: kind, Step: b.stepIndex()}, false
	b.targetUnread = true
	b.emit(MarkTarget{Primary: b.state.Primary, Target: b.state.Target})
	if standby != nil {
		b.emit(b.followPrimary())
	}
	return nil
}

func (b *Builder) promote() error {
	primary, standby, atTarget := b.state.Primary, b.state.Standby, b.state.Target != nil
	if standby == nil {
		return errNoStandby
	}
	if running := b.state.Running; running != nil && running.Server == standby {
		// Any signal ends a hold inside a file.
		staysHeld := !running.runsFree() && running.Options.Overlap != model.HoldFile
		running.Refusals = append(running.Refusals, Refusal{Reason: PromotedMeanwhile, Certain: staysHeld})
	}
	if b.state.Paused {
		b.state.Paused = false
		b.emit(ResumeReplay{standby})
	}
	if atTarget {
		b.emit(FlushWAL{primary}, AwaitTarget{standby})
	}
	b.catchUp()
	b.emit(AwaitSummaries{Primary: primary, Standby: standby, ReadAll: true})
	b.retirePrimary(standby)
	b.emit(Promote{Standby: standby, AtTarget: atTarget})
	if atTarget {
		// Recovery that ends at a target makes a checkpoint by itself.
		b.emit(CheckServer{Server: standby})
	} else {
		b.freshPromotion = b.stepIndex()
		b.emit(Checkpoint{standby}, CheckServer{Server: standby, Former: primary})
	}
	b.switchTimeline(standby)
	return nil
}

func (b *Builder) restore(base string) error {
	before := b.stepIndex()
	if b.state.Target != nil {
		before = b.state.Target.Step
	}
	restored, err := b.newServer(FromRestore, base, before)
	if err != nil {
		return err
	}
	if standby := b.state.Standby; standby != nil {
		b.killBackupOf(standby)
		b.emit(b.state.lastLookAtStandby()...)
		b.emit(Kill{Server: standby})
	}
	b.emit(FlushWAL{b.state.Primary})
	b.retirePrimary(nil)
	b.emit(CreateServer{restored}, Recover{Server: restored, Target: b.state.Target})
	b.emit(CheckServer{Server: restored, Control: b.controlFor(restored.Base)})
	b.switchTimeline(restored)
	return nil
}

// retirePrimary reads the truth that the next primary is judged by, and stops this one for
// good. The successor is the standby that takes over, or nil.
func (b *Builder) retirePrimary(successor *Server) {
	primary := b.state.Primary
	// If the target is still unread, no row has changed since.
	noted := b.state.Target != nil && !b.targetUnread
	b.targetUnread = false
	b.killBackupOf(primary)
	b.emit(ReadTruth{Primary: primary, Standby: successor, AtTarget: noted, Blocks: successor != nil && b.state.Target == nil}, Kill{Server: primary})
}
