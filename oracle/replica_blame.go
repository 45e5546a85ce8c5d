package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A replayedFile is the diagnosis of one file that differs between a replica and its original.
type replayedFile struct {
	*file
	replay *replay
}

func (f *replayedFile) diagnose(ctx context.Context) error {
	if f.Rel == nil {
		return f.blameFile(ctx)
	}
	blocks, err := f.differingBlocks()
	if err != nil {
		return err
	}
	// Other forks and later segments are made when they are first needed, which replay may never find.
	isOnOneSide := min(f.GotSize, f.WantSize) < 0 && f.Rel.Segment == 0 && !f.isVM()
	if blocks == nil && !isOnOneSide {
		return nil
	}
	if unused, err := f.isUnused(ctx); unused || err != nil {
		f.replay.masked[unusedFileMask]++
		return err
	}
	if isOnOneSide && f.GotSize < 0 {
		if absence, ok, err := f.blameAbsence(ctx); err != nil {
			return err
		} else if ok {
			f.add(absence)
			return nil
		}
	}
	if isOnOneSide && (blocks == nil || f.WantSize < 0) {
		return f.blameFile(ctx)
	}
	if err := f.readBackups(ctx); err != nil {
		return err
	}
	for _, block := range blocks {
		got, want, err := f.pages(block)
		if err != nil {
			return err
		}
		faults, err := f.blame(ctx, block, got, want)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for _, fault := range faults {
			f.record(fault, block, got, want)
		}
	}
	return nil
}

