package gen

import (
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// standbyEpisode starts a standby, and mostly promotes it. If it does not, the
// standby serves some of the later backups.
func (b *builder) standbyEpisode() {
	if !b.hasStandby() {
		b.ensureCheckedBackup()
		older := 15
		if b.plan.State().Timeline > 1 {
			older = 70
		}
		b.add(model.Standby{Op: model.StartStandby, Base: b.olderStart(older, b.offers(tagStandbyAcrossSwitch))})
	}
	b.readStandby()
	promotes := b.cfg.focuses(model.TagTarget) || b.wants(model.TagTimeline, 80)
	rounds := b.number(0, 0, 0, 1, 1, 2)
	if !promotes {
		rounds++
	}
	for range rounds {
		b.work()
		b.readStandby()
		b.disturbStandby()
		b.incremental(model.Backup{})
	}
	switch {
	case !promotes:
	case b.standbyServes() && !b.cfg.focuses(model.TagTarget) && b.offers(tagRefusal) && b.maybe(model.TagConcurrent, 6):
		b.promoteDuringBackup()
	default:
		b.timelineEpisode(model.Promote{})
	}
}

// drawShadow starts a standby that is compared after each link. A fault of replay shows
// only until the next image of its page, which the first change after a backup brings.
func (b *builder) drawShadow() {
	b.shadowed = !b.isCostly() && b.maybe(model.TagStandby, b.kind.shadow)
	if b.shadowed {
		b.add(model.Standby{Op: model.StartStandby})
	}
}

// compareShadow follows a backup of the primary. One of the standby compares it anyway.
func (b *builder) compareShadow() {
	if state := b.plan.State(); b.shadowed && state.Standby != nil && !state.Stalled() && state.Running == nil {
		b.add(model.Standby{Op: model.CompareStandby})
	}
}

// standbyAcrossSwitchEpisode switches timeline, and then starts a standby from a backup taken before that.
func (b *builder) standbyAcrossSwitchEpisode() {
	b.ensureCheckedBackup()
	base := b.refer(b.latestBackup())
	b.work()
	if b.hasStandby() {
		b.switchTimeline(model.Promote{})
	} else {
		b.switchTimeline(model.Restore{})
	}
	b.resume()
	b.add(model.Standby{Op: model.StartStandby, Base: base})
	b.standbyEpisode()
}

func (b *builder) restoreEpisode() {
	b.ensureCheckedBackup()
	b.timelineEpisode(model.Restore{Base: b.olderStart(30, true)})
}

// olderStart sometimes names a backup for a new server to start from. An older one
// has more WAL to replay and to summarize again, perhaps across a timeline switch.
func (b *builder) olderStart(chance int, acrossSwitch bool) string {
	if !b.chance(chance) {
		return ""
	}
	bases := filter(b.certainBackups(), func(base *plan.Backup) bool {
		return isChecked(base) && b.plan.CanStartFrom(base) && (acrossSwitch || base.Timeline == b.plan.State().Timeline)
	})
	return b.refer(pick(b.dice, bases))
}

// standbyServes reports whether there is a standby that can be backed up.
// PostgreSQL documents that this needs full_page_writes on the primary.
func (b *builder) standbyServes() bool {
	return b.hasStandby() && !isOff(b.setting("full_page_writes"))
}

// isChecked reports whether a backup has been compared with its source, or needs no
// combining. A server made from any other would get the blame for that backup's faults.
func isChecked(backup *plan.Backup) bool { return backup.Taken().Idle || backup.Taken().Base == nil }

func (b *builder) ensureCheckedBackup() {
	if !isChecked(b.latestBackup()) {
		b.incremental(model.Backup{})
	}
}

func (b *builder) disturbStandby() {
	switch {
	case b.chance(15):
		b.add(model.Standby{Op: model.RestartStandby})
	case b.maybe(model.TagCrash, 15):
		b.add(model.Standby{Op: model.CrashStandby})
	case b.chance(20):
		b.add(model.Standby{Op: model.PauseStandby})
		b.work()
		if b.standbyServes() && b.maybe(tagRefusal, 35) {
			b.backup(model.Backup{Incremental: true, FromStandby: true})
		}
		b.add(model.Standby{Op: model.ResumeStandby})
		b.replaceUncertainBackup()
	}
}

func (b *builder) promoteDuringBackup() {
	b.work()
	b.startBackup(model.Backup{Incremental: b.chance(70), FromStandby: true})
	b.switchTimeline(model.Promote{})
	b.endBackup(model.Release{})
	b.resume()
}

// timelineEpisode moves the case to a new timeline by a promotion or a restore, and carries the chain on.
func (b *builder) timelineEpisode(action model.Action) {
	if b.chance(85) && (b.kind.Kind != Lean || b.chance(80)) {
		b.work()
	}
	beyond := b.work
	if b.chance(60) {
		follow := b.drawWithFollowers()
		beyond = func() {
			for range b.between(1, 3) {
				follow()
			}
		}
	}
	if b.hasStandby() && b.maybe(model.TagCrash, 10) {
		b.add(model.Standby{Op: model.CrashStandby})
	}
	b.approachBoundary()
	var abandoned *plan.Backup
	if b.wants(model.TagTarget, b.kind.target) {
		abandoned = b.passTarget(beyond)
	}
	b.switchTimeline(action)
	// Summaries of two timelines meet here, so neither order is the likelier to matter.
	if c := &b.out.Cluster; !b.cfg.focuses(model.TagNewestFirst) && b.chance(23) {
		c.Summaries = model.OldestFirst
	}
	if b.chance(15) {
		b.approachBoundary()
	}
	if abandoned != nil && b.maybe(tagRefusal, 75) {
		b.backup(model.Backup{Incremental: true, Base: b.refer(abandoned)})
	}
	b.resume()
	switch {
	case b.isCostly(), b.isWide():
	case b.chance(10):
		b.restoreEpisode()
	case b.maybe(model.TagStandby, 12):
		b.standbyEpisode()
	}
}

// passTarget sets a target and adds steps that recovery will leave behind. It
// returns the backup among them, if there is one.
func (b *builder) passTarget(beyond func()) (abandoned *plan.Backup) {
	// A backup that is running at the target begins in the history that is kept, and ends in the one that is abandoned.
	spansTarget := b.build.Holds && b.offers(tagRefusal) && b.maybe(model.TagConcurrent, b.kind.spansTarget)
	if spansTarget {
		b.startBackup(model.Backup{Incremental: b.chance(50), Overlap: model.HoldFirst})
	}
	b.add(model.Target{Kind: pick(b.dice, []model.TargetKind{model.NameTarget, model.LSNTarget, model.LSNTarget})})
	kept, keptScript := b.schema.Clone(), b.script.clone()
	if spansTarget {
		b.work()
		b.add(model.Release{})
		abandoned = b.lastPlanned()
	}
	if b.chance(45) {
		b.do("checkpoint")
	}
	if b.chance(90) {
		beyond()
	}
	// A standby summarizes WAL that it has only received, up to the last checkpoint there.
	if b.hasStandby() && b.chance(50) {
		b.do("checkpoint")
	}
	b.approachBoundary()
	if !spansTarget && b.chance(12) {
		b.backup(model.Backup{Incremental: true})
		abandoned = b.lastPlanned()
	}
	b.schema, b.script = kept, keptScript
	return abandoned
}

func (b *builder) switchTimeline(action model.Action) {
	b.add(action)
	b.schema.Recover()
	b.forgetSessions()
}

// approachBoundary often puts the next record at the start of a WAL segment, or
// just after a checkpoint, where WAL summaries begin and end.
func (b *builder) approachBoundary() {
	if b.cfg.skips(tagWALSwitch) {
		// Every backup ends with a switch of its own, and the steps since may have written nothing.
		b.sql("SELECT pg_logical_emit_message(true, 'pad', '')")
	}
	weights := []int{54, 14, 22, 6, 4}
	if b.kind.Kind == Lean {
		weights = []int{24, 36, 14, 20, 6}
	} else if b.isWide() {
		// How WAL segments end is the same for every table, so it is left to the cheaper cases.
		weights = []int{70, 2, 26, 1, 1}
	}
	switch b.weighted(weights...) {
	case 1:
		b.do("switch-wal")
	case 2:
		b.do("checkpoint")
	case 3:
		b.do("checkpoint")
		b.do("switch-wal")
	case 4:
		b.do("switch-wal")
		b.do("checkpoint")
	}
}
