package model

import "strings"

// A Step is one statement or one acting directive.
type Step struct {
	Line   int // in the file that it was parsed from, or 0
	Action Action
}

// An Action is what a step does: SQL, or one of the directives in this file.
//
//sumtype:decl
type Action interface{ isAction() }

// SQL runs one statement, by default on the current primary.
type SQL struct {
	Session Session
	Text    string // without its final semicolon
	Data    string // the rows of COPY FROM STDIN, each ending in a newline
	Mode    Mode
}

// A Session is a connection, opened at first use and again after whatever stops
// the primary. The zero value is the default session, in database postgres.
// Using a name with another database closes its earlier connection.
type Session struct {
	Name     string
	Database string // empty for postgres
}

// Backup runs pg_basebackup. Its zero value is an idle, plain, full backup of
// the primary.
type Backup struct {
	Incremental bool
	Name        string // optional; lets later steps refer to it
	Base        string // the backup to build on; empty for the latest usable one
	// FromStandby first checkpoints the primary and waits for the standby to
	// replay that, unless its replay is paused or has reached a target.
	FromStandby bool
	Overlap     Overlap
	At          HoldPlace
	Folders     FolderOrder // in which the server lists its folders from now on
	Files       FileOrder
	Tar         bool
	Compress    Compression // implies nothing about Tar: client-side compression needs it
	WAL         WALMethod
	Manifest    ManifestChecksum
	Copy        CopyMode // how the chain that ends here is combined for its check
	// Combined is the manifest that pg_combinebackup writes then.
	Combined ManifestChecksum
	Level    int // of compression; 0 for the method's default
	Flags    BackupFlags
}

// Overlap says how a backup runs beside the steps before the next Release or Abort.
type Overlap string

// A hold parks the server at a point among the user files of database postgres.
const (
	Quiet      Overlap = ""
	HoldFirst  Overlap = "first"  // before any of them is sent
	HoldMiddle Overlap = "middle" // after about half
	HoldLast   Overlap = "last"   // after all
	Free       Overlap = "free"   // not parked: the steps race with the backup
)

// Compression is pg_basebackup's --compress method.
type Compression string

// OnServer reports whether the server compresses, rather than pg_basebackup.
func (c Compression) OnServer() bool { return strings.HasPrefix(string(c), "server-") }

// Compressions lists every method; a build may lack some.
func Compressions() []Compression {
	return []Compression{"gzip", "lz4", "zstd", "server-gzip", "server-lz4", "server-zstd"}
}

// WALMethod is pg_basebackup's --wal-method.
type WALMethod string

// With NoWAL a restore takes its WAL from the case's archive.
const (
	NoWAL     WALMethod = ""
	FetchWAL  WALMethod = "fetch"
	StreamWAL WALMethod = "stream"
)

// ManifestChecksum is pg_basebackup's --manifest-checksums. Empty means crc32c.
type ManifestChecksum string

// ManifestChecksums lists the algorithms other than the default.
func ManifestChecksums() []ManifestChecksum {
	return []ManifestChecksum{"none", "sha224", "sha256", "sha384", "sha512"}
}

// CopyMode is how pg_combinebackup copies; each value is the name of its flag.
type CopyMode string

// The copy modes. A build or a file system may lack all but the first.
const (
	PlainCopy     CopyMode = ""
	LinkCopy      CopyMode = "link"
	CloneCopy     CopyMode = "clone"
	CopyFileRange CopyMode = "copy-file-range"
)

// Release lets the running backup finish, and waits for it.
type Release struct {
	// Torn, if set, has the backup read its remaining files while a checkpoint has half written their pages.
	Torn Sectors
}

// Abort kills the running backup.
type Abort struct{}

// Combine runs pg_combinebackup and keeps the output as a full backup that later
// ones can build on. Parts that do not form a chain must be refused.
type Combine struct {
	Name  string
	Parts []string // backups, oldest first; empty for the chain of the latest usable one
}

// Restart shuts the primary down cleanly and starts it with Settings added.
type Restart struct{ Settings []Setting }

