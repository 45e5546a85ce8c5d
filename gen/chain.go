package gen

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// An episode is a stretch of a case that ends with a usable backup.
type episode func(*builder)

// drawEpisodes lays out the chain that follows the first backup.
func (b *builder) drawEpisodes() []episode {
	odds := b.kind.odds
	if b.isCostly() {
		// A second server doubles the room that a costly case needs.
		odds.standby, odds.restore = 0, 0
	}
	// Without page images, replay has to apply each record to whatever it finds.
	b.noPageImages = b.wants(model.TagNoPageImages, odds.noPageImages)
	if b.noPageImages {
		odds.crash *= 2
	}
	episodes := b.drawLife()
	var last []episode
	add := func(wanted bool, e episode) {
		if wanted {
			episodes = append(episodes, e)
		}
	}
	standby := b.cfg.focuses(tagStandbyRead) || b.wants(model.TagStandby, odds.standby)
	restore := b.maybe(model.TagTimeline, odds.restore)
	if !standby && (b.cfg.focuses(model.TagTimeline) || b.cfg.focuses(model.TagTarget)) {
		standby = b.maybe(model.TagStandby, min(60, 4*odds.standby))
		restore = !standby
	}
	add(standby, (*builder).standbyEpisode)
	add(restore, (*builder).restoreEpisode)
	add(b.wants(model.TagCrash, odds.crash) || b.cfg.focuses(tagPowerLoss), (*builder).crashEpisode)
	add(b.wants(model.TagRestart, odds.restart), (*builder).restartEpisode)
	add(b.wants(tagRefusal, odds.refusal), (*builder).refusalEpisode)
	add(b.wants(tagCombine, odds.combine), (*builder).combineEpisode)
	add(b.wants(tagStandbyAcrossSwitch, odds.acrossSwitch), (*builder).standbyAcrossSwitchEpisode)
	add(b.cfg.focuses(tagTar), (*builder).tarEpisode)
	episodes = append(episodes, b.raceEpisodes()...)
	episodes = append(episodes, b.holdEpisodes()...)
	if b.wants(model.TagConcurrent, odds.concurrent) {
		// A later backup sends again all that changed, so only the last is judged through SQL too.
		if b.chance(50) {
			last = append(last, (*builder).lastConcurrentEpisode)
		}
		add(last == nil || b.chance(25), (*builder).concurrentEpisode)
	}
	length := b.chainLength()
	mayRebuildNothing := length < 6 || b.mix.stepwise || b.uses(tagRewrite) || b.uses(tagUnlogged) || b.uses(tagTemp)
	add(b.kind.Kind == Narrow && mayRebuildNothing, (*builder).touchEpisode)
	for n := length - len(episodes) - len(last); n > 0; n-- {
		if n > 1 && length <= 20 && (b.chance(30) || b.isWide() && b.chance(40)) {
			episodes = append(episodes, (*builder).splitEpisode)
			n-- // it counts as two
		} else {
			episodes = append(episodes, (*builder).plainEpisode)
		}
	}
	shuffle(b.dice, episodes)
	return slices.Concat(b.firstEpisodes(), episodes, last)
}

func (b *builder) chainLength() int {
	switch {
	case b.cfg.focuses(tagLongChain), !b.isCostly() && b.maybe(tagLongChain, b.kind.longChain):
		return b.between(21, 28)
	case b.kind.Kind == Narrow && b.cfg.Profile == Large:
		return b.between(1, 3)
	case b.kind.Kind == Narrow && (b.isCostly() || b.chance(15)):
		return b.between(1, 2)
	}
	return b.between(b.kind.links[0], b.kind.links[1])
}

