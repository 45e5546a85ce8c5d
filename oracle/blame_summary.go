package oracle

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// The faults that come of limit blocks.
const (
	limitPastSwitchPoint      = "limit-past-switch-point"
	limitFromAbandonedSummary = "limit-from-abandoned-summary"
	droppedByEarlierTimeline  = "dropped-by-earlier-timeline"
	droppedByEarlierLimit     = "dropped-by-earlier-limit"
	keptPastCreation          = "kept-past-creation"
)

// A merged summary is one that went into an incremental backup, with what it says of this fork.
type merged struct {
	summary
	pgformat.SummaryEntry
}

// mergedInto returns what the summaries of a backup say of this file's fork.
func (f *file) mergedInto(ctx context.Context, b Backup) ([]merged, error) {
	return f.summaryEntries(ctx, b, pgformat.RelFork{Locator: f.Rel.Locator, Fork: f.Rel.Fork})
}

func (f *file) summaryEntries(ctx context.Context, b Backup, fork pgformat.RelFork) ([]merged, error) {
	var all []merged
	for _, s := range summariesOf(b, f.WAL.History) {
		entries, read := f.summaries[s.Path]
		if !read {
			var err error
			entries, err = pgformat.ReadSummary(ctx, f.WAL.Run, s.Path)
			if err != nil {
				return nil, err
			}
			f.summaries[s.Path] = entries
		}
		if e, ok := entries[fork]; ok {
			all = append(all, merged{s, e})
		}
	}
	return all, nil
}

// foreignLimit explains a limit block that no record in the server's history accounts for.
func (f *file) foreignLimit(m merged) (fault, bool) {
	own := slices.ContainsFunc(f.wal.cuts, func(c cut) bool {
		return c.fork == f.Rel.Fork && c.length <= m.Limit && m.covers(c.LSN)
	})
	// A summary that was still open at the switch ends there, but keeps all that it had read.
	if own || m.Limit == pgformat.NoLimit || m.End < m.switchPoint {
		return fault{}, false
	}
	evidence := fmt.Sprintf("%v has limit block %d, from WAL after the switch point %s that this server never replayed", m.summary, m.Limit, m.switchPoint)
	if m.Start >= m.switchPoint {
		return f.fault(model.StageIncremental, limitFromAbandonedSummary, "was cut by a summary that lies wholly on an abandoned timeline", evidence), true
	}
	return f.fault(model.StageSummary, limitPastSwitchPoint, "was cut by a truncation from beyond the timeline switch", evidence), true
}

// blameLostBlock explains a block that WAL named and a backup did not send.
//
// A limit block erases what was merged before it. Builds merge either oldest first
// or as summariesOf lists them, and nothing says which, so a limit block is a
// suspect if it comes after the block in either order. The cause that fewer builds
// have fixed goes first, since it is enough to lose the block.
func (f *file) blameLostBlock(ctx context.Context, b Backup, block uint32, named pgformat.Record) (fault, error) {
	all, err := f.mergedInto(ctx, b)
	changed := fmt.Sprintf("block %d was last changed by %s", block, f.describe(named))
	listing := slices.IndexFunc(all, func(m merged) bool {
		return m.covers(named.LSN) && m.Lists(block)
	})
	var suspects []fault
	for i, m := range all {
		if m.Limit > block || i == listing {
			continue
		}
		isNewer := listing < 0 || m.isNewerThan(all[listing].summary)
		foreign, isForeign := f.foreignLimit(m)
		switch {
		case isForeign && (isNewer || i > listing):
			foreign.evidence = append([]string{changed}, foreign.evidence...)
			suspects = append(suspects, foreign)
		case !isNewer && i > listing:
			suspects = append(suspects, f.blameMergeOrder(b, changed, all[listing], m))
		}
	}
	for _, name := range []string{limitPastSwitchPoint, limitFromAbandonedSummary, droppedByEarlierTimeline, droppedByEarlierLimit} {
		if i := slices.IndexFunc(suspects, func(s fault) bool { return s.signature.Fault == name }); i >= 0 {
			return suspects[i], err
		}
	}
	if listing < 0 {
		return f.fault(model.StageSummary, "block-missing", "has a block that WAL names and no summary does", changed), err
	}
	return f.fault(model.StageIncremental, "block-missing", "has a block that a summary lists and the incremental file lacks",
		changed, fmt.Sprintf("%v lists it, but backup %s lacks it", all[listing].summary, b.Name)), err
}