// Upgrade shuts the primary down cleanly and goes on with another build of the same major version.
type Upgrade struct {
	To string // a version or a folder, as for --pg
}

// Damage harms one input of a program, runs the program, which must refuse, and undoes the harm.
type Damage struct{ Kind DamageKind }

// AgeSummaries makes the primary's WAL summaries older than wal_summary_keep_time.
type AgeSummaries struct{}

// Crash stops the primary in immediate mode and starts it again.
type Crash struct {
	// Torn, if set, makes it a power loss during a checkpoint, which has half written its pages.
	Torn Sectors
}

// Standby acts on the streaming standby, of which there is at most one.
type Standby struct {
	Op   StandbyOp
	Base string // for StartStandby: the backup to start from; empty for the latest usable one
}

// StandbyOp is what a Standby step does.
type StandbyOp string

// Each but StartStandby first lets the standby catch up.
const (
	StartStandby   StandbyOp = "start"
	RestartStandby StandbyOp = "restart"
	CrashStandby   StandbyOp = "crash"
	PauseStandby   StandbyOp = "pause"
	ResumeStandby  StandbyOp = "resume"
	CompareStandby StandbyOp = "compare"
)

// Target marks the point where the next Promote or Restore ends recovery. A
// standby stops replaying here and goes on receiving WAL.
type Target struct{ Kind TargetKind }

// TargetKind is the recovery_target_* setting that a Target uses.
type TargetKind string

// An LSN target writes no WAL, so it can fall exactly on a segment boundary
// (after pg_switch_wal) or on a checkpoint's redo record (before CHECKPOINT).
const (
	NameTarget TargetKind = "name"
	LSNTarget  TargetKind = "lsn"
)

// Promote waits until the standby has received and summarized all that it can,
// stops the primary in immediate mode, and makes the standby the primary.
type Promote struct{}

// Restore stops every server, recovers a backup's chain from the WAL archive up
// to the Target or the end of WAL, and makes that server the primary.
type Restore struct {
	Base string // empty for the latest usable backup that ended before the target
}

// A Named action makes a backup that later steps can refer to.
type Named interface {
	// BackupName returns the name that the case gives it, or "".
	BackupName() string
	WithName(name string) Action
}

// BackupName implements Named.
func (b Backup) BackupName() string { return b.Name }

// BackupName implements Named.
func (c Combine) BackupName() string { return c.Name }

// WithName implements Named.
func (b Backup) WithName(name string) Action {
	b.Name = name
	return b
}

// WithName implements Named.
func (c Combine) WithName(name string) Action {
	c.Name = name
	return c
}

// A Referrer is an action that can name earlier backups.
type Referrer interface {
	// MapReferences returns the action with each such name replaced. An empty
	// replacement removes the reference, which leaves the default.
	MapReferences(replace func(name string) string) Action
}

// MapReferences implements Referrer.
func (b Backup) MapReferences(replace func(string) string) Action {
	b.Base = mapName(b.Base, replace)
	return b
}

// MapReferences implements Referrer.
func (s Standby) MapReferences(replace func(string) string) Action {
	s.Base = mapName(s.Base, replace)
	return s
}

// MapReferences implements Referrer.
func (r Restore) MapReferences(replace func(string) string) Action {
	r.Base = mapName(r.Base, replace)
	return r
}

// MapReferences implements Referrer.
func (c Combine) MapReferences(replace func(string) string) Action {
	var parts []string
	for _, part := range c.Parts {
		if name := replace(part); name != "" {
			parts = append(parts, name)
		}
	}
	c.Parts = parts
	return c
}

func mapName(name string, replace func(string) string) string {
	if name == "" {
		return ""
	}
	return replace(name)
}

func (SQL) isAction()          {}
func (Backup) isAction()       {}
func (Release) isAction()      {}
func (Abort) isAction()        {}
func (Combine) isAction()      {}
func (Restart) isAction()      {}
func (Upgrade) isAction()      {}
func (Damage) isAction()       {}
func (AgeSummaries) isAction() {}
func (Crash) isAction()        {}
func (Standby) isAction()      {}
func (Target) isAction()       {}
func (Promote) isAction()      {}
func (Restore) isAction()      {}