func (b *builder) drawChain(episodes []episode) {
	b.dice = b.diceFor(eventsPart)
	b.backup(model.Backup{})
	b.drawShadow()
	b.drawRequired()
	awaitBefore := -1 // the episode before which autovacuum gets a turn
	if lastValue(b.out.Cluster.Settings, "autovacuum_naptime") == "1" {
		awaitBefore = b.below(len(episodes))
	}
	for i, e := range episodes {
		if i == awaitBefore {
			b.awaitAutovacuum()
		}
		b.track = pick(b.dice, b.tracks) // what an episode does to one table, it does to one of these
		e(b)
	}
	if len(b.latestBackup().Chain()) >= 3 && b.maybe(tagRefusal, b.kind.refusal) {
		b.brokenChain()
	}
	if b.script == nil && b.chance(b.kind.tail) {
		b.drawTail()
	}
	// Reading its holes through SQL costs more than all the rest of the case.
	if b.kind.Kind == Sparse && b.maybe(tagRewrite, 85) {
		b.sql("DROP TABLE %s", sparseTable)
	}
	// A server starts on the last chain, and would write through hard links into its inputs.
	step := &b.out.Steps[b.latestBackup().Taken().Step]
	if last := step.Action.(model.Backup); last.Copy == model.LinkCopy {
		last.Copy = model.PlainCopy
		step.Action = last
	}
}

// drawTail adds changes after the last backup, for recovery to replay on top of it.
func (b *builder) drawTail() {
	if b.kind.Kind == Databases {
		b.useDatabase()
		b.turnOverDatabase()
		return
	}
	b.onEveryTrack(func() { b.operate(b.between(0, 5)) })
	b.drawWithFollowers()()
}

// awaitAutovacuum gives the launcher a turn, which a case is otherwise too short for.
func (b *builder) awaitAutovacuum() {
	b.work()
	b.sql("SELECT pg_stat_force_next_flush()")
	b.sql("SELECT pg_sleep(0.8)")
}

func (b *builder) plainEpisode() {
	b.work()
	b.incremental(model.Backup{})
}

// splitEpisode puts backups between an operation and its consequences.
func (b *builder) splitEpisode() {
	follow := b.drawWithFollowers()
	for range b.between(1, 3) {
		if b.chance(65) {
			b.incremental(model.Backup{})
		}
		follow()
	}
	b.incremental(model.Backup{})
}

// touchEpisode changes a small part of an old file, so that it is rebuilt from
// blocks. It is for cases whose other backups may all send whole files or nothing.
func (b *builder) touchEpisode() {
	if op := b.usable.named(b.oneOf("update", "update", "delete", "update-key")); op != nil && b.script == nil {
		tables, _ := b.ready(op)
		tables = filter(tables, func(t *schema.Table) bool { return t.Persistence == schema.Permanent })
		if len(tables) > 0 {
			b.run(op, slices.MaxFunc(tables, func(t, u *schema.Table) int { return t.Pages() - u.Pages() }))
			b.operate(b.between(0, 3))
			b.incremental(model.Backup{})
			return
		}
	}
	b.plainEpisode()
}

func (b *builder) combineEpisode() {
	b.work()
	b.incremental(model.Backup{})
	b.add(model.Combine{})
	b.plainEpisode()
}

func (b *builder) tarEpisode() {
	b.work()
	b.incremental(model.Backup{Tar: true})
}

func (b *builder) crashEpisode() {
	for range b.number(1, 1, 1, 2) {
		b.work()
		if b.chance(35) || b.noPageImages && b.chance(80) {
			b.discardSomeWork()
		} else if b.chance(50) {
			b.drawWithFollowers()()
		}
		if b.maybe(tagLongRecord, 20) {
			b.do("long-record")
		}
		b.crash()
	}
	b.resume()
}

func (b *builder) restartEpisode() {
	b.work()
	b.restart()
	b.resume()
}

// resume ends an episode after an event. Often the backup sees exactly
// what the event left behind.
func (b *builder) resume() {
	if b.chance(55) {
		b.work()
	}
	b.incremental(model.Backup{})
}

func (b *builder) crash() {
	b.add(b.drawCrash())
	b.schema.Recover()
	b.forgetSessions()
}

func (b *builder) restart(settings ...model.Setting) {
	b.add(model.Restart{Settings: settings})
	b.schema.Restart()
	b.forgetSessions()
}

func (b *builder) forgetSessions() {
	b.scanning, b.sessionDatabase = false, ""
	b.script.forgetSessions()
}
