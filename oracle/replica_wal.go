package oracle

// This file tells the differences of a replica that come from what WAL leaves out, which no replay could make up for.

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// blameWALForPage explains a page that the original has changed or removed since the last record that names it.
func (f *replayedFile) blameWALForPage(ctx context.Context, block uint32, last pgformat.Record, want pagecmp.Page) (_ fault, ok bool, _ error) {
	at := f.absolute(block)
	lastNamed := f.describeLast(block, last)
	if want.IsZero() {
		c, err := f.all.of(ctx, f.Rel.Locator)
		if err != nil {
			return fault{}, false, err
		}
		_, wasCut := f.lastCut(c, at, last.LSN, f.all.to)
		return f.fault(model.StageWAL, TruncationNotLogged, "lost blocks on the original server that no WAL record removes", lastNamed), !wasCut, nil
	}
	writer, err := f.all.endingAt(ctx, want.LSN())
	return f.fault(model.StageWAL, NotNamedBy+slugOf(writer), "has a block that a WAL record changed without naming it",
		fmt.Sprintf("on the original server, block %d has the LSN of %s", at, f.describe(writer)), lastNamed), writer.LSN > last.LSN, err
}

// blameWALForBits explains the VM bits of some heap pages, which the replica has and the original lacks.
// It returns the pages that it does not explain.
func (f *replayedFile) blameWALForBits(ctx context.Context, heapPages []uint32) (faults []fault, rest []uint32, _ error) {
	c, err := f.all.of(ctx, f.Rel.Locator)
	if err != nil {
		return nil, nil, err
	}
	var cuts []pgformat.Record
	for _, cut := range c.cuts {
		cuts = append(cuts, cut.Record)
	}
	for _, page := range heapPages {
		heap := pgformat.BlockRef{Locator: f.Rel.Locator, Fork: pagecmp.Main, Block: page}
		change, unflagged := pgformat.UnflaggedChanges(slices.Concat(c.named[heap], cuts))[heap]
		if !unflagged {
			rest = append(rest, page)
		} else if faults == nil {
			faults = append(faults, f.fault(model.StageWAL, ClearingNotLogged, "keeps bits after replay, since WAL does not say that they were cleared",
				fmt.Sprintf("heap page %d was changed by %s, which lacks the flag for that", page, f.describe(change))))
		}
	}
	return faults, rest, nil
}

// blameAbsence explains a file that the replica lacks, if neither its backups nor the WAL that it replayed have it.
func (f *replayedFile) blameAbsence(ctx context.Context) (absence fault, ok bool, _ error) {
	if len(f.Backups) == 0 {
		return fault{}, false, nil
	}
	sent, err := pgformat.ReadSent(f.last().Dir, f.Path, f.BlockSize)
	if err != nil || sent.Path != "" {
		return fault{}, false, err
	}
	c, err := f.all.of(ctx, f.Rel.Locator)
	if err != nil {
		return fault{}, false, err
	}
	switch creation, created := c.lastCreation(f.Rel.Fork, f.all.to); {
	case f.Rel.Number < max(f.replay.FirstUserFile, FirstUserNumber) && !created:
		absence = f.fault(model.StageBackup, "missing-file", "is missing in the latest backup", "it is older than the case")
	case !created || creation.Type == databaseWALLog:
		absence = f.fault(model.StageWAL, CreationNotLogged, "was made without WAL, so replay lacks it",
			fmt.Sprintf("backup %s lacks it, and no record from %s to %s makes it", f.last().Name, f.all.from, f.all.to))
	case creation.Type == storageCreate && creation.LSN < f.last().Start:
		absence = f.fault(model.StageBackup, "missing-file", "is missing in the latest backup",
			fmt.Sprintf("it was made by %s, before backup %s began", f.describe(creation.Record), f.last().Name))
	default:
		return fault{}, false, nil
	}
	absence.severity = WrongFiles
	return absence, true, nil
}
