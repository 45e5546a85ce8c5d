package oracle

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

const pastEarlierTruncation = "block-past-earlier-truncation"

// blameCombine explains a combined block that is not what the backups hold.
func (f *file) blameCombine(block uint32, got pagecmp.Page) (fault, error) {
	supplier, has := f.sent.Supplier(block)
	at := f.absolute(block)
	expected := fmt.Sprintf("block %d should come from backup %s", at, f.Backups[supplier].Name)
	if !has {
		expected = fmt.Sprintf("block %d should be zeros: backup %s ends the file at %d blocks, and no later one has the block",
			at, f.Backups[supplier].Name, f.sent[supplier].Length)
	}
	if got.IsZero() {
		return f.fault(model.StageCombine, "zeroed-block", "has zeros where the backups hold a block", expected), nil
	}
	for i := supplier - 1; i >= 0 && f.Rel != nil; i-- {
		if _, holds := f.sent[i].Offset(block); !holds {
			continue
		}
		older, err := f.sent.Page(i, block, f.BlockSize)
		if err != nil {
			return fault{}, err
		}
		if !slices.Equal(got, older) && (!f.Replayed || got.LSN() != older.LSN()) {
			continue
		}
		taken := "pg_combinebackup took it from backup " + f.Backups[i].Name
		if !has && f.sent[supplier].Incremental {
			return f.fault(model.StageCombine, pastEarlierTruncation, "has blocks that an earlier backup of the chain had truncated away", expected, taken), nil
		}
		return f.fault(model.StageCombine, "stale-block", "has a block from too old a backup", expected, taken), nil
	}
	return f.fault(model.StageCombine, "altered-block", "has a block that is in none of the backups", expected), nil
}

// blameBackups explains why the chain holds the wrong contents for a block. The
// last thing that WAL says of it since it was last sent is what was lost.
func (f *file) blameBackups(ctx context.Context, block uint32, held, want pagecmp.Page) ([]fault, error) {
	last := len(f.sent) - 1
	supplier, has := f.sent.Supplier(block)
	at := f.absolute(block)
	if supplier == last && (has || !f.sent[last].Incremental) {
		return []fault{f.fault(model.StageBackup, "wrong-content", "was sent with contents that the server does not have",
			fmt.Sprintf("block %d came from the latest backup, %s", at, f.last().Name))}, nil
	}
	ref := f.ref(block)
	for i := last; i > supplier || i == supplier && !has && f.sent[i].Incremental; i-- {
		b := f.Backups[i]
		cut, wasCut := f.lastCut(f.wal, at, b.From, b.Start)
		if named, ok := f.wal.lastNamed(ref, max(b.From, cut.LSN), b.Start, nil); ok {
			lost, err := f.blameLostBlock(ctx, b, at, named)
			return []fault{f.unlessInGap(lost, b, named)}, err
		}
		if wasCut && cut.Type != storageTruncate {
			lost, err := f.blameLostCreation(ctx, b, cut)
			return []fault{f.unlessInGap(lost, b, cut.Record)}, err
		}
		if wasCut && want.IsZero() {
			lost, err := f.blameLostLimit(ctx, b, at, cut)
			return []fault{f.unlessInGap(lost, b, cut.Record)}, err
		}
		if wasCut {
			break
		}
	}
	since := f.Backups[supplier]
	unnamed := fmt.Sprintf("no WAL record between backups %s and %s names block %d, so no summary lists it", since.Name, f.last().Name, at)
	if lost, ok, err := f.blamePageImage(ctx, block, held, want); ok || err != nil {
		return []fault{lost}, err
	}
	if f.Rel.Fork == pagecmp.VM {
		faults := f.blameVM(block, held, want, since, unnamed)
		return faults, f.requireImageWAL(faults, held, want)
	}
	name := "changed-with-new-lsn"
	switch {
	case want.IsZero():
		name = "zeroed"
	case held.IsZero():
		name = "filled"
	case held.LSN() == want.LSN():
		name = "changed-at-same-lsn"
	}
	return []fault{f.fault(model.StageWAL, name, "has a block that changed without any WAL record naming it", unnamed)}, nil
}

// lastCut returns the last record in [from, to) that removed a block.
func (f *file) lastCut(wal *changes, block uint32, from, to pagecmp.LSN) (cut, bool) {
	for _, c := range slices.Backward(wal.cuts) {
		length := c.length
		if c.fork == pagecmp.VM {
			perPage := HeapPagesPerVMPage(f.BlockSize)
			length = (length + perPage - 1) / perPage
		}
		if c.fork == f.Rel.Fork && length <= block && c.LSN >= from && c.LSN < to {
			return c, true
		}
	}
	return cut{}, false
}