// differingBlocks reads what lies past the end of a file as zeros, and looks only at the bits of a VM.
func (f *replayedFile) differingBlocks() (blocks []uint32, _ error) {
	for _, block := range f.blocksOfLongerFile() {
		got, want, err := f.pages(block)
		switch {
		case err != nil:
			return nil, err
		case f.equal(got, want, block):
			f.replay.masked[trailingZerosMask]++
		case f.isVM() && slices.Equal(got[pageHeaderSize:], want[pageHeaderSize:]):
			f.replay.masked[vmHeaderMask]++
		default:
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// isUnused reports whether the original's catalogs give the file to no relation.
// A file that the original has removed and the replica has kept is not excused so.
func (f *replayedFile) isUnused(ctx context.Context) (bool, error) {
	if f.replay.Connect == nil {
		return false, nil
	}
	database := f.Rel.Database
	unused, asked := f.replay.unused[database]
	if !asked {
		var err error
		unused, err = unusedAmong(ctx, f.replay.Connect, database, f.replay.differing[database])
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			unused = nil // A database too damaged to answer excuses nothing.
		} else if err != nil {
			return false, err
		}
		f.replay.unused[database] = unused
	}
	return slices.Contains(unused, f.Rel.Locator) && (f.WantSize >= 0 || f.GotSize == 0), nil
}

// blameFile explains a file that one side lacks, or that belongs to no relation.
func (f *replayedFile) blameFile(ctx context.Context) error {
	fault, copied, err := f.blameFileCopy(ctx)
	switch {
	case copied:
	case f.GotSize < 0:
		fault = f.fault(model.StageRecovery, "missing-file", "is missing after replay")
	case f.WantSize < 0:
		fault = f.fault(model.StageRecovery, "extra-file", "should not be there after replay")
	default:
		fault = f.fault(model.StageRecovery, "wrong-content", "has other contents after replay")
	}
	if min(f.GotSize, f.WantSize) < 0 {
		fault.severity = WrongFiles
	}
	f.add(fault)
	return err
}

// blame looks for the earliest cause first: the backups, a copied database, WAL, and then its replay.
func (f *replayedFile) blame(ctx context.Context, block uint32, got, want pagecmp.Page) ([]fault, error) {
	if len(f.Backups) > 1 && f.GotSize >= 0 {
		if faults, err := f.blameBlock(ctx, block, got, want); len(faults) > 0 || err != nil {
			return faults, err
		}
	}
	if lost, ok, err := f.blamePageImage(ctx, block, got, want); ok || err != nil {
		return []fault{lost}, err
	}
	if copied, ok, err := f.blameFileCopy(ctx); ok || err != nil {
		return []fault{copied}, err
	}
	if f.isVM() {
		return f.blameBits(ctx, block, got, want)
	}
	cause, err := f.blamePage(ctx, block, got, want)
	return []fault{cause}, err
}

func (f *replayedFile) blamePage(ctx context.Context, block uint32, got, want pagecmp.Page) (fault, error) {
	at := f.absolute(block)
	life, err := f.all.life(ctx, f.ref(block), f.all.to)
	if err != nil {
		return fault{}, err
	}
	if len(life.records) == 0 {
		unnamed := fmt.Sprintf("no WAL record from %s to %s names block %d", f.all.from, f.all.to, at)
		if life.created && !want.IsZero() {
			return f.fault(model.StageWAL, PageNotLogged, "has a page that was written without WAL, so replay lacks it", unnamed), nil
		}
		return f.fault(model.StageRecovery, "differs-without-wal", "differs after replay in a block that no record names", unnamed), nil
	}
	last := life.records[len(life.records)-1]
	if unlogged, ok, err := f.blameWALForPage(ctx, block, last, want); ok || err != nil {
		return unlogged, err
	}
	name := "differs-after-"
	switch {
	case want.IsZero():
		name = "kept-after-"
	case got.LSN() < want.LSN():
		name = "older-than-"
	case got.LSN() > want.LSN():
		name = "newer-than-"
	}
	return f.fault(model.StageRecovery, name+slugOf(last), "has a block that replay left other than it is on the original server", f.describeLast(block, last)), nil
}

func (f *replayedFile) describeLast(block uint32, last pgformat.Record) string {
	return fmt.Sprintf("the last record that names block %d is %s", f.absolute(block), f.describe(last))
}

// slugOf writes a record's type as a part of a signature.
func slugOf(r pgformat.Record) string { return strings.ToLower(strings.ReplaceAll(r.Type, "/", "-")) }

// blameBits explains a VM page by what WAL says of each heap page whose bits differ.
func (f *replayedFile) blameBits(ctx context.Context, block uint32, got, want pagecmp.Page) ([]fault, error) {
	bits := differingBits(got, want, f.absolute(block))
	faults, uncleared, err := f.blameWALForBits(ctx, bits.set)
	if err != nil {
		return nil, err
	}
	for _, side := range []struct {
		pages         []uint32
		name, summary string
	}{
		{uncleared, "bits-not-cleared", "has bits after replay that the original server lacks"},
		{bits.clear, bitsNotSet, "lacks bits after replay that the original server has"},
	} {
		for _, page := range side.pages {
			twice, err := f.mayBeReplayedTwice(ctx, page)
			if err != nil {
				return nil, err
			}
			if !twice {
				faults = append(faults, f.fault(model.StageRecovery, side.name, side.summary, fmt.Sprintf("the first such heap page is %d", page)))
				break
			}
		}
	}
	if faults == nil {
		f.replay.masked[vmReplayedTwiceMask]++
	}
	return faults, nil
}

// mayBeReplayedTwice reports whether WAL without images clears a heap page's bits and
// then sets them for good. Either server may have replayed that over a newer VM page.
func (f *replayedFile) mayBeReplayedTwice(ctx context.Context, page uint32) (bool, error) {
	if !f.NoPageImages {
		return false, nil
	}
	c, err := f.all.of(ctx, f.Rel.Locator)
	if err != nil {
		return false, err
	}
	heap := pgformat.BlockRef{Locator: f.Rel.Locator, Fork: pagecmp.Main, Block: page}
	cleared, wasCleared := c.lastNamed(heap, 0, f.all.to, pgformat.Record.ClearsBits)
	_, wasSet := c.lastNamed(heap, cleared.LSN, f.all.to, func(r pgformat.Record) bool { return r.Type == heapVisible })
	return wasCleared && wasSet, nil
}
