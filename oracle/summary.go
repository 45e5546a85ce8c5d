package oracle

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A summary is one WAL summary file in a backup's history.
type summary struct {
	pgformat.SummaryFile
	// switchPoint is where that history leaves the summary's timeline.
	switchPoint pagecmp.LSN
}

func (s summary) covers(at pagecmp.LSN) bool { return s.Start <= at && at < min(s.End, s.switchPoint) }

func (s summary) isNewerThan(o summary) bool {
	return s.Timeline > o.Timeline || s.Timeline == o.Timeline && s.Start > o.Start
}

// summariesOf returns the summaries that touch an incremental backup's range, in
// the order that the releases to 18.6 merge them: the newest timeline first, and
// within one as the directory lists them.
func summariesOf(b Backup, history History) []summary {
	var found []summary
	for _, t := range slices.Backward(history) {
		for _, path := range b.Summaries {
			s, ok := pgformat.ParseSummaryName(path)
			if ok && s.Timeline == t.ID && t.ID <= b.Timeline && s.End > b.From && s.Start < b.Start && s.Start <= t.End && t.End >= b.From {
				found = append(found, summary{s, t.End})
			}
		}
	}
	return found
}
