package oracle

import (
	"context"
	"errors"
	"fmt"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A Chain is a combined chain of backups, its reference, and all that went into it.
type Chain struct {
	Backups   []Backup // the full one first
	Combined  string   // the output of pg_combinebackup
	Reference string   // a data directory that holds what Combined should
	pagecmp.Options
	// WAL reaches from the start of the first backup to the start of the last. If
	// the backups come from several servers, older WAL can explain more.
	WAL WAL

	// Replayed means that Combined and Reference have both been recovered to one
	// point. Recovery has freedoms of its own, so only the blocks that are
	// provably older than they should be are then reported.
	Replayed bool
	// StepAt, if set, says which step wrote the WAL at an LSN.
	StepAt func(pagecmp.LSN) string
}

// Compare compares Combined with Reference. If the backups come from several
// servers, it reads WAL to learn which page LSNs may rightly differ.
func (c Chain) Compare(ctx context.Context) (*pagecmp.Report, error) {
	report, err := pagecmp.Compare(ctx, c.Combined, c.Reference, c.Options)
	if report != nil && c.Whole {
		c.maskLaterFiles(report)
	}
	if report == nil || !c.Moved || len(c.Backups) == 0 {
		return report, err
	}
	return report, errors.Join(err, c.newDiagnosis().maskMovedLSNs(ctx, report))
}

// Diagnose explains every difference in a report, each on its own. It returns
// one finding for each signature in each file. It fails if WAL that it needs is missing.
func (c Chain) Diagnose(ctx context.Context, report *pagecmp.Report) ([]Finding, error) {
	d := c.newDiagnosis()
	var findings []Finding
	for _, diff := range report.Diffs {
		f := d.newFile(diff)
		if err := f.diagnose(ctx); err != nil {
			return nil, fmt.Errorf("diagnosing %s: %w", diff.Path, err)
		}
		findings = append(findings, f.finish()...)
	}
	return findings, nil
}

// A diagnosis keeps what has been read for one call of Compare or Diagnose.
type diagnosis struct {
	Chain
	between   *walIndex // from the first backup to the last
	during    *walIndex // from the start of the last backup to its end
	all       *walIndex // see allWAL
	summaries map[string]pgformat.Summary
}

func (c Chain) newDiagnosis() *diagnosis {
	d := &diagnosis{Chain: c, summaries: map[string]pgformat.Summary{}}
	if len(c.Backups) > 0 {
		d.between = &walIndex{wal: c.WAL, from: c.Backups[0].Start, to: d.last().Start}
	}
	return d
}

func (d *diagnosis) last() Backup { return d.Backups[len(d.Backups)-1] }

// allWAL reaches as far back as there is WAL, since a standby may be older than the chain's full backup.
func (d *diagnosis) allWAL() *walIndex {
	if d.all == nil {
		d.all = &walIndex{wal: d.WAL, from: d.WAL.Oldest(d.between.from), to: d.between.to}
	}
	return d.all
}

// describe names a record and, where known, the step that wrote it.
func (d *diagnosis) describe(r pgformat.Record) string {
	if d.StepAt == nil {
		return r.String()
	}
	return r.String() + ", written by " + d.StepAt(r.LSN)
}
