package export

import (
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
)

// checks says what a test looks at. It looks at no more than its signatures
// need, so that it passes once its own bug is fixed, whatever others remain.
type checks struct {
	// Programs and servers.
	backups    bool // pg_basebackup must accept what the plan expects it to
	combines   bool // so must pg_combinebackup, on every chain
	refusals   bool // what the plan expects to be refused must be
	starts     bool // every server must start and finish recovery
	crash      bool // no log may tell of a crash
	summarizer bool // or of an error in the WAL summarizer
	statements bool // or of a statement that met corruption
	stuck      bool // the summarizer's error counts only if it does not get past it
	hang       bool // the test must end in time

	// Files.
	chainFiles    []fileCheck // of the combined chain, after each idle incremental
	replayedFiles []fileCheck // of a standby or a restore that has caught up
	consistency   bool        // replay must agree with wal_consistency_checking
	eachBackup    bool        // backups are checked as they are, and not only once combined
	verify        bool        // pg_verifybackup must pass
	backupModes   bool        // a backup's files must have the cluster's permissions
	outputModes   bool        // so must those of a combined chain
	metadata      bool        // a combined chain must have the label and WAL ranges of its last backup

	// Queries.
	sql         []sqlCheck
	afterWrites bool // the other queries are repeated after the writes
	events      bool // they run after each crash, promotion and restore too
	onSource    bool // they run on the primary, and nothing is restored
	rollForward bool // the last backup is recovered to the end of the case

	standby        bool // the bug may show on a standby at the end of the case
	ignoresSummary bool // the bug does not depend on how far a summarizer has come
}

func checksFor(signatures []model.Signature, s survey) checks {
	c := checks{ignoresSummary: len(signatures) > 0}
	if len(signatures) == 0 {
		c.backups, c.combines, c.refusals, c.starts = true, true, true, true
		c.addQueries("")
		c.rollForward = true
	}
	for _, signature := range signatures {
		c.add(signature, s)
	}
	slices.Sort(c.sql)
	c.sql = slices.Compact(c.sql)
	if s.autovacuums() { // the files can change at any moment
		c.chainFiles, c.replayedFiles = nil, nil
	}
	return c
}

func (c *checks) add(signature model.Signature, s survey) {
	subject, _, _ := strings.Cut(signature.Subject, ":")
	c.afterWrites = c.afterWrites || strings.HasSuffix(signature.Fault, "-after-writes")
	if c.afterWrites {
		c.sql = append(c.sql, writes)
	}
	if signature.Stage != model.StageRecovery && signature.Stage != model.StageSource {
		c.ignoresSummary = false
	}
	switch signature.Stage {
	case model.StageRefusal:
		c.backups = c.backups || subject == "pg_basebackup"
		c.combines = c.combines || subject == "pg_combinebackup"
		c.verify = c.verify || subject == "pg_verifybackup"
		if subject == "postgres" {
			c.starts, c.rollForward, c.standby = true, true, true
		}
	case model.StageAcceptance:
		if signature.Fault == oracle.GapInSummaries { // the plan expects no refusal, so only the lost blocks show it
			c.addFork(signature, "main", s)
			c.addFork(signature, "vm", s)
		} else {
			c.refusals = true
		}
	case model.StageCrash:
		c.addCrash(subject)
	case model.StageHang:
		c.addHang(subject, signature.Fault)
	case model.StageSource:
		c.statements = c.statements || subject == "statement"
		if subject != "statement" {
			c.onSource = true
			c.addQueries(subject)
		}
	case model.StageRestore, model.StageRecovery:
		c.events, c.rollForward = true, true
		switch {
		case isFork(subject):
			c.addReplay(subject, s)
			c.consistency = c.consistency || strings.HasPrefix(signature.Fault, "differs-after-")
		case subject == "contents":
			c.addContents(signature.Fault)
		default:
			c.addQueries(subject)
		}
	default:
		c.eachBackup = c.eachBackup || signature.Stage == model.StageBackup
		if isFork(subject) {
			c.addFork(signature, subject, s)
		} else {
			c.addOtherFiles(signature)
		}
	}
}

func isFork(subject string) bool {
	return slices.Contains([]string{"main", "vm", "fsm", "init"}, subject)
}

func (c *checks) addCrash(program string) {
	c.backups = c.backups || program == "pg_basebackup"
	c.combines = c.combines || program == "pg_combinebackup"
	if program != "pg_basebackup" && program != "pg_combinebackup" {
		c.crash, c.rollForward, c.standby = true, true, true
	}
}

func (c *checks) addHang(program, fault string) {
	c.standby = true
	if program == "walsummarizer" {
		// An incremental backup gives up on a summarizer that is stuck without an error.
		c.summarizer, c.backups = true, true
		c.stuck = strings.HasPrefix(fault, "stuck-") || fault == "requested-wal-segment-has-already-been-removed"
		return
	}
	c.hang, c.rollForward = true, true
	c.combines = c.combines || program == "pg_combinebackup"
}

func (c *checks) addContents(fault string) {
	if strings.HasPrefix(fault, "sequence-") {
		c.sql = append(c.sql, sequences)
	} else {
		c.sql = append(c.sql, rows, unloggedRows)
	}
}

