package oracle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A Replica is a standby or a recovered server, beside the server whose WAL it
// has replayed. Both are idle, and have written out their buffers at one point in WAL.
type Replica struct {
	Replayed, Original string // data directories
	pagecmp.Options           // Moved is implied
	WAL                WAL
	From, To           pagecmp.LSN // where the WAL that is left begins, and the point that both have reached

	// Backups, if set, are the chain from which Replayed was restored. What that
	// provably lacks is then blamed on the backups, and not on replay.
	Backups []Backup
	// FirstUserFile, if set, is the lowest file number that can have been made since From.
	FirstUserFile uint32
	// Repeated is the WAL that either server replayed over files which already had
	// its effects: from a checkpoint to a crash, or from a backup's start to its end.
	Repeated []Stretch
	// Connect, if set, reaches the original server. Its catalogs are read only if a
	// file differs, to learn whether a crash has left that file to no relation.
	Connect Connect
	// StepAt, if set, says which step wrote the WAL at an LSN.
	StepAt func(pagecmp.LSN) string
}

// What a correct replay may leave different, as counted in Report.Masked.
const (
	// Extending a file writes no WAL.
	trailingZerosMask = "trailing-zeros"
	// Nothing removes the files of a transaction that a crash ended, and a dropped
	// relation keeps an empty file until the next checkpoint.
	unusedFileMask = "unused-file"
	// Reading a VM page initialises it, and clearing bits changes its checksum, without WAL.
	vmHeaderMask = "vm-header"
	// WAL that is replayed over a newer VM page clears bits whatever the page's LSN,
	// but sets them only in an older page. An image would have made the page older.
	vmReplayedTwiceMask = "vm-replayed-twice"
)

// Compare compares the main, VM and init forks and the other files of each
// database, and explains each difference. The report lists only the files that have findings.
func (r Replica) Compare(ctx context.Context) (*pagecmp.Report, []Finding, error) {
	r.Moved, r.Whole = true, false
	report, err := pagecmp.Compare(ctx, r.Replayed, r.Original, r.Options)
	if err != nil {
		return nil, nil, err
	}
	report.Diffs = slices.DeleteFunc(report.Diffs, func(diff pagecmp.FileDiff) bool { return !r.isReplayed(diff) })
	d := Chain{
		Backups: r.Backups, Combined: r.Replayed, Reference: r.Original, Options: r.Options, WAL: r.WAL, Replayed: true, StepAt: r.StepAt,
	}.newDiagnosis()
	d.all = &walIndex{wal: r.WAL, from: r.From, to: r.To}
	if err := d.maskMovedLSNs(ctx, report); err != nil {
		return nil, nil, err
	}
	var findings []Finding
	state := &replay{Replica: r, masked: report.Masked, differing: map[uint32][]pagecmp.Locator{}, unused: map[uint32][]pagecmp.Locator{}}
	for _, diff := range report.Diffs {
		if diff.Rel != nil {
			state.differing[diff.Rel.Database] = append(state.differing[diff.Rel.Database], diff.Rel.Locator)
		}
	}
	diffs := report.Diffs
	report.Diffs = nil
	for _, diff := range diffs {
		f := &replayedFile{file: d.newFile(diff), replay: state}
		if err := f.diagnose(ctx); err != nil {
			return nil, nil, fmt.Errorf("diagnosing %s: %w", diff.Path, err)
		}
		if f.findings != nil {
			report.Diffs = append(report.Diffs, diff)
			findings = append(findings, f.finish()...)
		}
	}
	return report, findings, nil
}

// isReplayed reports whether WAL says what a file must hold. It does not for
// free-space maps and unlogged data, and each server writes out the status of
// transactions in its own time.
func (r Replica) isReplayed(diff pagecmp.FileDiff) bool {
	if diff.Rel == nil {
		_, ok := databaseOf(diff.Path)
		return ok && slices.Contains([]string{"PG_VERSION", "pg_filenode.map"}, path.Base(diff.Path))
	}
	initFork := filepath.Join(path.Dir(diff.Path), fmt.Sprint(diff.Rel.Number, "_init"))
	isUnlogged := exists(filepath.Join(r.Original, initFork)) || exists(filepath.Join(r.Replayed, initFork))
	return diff.Rel.Fork == pagecmp.Init || diff.Rel.Fork != pagecmp.FSM && !isUnlogged
}

// databaseOf returns the locator of a file's database folder, with file number 0.
func databaseOf(file string) (pagecmp.Locator, bool) {
	sibling, ok := pagecmp.ParsePath(path.Dir(file) + "/1")
	sibling.Number = 0
	return sibling.Locator, ok
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}
