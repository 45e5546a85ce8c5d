package oracle

import (
	"context"
	"errors"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

func (f *file) diagnose(ctx context.Context) error {
	if f.Replayed && (f.Rel == nil || f.Rel.Fork == pagecmp.FSM || f.GotSize < 0) {
		return nil
	}
	if err := f.readBackups(ctx); errors.Is(err, pgformat.ErrMalformed) {
		f.add(f.fault(model.StageIncremental, "malformed-file", "was sent as an incremental file that cannot be read", err.Error()))
		return nil
	} else if err != nil {
		return err
	}
	blocks := f.Blocks
	if f.Replayed {
		blocks = f.blocksOfLongerFile()
	} else if f.GotSize != f.WantSize {
		if err := f.diagnoseLength(ctx); err != nil {
			return err
		}
	}
	for _, block := range blocks {
		got, want, err := f.pages(block)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if f.Replayed && !f.isVM() && got.LSN() == want.LSN() {
			continue
		}
		faults, err := f.blameBlock(ctx, block, got, want)
		if err != nil {
			return err
		}
		for _, fault := range faults {
			f.record(fault, block, got, want)
		}
	}
	return nil
}

func (f *file) isVM() bool { return f.Rel != nil && f.Rel.Fork == pagecmp.VM }

// blocksOfLongerFile adds to the blocks that differ those that only one side has.
// Extending a file writes no WAL, so a recovered server may lack blocks that stand for zeros.
func (f *file) blocksOfLongerFile() []uint32 {
	blocks := slices.Clone(f.Blocks)
	size := int64(f.BlockSize)
	for block := max(min(f.GotSize, f.WantSize), 0) / size; block < max(f.GotSize, f.WantSize)/size; block++ {
		blocks = append(blocks, uint32(block))
	}
	return blocks
}

// readBackups learns how each backup holds the file and, if the last has only part of it, what WAL says of it.
func (f *file) readBackups(ctx context.Context) (err error) {
	for _, b := range f.Backups {
		sent, err := pgformat.ReadSent(b.Dir, f.Path, f.BlockSize)
		if err != nil {
			return err
		}
		f.sent = append(f.sent, sent)
	}
	if f.Rel != nil && len(f.sent) > 1 && f.sent[len(f.sent)-1].Incremental {
		f.wal, err = f.between.of(ctx, f.Rel.Locator)
	}
	return err
}

// blameBlock asks two questions apart, so that one fault cannot hide another:
// is the combined block what the backups hold, and do they hold the right thing?
func (f *file) blameBlock(ctx context.Context, block uint32, got, want pagecmp.Page) ([]fault, error) {
	// A block that was cut off while the last backup ran, and written again since, is for replay alone to make.
	if f.Replayed && len(f.sent) > 0 && block >= f.sent[len(f.sent)-1].FullLength() && got.IsZero() && want.LSN() > f.last().Start {
		return nil, nil
	}
	held, err := f.heldPage(block)
	if err != nil {
		return nil, err
	}
	if f.Replayed && f.isVM() {
		held = got // replay sets and clears bits without a page image
	}
	var faults []fault
	if f.Replayed && got.LSN() != held.LSN() || !f.Replayed && !slices.Equal(got, held) {
		fault, err := f.blameCombine(block, got)
		if err != nil {
			return nil, err
		}
		faults = append(faults, fault)
	}
	if !f.equal(held, want, block) {
		earlier, err := f.blameBackups(ctx, block, held, want)
		if err != nil {
			return nil, err
		}
		faults = append(faults, earlier...)
	}
	if faults = slices.DeleteFunc(faults, func(x fault) bool { return f.Replayed && !provable(x) }); len(faults) == 0 {
		return nil, nil
	}
	if cut, err := f.wasCutDuringBackup(ctx, block); cut || err != nil {
		return nil, err
	}
	return faults, nil
}

// wasCutDuringBackup reports whether replay of the last backup's own WAL removes a block. Any contents will do for
// that, and the backup leaves it out if it read the file afterwards. They show if recovery dies on the way.
func (f *file) wasCutDuringBackup(ctx context.Context, block uint32) (bool, error) {
	if !f.Replayed || f.Rel == nil || f.Rel.Fork != pagecmp.Main {
		return false, nil
	}
	if f.during == nil {
		end, _ := f.last().End() // without a manifest, no WAL is known to be the backup's
		f.during = &walIndex{wal: f.WAL, from: f.last().Start, to: max(end, f.last().Start)}
	}
	c, err := f.during.of(ctx, f.Rel.Locator)
	if err != nil {
		return false, err
	}
	// Replay of any other creation keeps a file that is there already.
	last, _ := f.lastCut(c, f.absolute(block), f.during.from, f.during.to)
	return last.Type == storageTruncate || last.Type == databaseFileCopy, nil
}

// heldPage returns a block as the backups hold it.
func (f *file) heldPage(block uint32) (pagecmp.Page, error) {
	supplier, _ := f.sent.Supplier(block)
	if f.Rel == nil { // its last block may be partial
		return pgformat.ReadPage(f.sent[supplier].Path, int64(block)*int64(f.BlockSize), f.BlockSize)
	}
	return f.sent.Page(supplier, block, f.BlockSize)
}

// provable reports whether a fault rests on what WAL and the backups hold, rather than on page contents alone.
func provable(f fault) bool {
	return f.signature.Stage == model.StageSummary || f.signature.Stage == model.StageIncremental ||
		slices.Contains([]string{GapInSummaries, pastEarlierTruncation, bitsOfChangedPages, bitsOfTruncatedPages, bitsLostFromImage, holeLostFromImage}, f.signature.Fault)
}

func (f *file) equal(got, want pagecmp.Page, block uint32) bool {
	if f.Rel == nil {
		return slices.Equal(got, want)
	}
	equal, _ := pagecmp.Equal(got, want, f.Rel.Fork, f.absolute(block), f.ConditionsFor(*f.Rel))
	return equal
}