// unlessInGap takes the blame off the summarizer if it never summarized a lost record. The backup had to be refused then.
func (f *file) unlessInGap(lost fault, b Backup, record pgformat.Record) fault {
	covers := func(s summary) bool { return s.covers(record.LSN) }
	if lost.signature.Stage != model.StageSummary || lost.signature.Fault == limitPastSwitchPoint ||
		len(b.Summaries) == 0 || slices.ContainsFunc(summariesOf(b, f.WAL.History), covers) {
		return lost
	}
	lost.signature = model.Signature{Stage: model.StageAcceptance, Subject: "pg_basebackup", Fault: GapInSummaries}
	lost.summary = "lost a change, because an incremental backup was taken across a gap in the summaries"
	lost.evidence = append(lost.evidence, fmt.Sprintf("no summary covers %s, so backup %s should have been refused", record.LSN, b.Name))
	return lost
}

func (f *file) blameMergeOrder(b Backup, changed string, listing, earlier merged) fault {
	name, order := droppedByEarlierLimit, "the directory listed it later"
	if earlier.Timeline != listing.Timeline {
		name, order = droppedByEarlierTimeline, "older timelines are merged last"
	}
	return f.fault(model.StageIncremental, name, "lost blocks written after a truncation, because the summaries were merged out of order",
		changed, fmt.Sprintf("%v lists it", listing.summary),
		fmt.Sprintf("the earlier %v has limit block %d, and %s, so backup %s lacks the block", earlier.summary, earlier.Limit, order, b.Name))
}

// blameLostCreation explains a file that was sent in part although it, or its
// database's folder, was made again since the backup before. A summary marks such
// a folder with file number 0.
func (f *file) blameLostCreation(ctx context.Context, b Backup, c cut) (fault, error) {
	own, err := f.mergedInto(ctx, b)
	if err != nil {
		return fault{}, err
	}
	folder := pagecmp.Locator{Tablespace: f.Rel.Tablespace, Database: f.Rel.Database}
	database, err := f.summaryEntries(ctx, b, pgformat.RelFork{Locator: folder, Fork: pagecmp.Main})
	made := fmt.Sprintf("the file was made again by %s, so backup %s should have all of it", f.describe(c.Record), b.Name)
	for _, m := range slices.Concat(own, database) {
		if m.Limit == 0 {
			return f.fault(model.StageIncremental, keptPastCreation, "was sent as an increment although it is new", made, fmt.Sprintf("%v says so", m.summary)), err
		}
	}
	if c.makesDatabase() {
		return f.fault(model.StageSummary, "database-missing", "is from an older database, since no summary says that its folder was made again", made), err
	}
	return f.fault(model.StageSummary, "limit-missing", "has blocks of an older file, since no summary says that it was made again", made), err
}

// blameLostLimit explains an old block that outlived a truncation, in a file that has grown back over it.
func (f *file) blameLostLimit(ctx context.Context, b Backup, block uint32, c cut) (fault, error) {
	all, err := f.mergedInto(ctx, b)
	removed := fmt.Sprintf("block %d was removed by %s, and came back as zeros, which needs no WAL", block, f.describe(c.Record))
	for _, m := range all {
		if m.Limit > block {
			continue
		}
		limited := fmt.Sprintf("%v has limit block %d, but backup %s neither sends the block nor ends the file before it", m.summary, m.Limit, b.Name)
		if m.Limit <= f.absolute(0) {
			return f.fault(model.StageIncremental, keptPastCreation, "was sent as an increment although it is new", removed, limited), err
		}
		return f.fault(model.StageIncremental, "kept-past-limit", "got back blocks that had been truncated away", removed, limited), err
	}
	return f.fault(model.StageSummary, "limit-missing", "got back blocks whose truncation is in no summary", removed), err
}
