package gen

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// life holds a case's choices about how its cluster is run and backed up.
type life struct {
	variesOptions bool // each backup draws the options that are otherwise rare
	archives      bool
	dropsWAL      bool // checkpoints remove or recycle what is archived and summarized
	slots         int  // replication slots made so far
}

// mostSlots leaves room for temporary ones under the default of max_replication_slots.
const mostSlots = 4

// drawLife returns the episodes that go with its choices.
func (b *builder) drawLife() (episodes []episode) {
	odds := b.kind.odds
	if b.isCostly() {
		odds.options, odds.archive, odds.damage = 0, 0, 0
	}
	b.life.variesOptions = b.wants(tagOptions, odds.options) || b.cfg.focuses(tagRecoveryConf)
	if b.life.variesOptions {
		episodes = append(episodes, (*builder).optionsEpisode)
	}
	b.life.archives = b.wants(tagArchive, odds.archive)
	if b.life.archives {
		// A standby has no slot, so it could fall behind the WAL that is kept.
		needsStandby := slices.ContainsFunc(tags(model.TagStandby, tagStandbyAcrossSwitch), b.cfg.focuses)
		b.life.dropsWAL = !needsStandby && b.cfg.setting("wal_keep_size") == ""
		episodes = append(episodes, (*builder).expiryEpisode)
	}
	if b.wants(tagDamage, odds.damage) {
		episodes = append(episodes, (*builder).damageEpisode)
	}
	if b.cfg.UpgradeTo != "" {
		episodes = append(episodes, (*builder).upgradeEpisode)
	}
	return episodes
}

func (b *builder) drawArchiving() {
	b.out.Cluster.Archives = b.life.archives
	if b.life.dropsWAL {
		b.set("wal_keep_size", "0")
		b.set("min_wal_size", "8MB")
	}
}

// varyOptions draws each option that suits the backup, at odds that make them meet.
func (b *builder) varyOptions(backup *model.Backup) {
	backup.Tar = backup.Tar || b.maybe(tagTar, 15)
	compressions := filter(b.build.Compressions, func(c model.Compression) bool { return backup.Tar || c.OnServer() })
	if len(compressions) > 0 && b.chance(35) {
		backup.Compress, backup.Level = pick(b.dice, compressions), b.number(0, 1, 1, 2)
	}
	if b.chance(40) {
		backup.WAL = pick(b.dice, []model.WALMethod{model.FetchWAL, model.StreamWAL})
	}
	if backup.Manifest == "" && b.chance(60) {
		backup.Manifest = pick(b.dice, model.ManifestChecksums())
	}
	if backup.Incremental && backup.Combined == "" {
		// Where the algorithms agree, pg_combinebackup takes a whole file's checksum from its input's manifest.
		backup.Combined = pick(b.dice, []model.ManifestChecksum{backup.Manifest, pick(b.dice, model.ManifestChecksums())})
	}
	flag := func(flag model.BackupFlags, suits bool) {
		if suits && b.chance(25) {
			backup.Flags |= flag
		}
	}
	flag(model.EncodeNames, backup.Manifest != model.NoManifest)
	flag(model.NoVerify, true)
	if b.wants(tagRecoveryConf, 25) {
		backup.Flags |= model.RecoveryConf
	}
	flag(model.WALDir, !backup.Tar)
	flag(model.KeepSlot, backup.WAL == model.StreamWAL && b.hasRoomForSlot())
	flag(model.NoSlot, backup.WAL == model.StreamWAL && !backup.Flags.Has(model.KeepSlot) && !b.life.dropsWAL)
	if backup.Flags.Has(model.KeepSlot) {
		b.life.slots++
	}
}

func (b *builder) hasRoomForSlot() bool {
	return b.life.slots < mostSlots && b.cfg.setting("max_replication_slots") == ""
}

// optionsEpisode adds the state that lives outside relations, and a backup that nothing can build on.
func (b *builder) optionsEpisode() {
	session := b.sessionOutsideWorkload()
	if b.hasRoomForSlot() && b.cfg.setting("max_active_replication_origins") == "" {
		b.life.slots++
		b.sqlIn(session, "SELECT pg_create_physical_replication_slot('%s', %t) IS NULL", b.name("slot"), b.chance(50))
		origin := b.name("origin")
		b.sqlIn(session, "SELECT pg_replication_origin_create('%s')", origin)
		b.sqlIn(session, "SELECT pg_replication_origin_advance('%s', '0/%X')", origin, b.between(1, 1<<30))
	}
	b.work()
	b.backup(model.Backup{Incremental: b.chance(70), Manifest: model.NoManifest, Combined: model.NoManifest})
	b.resume()
}

// expiryEpisode makes the summaries old. Only those whose WAL is gone may expire.
func (b *builder) expiryEpisode() {
	if b.life.dropsWAL {
		// The next backup then needs summaries whose WAL is gone.
		for range 3 {
			b.work()
			b.do("switch-wal")
			b.do("checkpoint")
		}
	}
	b.plainEpisode()
	if b.life.dropsWAL && !b.offers(tagRefusal) {
		return
	}
	b.work()
	b.add(model.AgeSummaries{})
	b.resume()
	b.plainEpisode()
}

// damageEpisode tries several damaged inputs, since each is refused quickly.
func (b *builder) damageEpisode() {
	b.plainEpisode()
	if next, err := b.plan.Preview(model.Backup{Incremental: true}); err != nil || next.Expected() != plan.Accept || next.Base.Base == nil {
		b.backup(model.Backup{})
		b.backup(model.Backup{Incremental: true})
	}
	kinds := filter(model.DamageKinds(), func(kind model.DamageKind) bool {
		// Autovacuum could write the page again.
		return kind != model.BadPage || !b.out.Cluster.NoChecksums && isOff(b.setting("autovacuum"))
	})
	shuffle(b.dice, kinds)
	for _, kind := range kinds[:b.between(5, 8)] {
		b.add(model.Damage{Kind: kind})
	}
	if b.maybe(tagRefusal, 40) {
		b.brokenChain()
	}
	b.resume()
}

func (b *builder) upgradeEpisode() {
	b.work()
	b.add(model.Upgrade{To: b.cfg.UpgradeTo})
	b.schema.Restart()
	b.forgetSessions()
	b.resume()
}