// addQueries adds what stands for one of the logical oracle's checks, or a broad set for an unknown one.
func (c *checks) addQueries(check string) {
	switch check {
	case "start":
		c.starts, c.standby = true, true
	case "visible":
		c.sql = append(c.sql, visible)
	case "frozen":
		c.sql = append(c.sql, frozen)
	case "map-end":
		c.sql = append(c.sql, mapEnd)
	case "index-only":
		c.sql = append(c.sql, indexOnlyScans)
	case "index-scan":
		c.sql = append(c.sql, indexScans)
	case "index-order":
		c.sql = append(c.sql, orderedScans)
	case "query":
		c.sql = append(c.sql, userQueries)
	case "index":
		c.sql = append(c.sql, indexOnlyScans, indexScans)
	case "heap", "btree", "pg_amcheck":
		c.sql = append(c.sql, amcheck)
	case "pg_dumpall":
		c.sql = append(c.sql, rows, schema)
	case "pg_verifybackup":
		c.verify = true
	case "write":
		c.sql = append(c.sql, writes, orderedScans)
	default:
		c.sql = append(c.sql, rows, unloggedRows, sequences, visible, frozen, mapEnd, amcheck, orderedScans, userQueries)
	}
}

// addFork compares the files in which the fault lies, and adds the query that shows its effect.
func (c *checks) addFork(signature model.Signature, fork string, s survey) {
	filesSuffice := s.idleIncrementals && !s.autovacuums()
	// What WAL lacks is lost in recovery as well as in a backup. Every backup has all of an init fork.
	if signature.Stage == model.StageWAL && (!filesSuffice || fork == "init" || showsInReplay(signature.Fault)) {
		c.events, c.rollForward = true, true
		c.addReplay(fork, s)
	} else if s.overlaps && fork == "main" { // such a backup can be compared only after replay
		c.addReplay(fork, s)
	}
	switch fork {
	case "vm":
		c.addVisibilityMap(signature, filesSuffice, s)
	case "init":
		if signature.Stage != model.StageWAL {
			c.chainFiles = append(c.chainFiles, forkFiles(fork, bytesOrLess, s))
		}
	case "main":
		c.chainFiles = append(c.chainFiles, forkFiles(fork, bytesOrLess, s))
		c.sql, c.rollForward = append(c.sql, rows), true
		if !filesSuffice {
			c.sql = append(c.sql, amcheck)
		}
	default:
		c.chainFiles = append(c.chainFiles, forkFiles(fork, byBytes, s))
	}
}

func showsInReplay(fault string) bool {
	return strings.HasSuffix(fault, oracle.PageNotLogged) || strings.HasPrefix(fault, oracle.NotNamedBy)
}

func (c *checks) addVisibilityMap(signature model.Signature, filesSuffice bool, s survey) {
	by := byBytes
	if signature.Stage != model.StageWAL && signature.Stage != model.StageBackup {
		// These stages lose only what WAL named, which moves a page LSN or a length.
		// Bits that differ at equal LSNs changed without WAL, and are another bug.
		by = byLSNs
	}
	c.chainFiles = append(c.chainFiles, forkFiles("vm", by, s))
	switch {
	case !filesSuffice:
		c.sql = append(c.sql, visible, frozen, mapEnd)
	case signature.Fault == "bits-of-truncated-pages":
		c.sql = append(c.sql, mapEnd)
	case signature.Fault == "bits-of-changed-pages", signature.Fault == "bits-lost-from-page-image":
		c.sql = append(c.sql, visible)
	}
}

// addOtherFiles is for what a backup holds besides relations.
func (c *checks) addOtherFiles(signature model.Signature) {
	isMode := signature.Fault == "wrong-mode" || strings.HasSuffix(signature.Fault, "-group-access")
	switch {
	case isMode && signature.Stage == model.StageBackup:
		c.backupModes = true
	case isMode:
		c.outputModes = true
	case signature.Subject == "file":
		c.chainFiles = append(c.chainFiles, otherFiles)
		c.verify = true
	case signature.Subject == "manifest":
		c.verify, c.metadata = true, true
	default: // the label, the control file or WAL
		c.chainFiles = append(c.chainFiles, controlFile)
		c.verify, c.metadata, c.starts = true, true, true
	}
}

// addReplay is for blocks that replay leaves different from the primary's.
func (c *checks) addReplay(fork string, s survey) {
	switch fork {
	case "init": // a main fork is made from it at the end of recovery
		c.sql = append(c.sql, writes, orderedScans)
	case "vm":
		c.standby = true
		c.replayedFiles = append(c.replayedFiles, forkFiles(fork, byBytes, s))
	default:
		c.standby = true
		c.sql = append(c.sql, rows, orderedScans)
		if s.replayKeepsLSNs() {
			c.replayedFiles = append(c.replayedFiles, forkFiles(fork, byWrittenPages, s))
		}
	}
}

// startsRestore reports whether any check needs the last backup running.
func (c *checks) startsRestore() bool {
	return c.rollForward || !c.onSource && (c.starts || len(c.sql) > 0)
}

// logPattern matches the lines of a server's log that are the bug, for grep -E and for Perl.
func (c *checks) logPattern() string {
	var patterns []string
	if c.crash {
		patterns = append(patterns, `signal ([4678]|11):|PANIC:|TRAP:|startup process fail`)
	}
	if c.summarizer {
		patterns = append(patterns, `walsummarizer ..... ERROR:`)
	}
	if c.statements {
		patterns = append(patterns, `backend (XX|58)... ERROR:`)
	}
	if c.consistency {
		patterns = append(patterns, `inconsistent page found`)
	}
	return strings.Join(patterns, "|")
}
