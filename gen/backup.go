package gen

import (
	"cmp"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// lastPlanned returns the last backup or combined backup, whether or not it will exist.
func (b *builder) lastPlanned() *plan.Backup { return lastOf(b.plan.Backups()) }

// isCertain reports whether a backup is sure to exist and to be in the primary's history.
func isCertain(backup *plan.Backup) bool { return backup.Usable() && backup.Expected() == plan.Accept }

func (b *builder) certainBackups() []*plan.Backup { return filter(b.plan.Backups(), isCertain) }

// latestBackup returns the backup that the chain has reached.
func (b *builder) latestBackup() *plan.Backup {
	for _, backup := range slices.Backward(b.plan.Backups()) {
		if isCertain(backup) {
			return backup
		}
	}
	panic("there is no backup to build on")
}

// refer gives a backup its name in the case's text, so that shrinking cannot shift it.
func (b *builder) refer(backup *plan.Backup) string {
	step := &b.out.Steps[backup.Step]
	step.Action = step.Action.(model.Named).WithName(backup.Name)
	return backup.Name
}

// incremental adds an incremental backup with nothing beside it, now and then on an earlier base.
func (b *builder) incremental(backup model.Backup) {
	backup.Incremental = true
	backup.FromStandby = b.standbyServes() && b.chance(45)
	if b.chance(6) && !b.cfg.focuses(tagLongChain) {
		backup.Base = b.earlierBase(backup)
	}
	b.backup(backup)
	b.replaceUncertainBackup()
	if !backup.FromStandby {
		b.compareShadow()
	}
}

// earlierBase returns the name of a backup that the given one is sure to be accepted on, or "".
func (b *builder) earlierBase(backup model.Backup) string {
	base := pick(b.dice, b.certainBackups())
	backup.Base = base.Name
	if planned, err := b.plan.Preview(backup); err != nil || planned.Expected() != plan.Accept {
		return ""
	}
	return b.refer(base)
}

// replaceUncertainBackup starts a new chain if the last backup may or may not exist.
func (b *builder) replaceUncertainBackup() {
	if last := b.lastPlanned(); last.Expected() == plan.Either && !last.Killed {
		b.backup(model.Backup{})
	}
}

// backup adds a backup with drawn options. Most are the cheapest ones.
func (b *builder) backup(backup model.Backup) {
	backup.Tar = backup.Tar || !b.isCostly() && b.maybe(tagTar, 2)
	if backup.Tar && len(b.build.Compressions) > 0 && b.chance(35) {
		backup.Compress = pick(b.dice, b.build.Compressions)
	}
	if b.chance(3) {
		backup.WAL = pick(b.dice, []model.WALMethod{model.FetchWAL, model.StreamWAL})
	}
	backup.Manifest = cmp.Or(backup.Manifest, b.manifest)
	if b.life.variesOptions {
		b.varyOptions(&backup)
	} else if backup.Manifest == "" && b.chance(3) {
		backup.Manifest = pick(b.dice, model.ManifestChecksums())
	}
	switch {
	case b.life.dropsWAL && backup.Overlap != model.Quiet:
		backup.WAL = model.StreamWAL // its slot keeps the WAL that it needs
	case b.life.archives && backup.WAL == "":
		backup.WAL = model.FetchWAL // without WAL of its own, it would wait a second for the archiver
	}
	if backup.Incremental {
		backup.Copy = b.copyMode()
	}
	b.drawListing(&backup)
	b.add(backup)
}

func (b *builder) copyMode() model.CopyMode {
	if slices.Contains(b.build.CopyModes, model.LinkCopy) && b.chance(88) {
		return model.LinkCopy
	}
	others := filter(b.build.CopyModes, func(m model.CopyMode) bool { return m != model.LinkCopy })
	return pick(b.dice, append(others, model.PlainCopy))
}

func lastOf[T any](items []T) T { return items[len(items)-1] }
